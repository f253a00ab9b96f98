#include "contracts/shipped.h"

#include "contracts/host.h"

static const struct contract *find_host(const struct contracts *contracts, const char *host)
{
    for (size_t i = 0; i < contracts_count(contracts); i++)
        if (contract_has_host(contracts_at(contracts, i), host))
            return contracts_at(contracts, i);
    return NULL;
}

static const struct contract *shipped_for_host(const char *host)
{
    /* A set for each, since two that are never used together may name their tools alike. */
    static struct contracts **sets;
    static size_t count;
    for (struct error ignored; shipped_contracts[count].name;) {
        const struct embedded *file = &shipped_contracts[count];
        contracts_parse(*ARRAY_PUSH(sets, count) = contracts_new(), file->name, file->data,
                        file->len, &ignored);
    }
    const struct contract *found = NULL;
    for (size_t i = 0; i < count && !found; i++)
        found = find_host(sets[i], host);
    return found;
}

const struct contract *contract_for_host(struct contracts *contracts, const char *host,
                                         struct error *err)
{
    const struct contract *found = find_host(contracts, host);
    *err->message = '\0';
    if (found || !(found = shipped_for_host(host)))
        return found;
    return contracts_parse_unnamed(contracts, found->origin, found->text, found->text_len, err)
               ? find_host(contracts, host)
               : NULL;
}

size_t contracts_named_count(const struct contracts *contracts)
{
    size_t count = 0;
    while (count < contracts_count(contracts) && !contracts_at(contracts, count)->unnamed)
        count++;
    return count;
}
