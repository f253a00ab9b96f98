#include "contracts/host.h"

#include <string.h>
#include <strings.h>

bool host_pattern_valid(const char *name)
{
    return *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_")];
}

/* Without a port or a final dot. */
static size_t bare_length(const char *name)
{
    size_t len = strcspn(name, ":");
    return len - (len && name[len - 1] == '.');
}

bool contract_has_host(const struct contract *contract, const char *host)
{
    size_t len = bare_length(host);
    for (size_t i = 0; i < contract->host_count; i++)
        if (bare_length(contract->hosts[i]) == len && !strncasecmp(contract->hosts[i], host, len))
            return true;
    return false;
}

bool contract_serves(const struct contract *contract, const char *service)
{
    return !service || !contract->host_count || contract_has_host(contract, service) ||
           strcasecmp(contract->name, service) == 0;
}

bool contracts_share_host(const struct contract *a, const struct contract *b)
{
    for (size_t i = 0; i < b->host_count; i++)
        if (contract_has_host(a, b->hosts[i]))
            return true;
    return false;
}
