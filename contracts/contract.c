#include "contracts/set.h"

#include "contracts/mail.h"

#include <stdlib.h>

struct loaded {
    struct contract *contract;
    struct pool pool;
};

struct named_tools {
    struct tool **items;
    size_t count;
    struct map by_name;
};

struct contracts {
    struct loaded *loaded;
    size_t loaded_count;
    struct named_tools declared, defaults;
    struct pool pool;
};

static void named_add(struct named_tools *tools, struct tool *tool)
{
    map_put(&tools->by_name, digest_text(tool->name), tools->count);
    *ARRAY_PUSH(tools->items, tools->count) = tool;
}

static struct tool *named_find(const struct named_tools *tools, struct digest name)
{
    size_t index = map_get(&tools->by_name, name);
    return index == NOWHERE ? NULL : tools->items[index];
}

static void named_release(struct named_tools *tools)
{
    free(tools->items);
    map_release(&tools->by_name);
}

struct contracts *contracts_new(void)
{
    return xcalloc(1, sizeof(struct contracts));
}

void contracts_free(struct contracts *contracts)
{
    if (!contracts)
        return;
    for (size_t i = 0; i < contracts->loaded_count; i++)
        pool_release(&contracts->loaded[i].pool);
    free(contracts->loaded);
    named_release(&contracts->declared);
    named_release(&contracts->defaults);
    pool_release(&contracts->pool);
    free(contracts);
}

void contracts_adopt(struct contracts *contracts, struct contract *contract, struct pool pool)
{
    *ARRAY_PUSH(contracts->loaded, contracts->loaded_count) = (struct loaded){ contract, pool };
    for (size_t i = 0; i < contract->tool_count; i++)
        named_add(&contracts->declared, contract->tools[i]);
}

size_t contracts_count(const struct contracts *contracts)
{
    return contracts->loaded_count;
}

const struct contract *contracts_at(const struct contracts *contracts, size_t index)
{
    return contracts->loaded[index].contract;
}

struct tool *contracts_default_tool(struct contracts *contracts, const char *name, bool *is_new)
{
    struct tool *tool = named_find(&contracts->defaults, digest_text(name));
    *is_new = !tool;
    if (!tool) {
        tool = pool_alloc(&contracts->pool, 1, sizeof(*tool));
        tool->name = contracts_keep(contracts, name);
        named_add(&contracts->defaults, tool);
    }
    return tool;
}

const char *contracts_keep(struct contracts *contracts, const char *text)
{
    return pool_text(&contracts->pool, text);
}

const struct tool *contracts_find(const struct contracts *contracts, const char *name)
{
    struct digest digest = digest_text(name);
    const struct tool *tool = named_find(&contracts->declared, digest);
    return tool ? tool : named_find(&contracts->defaults, digest);
}

const struct tool *tool_of(const struct promises *promises)
{
    return (const void *)((const char *)promises - offsetof(struct tool, promises));
}

bool tool_refuses_with(const struct tool *tool, int status)
{
    /* These redirects ask for the same request to be made elsewhere. */
    if (status == 307 || status == 308)
        return true;
    /* After any error code, a mail server must not deliver (RFC 5321, section 4.2.5). */
    if (!tool->not_executed)
        return status >= 400 && (status < 500 || tool_is_mail(tool)) && status != 409;
    for (size_t i = 0; i < tool->not_executed_count; i++)
        if (tool->not_executed[i] == status)
            return true;
    return false;
}
