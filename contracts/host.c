#include "contracts/host.h"

#include <string.h>
#include <strings.h>

/* Without a port or a final dot. */
static size_t bare_length(const char *name)
{
    size_t len = strcspn(name, ":");
    return len - (len && name[len - 1] == '.');
}

bool host_pattern_valid(const char *name)
{
    /* TLS clients take no wildcard for a whole top-level domain. */
    if (strncmp(name, "*.", 2) == 0 && name[2] != '.' &&
        memchr(name + 2, '.', bare_length(name + 2)))
        name += 2;
    return *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_")];
}

bool host_matches(const char *pattern, const char *host)
{
    if (*pattern == '*' && *host != '.') {
        pattern++;
        host += strcspn(host, ".:");
    }
    size_t len = bare_length(host);
    return bare_length(pattern) == len && strncasecmp(pattern, host, len) == 0;
}

bool contract_has_host(const struct contract *contract, const char *host)
{
    for (size_t i = 0; i < contract->host_count; i++)
        if (host_matches(contract->hosts[i], host))
            return true;
    return false;
}

bool contract_serves(const struct contract *contract, const char *service)
{
    if (contract->unnamed)
        return service && contract_has_host(contract, service);
    return !service || !contract->host_count || contract_has_host(contract, service) ||
           strcasecmp(contract->name, service) == 0;
}

bool contracts_share_host(const struct contract *a, const struct contract *b)
{
    for (size_t i = 0; i < b->host_count; i++)
        if (contract_has_host(a, b->hosts[i]))
            return true;
    for (size_t i = 0; i < a->host_count; i++)
        if (contract_has_host(b, a->hosts[i]))
            return true;
    return false;
}
