#include "contracts/shipped.h"

#include "contracts/call.h"
#include "contracts/host.h"

static const struct contract *find_host(const struct contracts *contracts, const char *host)
{
    for (size_t i = 0; i < contracts_count(contracts); i++)
        if (contract_has_host(contracts_at(contracts, i), host))
            return contracts_at(contracts, i);
    return NULL;
}

/* NULL past the last. */
static const struct contracts *shipped_set(size_t index)
{
    /* A set for each, since two that are never used together may name their tools alike. */
    static struct contracts **sets;
    static size_t count;
    for (struct error ignored; shipped_contracts[count].name;) {
        const struct embedded *file = &shipped_contracts[count];
        contracts_parse(*ARRAY_PUSH(sets, count) = contracts_new(), file->name, file->data,
                        file->len, &ignored);
    }
    return index < count ? sets[index] : NULL;
}

static const struct contract *shipped_for_host(const char *host)
{
    const struct contract *found = NULL;
    for (size_t i = 0; shipped_set(i) && !found; i++)
        found = find_host(shipped_set(i), host);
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

void contracts_add_for_tool(struct contracts *contracts, const char *name)
{
    struct error ignored;
    for (size_t i = 0; shipped_set(i); i++) {
        const struct tool *tool = contracts_find(shipped_set(i), name);
        if (tool && tool->contract->host_count)
            contract_for_host(contracts, tool->contract->hosts[0], &ignored);
    }
}

/* Many servers have a name such as memory-server. So it must also list each of the contract's
 * writes, and no tool that the contract lacks. */
static bool describes_server(const struct contract *contract, const char *name, json_t *tools)
{
    if (!text_equal(contract->name, name))
        return false;
    json_t *others = json_copy(tools), *hint;
    bool fits = true;
    for (size_t i = 0; i < contract->tool_count; i++) {
        const struct tool *tool = contract->tools[i];
        fits = fits && text_equal(tool->method, MCP_METHOD) &&
               (tool->role != ROLE_WRITE || json_is_string(json_object_get(tools, tool->route)));
        json_object_del(others, tool->route);
    }
    const char *other;
    json_object_foreach (others, other, hint)
        fits = fits && json_is_null(hint);
    json_decref(others);
    return fits;
}

const struct contract *contract_for_server(struct contracts *contracts, const char *name,
                                           json_t *tools, struct error *err)
{
    *err->message = '\0';
    for (size_t i = 0; i < contracts_count(contracts); i++)
        if (describes_server(contracts_at(contracts, i), name, tools))
            return contracts_at(contracts, i);
    for (size_t i = 0; shipped_set(i); i++) {
        const struct contract *found = contracts_at(shipped_set(i), 0);
        if (describes_server(found, name, tools))
            return contracts_parse_unnamed(contracts, found->origin, found->text, found->text_len,
                                           err)
                       ? contracts_at(contracts, contracts_count(contracts) - 1)
                       : NULL;
    }
    return NULL;
}

size_t contracts_named_count(const struct contracts *contracts)
{
    size_t count = 0;
    while (count < contracts_count(contracts) && !contracts_at(contracts, count)->unnamed)
        count++;
    return count;
}
