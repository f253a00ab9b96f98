#include "contracts/host.h"

#include <string.h>
#include <strings.h>

bool host_pattern_valid(const char *pattern)
{
    for (const char *star = pattern; (star = strchr(star, '*')); star++)
        if ((star != pattern && star[-1] != '.') || star[1] != '.' || !star[2])
            return false;
    return *pattern && !pattern[strspn(pattern, "abcdefghijklmnopqrstuvwxyz0123456789.-_*")];
}

static bool is_over(const char *name)
{
    return !*name || *name == ':';
}

/* `other` may hold stars too, where two patterns are compared. */
static bool labels_fit(const char *pattern, const char *other, bool other_is_pattern)
{
    while (!is_over(pattern) && !is_over(other)) {
        size_t len = strcspn(pattern, "."), other_len = strcspn(other, ".:");
        bool any = *pattern == '*' || (other_is_pattern && *other == '*');
        if (any ? !other_len : len != other_len || strncasecmp(pattern, other, len) != 0)
            return false;
        pattern += len + (pattern[len] == '.');
        other += other_len + (other[other_len] == '.');
    }
    return is_over(pattern) && is_over(other);
}

static bool lists(const struct contract *contract, const char *name, bool is_pattern)
{
    for (size_t i = 0; i < contract->host_count; i++)
        if (labels_fit(contract->hosts[i], name, is_pattern))
            return true;
    return false;
}

bool contract_has_host(const struct contract *contract, const char *host)
{
    return lists(contract, host, false);
}

bool contract_serves(const struct contract *contract, const char *service)
{
    return !service || !contract->host_count || contract_has_host(contract, service) ||
           strcasecmp(contract->name, service) == 0;
}

bool contracts_share_host(const struct contract *a, const struct contract *b)
{
    for (size_t i = 0; i < b->host_count; i++)
        if (lists(a, b->hosts[i], true))
            return true;
    return false;
}

bool contracts_have_host(const struct contracts *contracts, const char *host)
{
    for (size_t i = 0; i < contracts_count(contracts); i++)
        if (contract_has_host(contracts_at(contracts, i), host))
            return true;
    return false;
}
