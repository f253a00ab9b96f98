/* A contract file as a whole: its top level, and what its tools must agree on. */
#include "contracts/host.h"
#include "contracts/read_batch.h"
#include "contracts/read_mock.h"
#include "contracts/read_place.h"
#include "contracts/read_tool.h"
#include "contracts/set.h"
#include "contracts/shipped.h"
#include "support/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Before any other field, so that a later format is not reported as a typo. */
static bool check_format(struct reader *reader, const struct node *root)
{
    for (size_t i = 0; json_is_object(root->value) && i < root->count; i++) {
        const struct node *member = &root->children[i];
        if (word_index(top_field_names, member->key) != TOP_CONTRACT)
            continue;
        int64_t format;
        return expect_scalar(reader, member) &&
               (number_parse(member->text, CONTRACT_FORMAT, CONTRACT_FORMAT, &format,
                             reader->err) ||
                reader_fail(reader, member,
                            "this retrytrap reads contract format %d, not \"%.100s\"",
                            CONTRACT_FORMAT, member->text));
    }
    return reader_fail(reader, root, "a contract starts with the line \"contract: %d\"",
                       CONTRACT_FORMAT);
}

static bool read_hosts(struct reader *reader, const struct node *node, struct contract *contract)
{
    const struct node *items = node_items(node, &contract->host_count);
    contract->hosts = pool_alloc(reader->pool, contract->host_count, sizeof(*contract->hosts));
    for (size_t i = 0; i < contract->host_count; i++) {
        if (!expect_scalar(reader, &items[i]))
            return false;
        const char *host = contract->hosts[i] = lowered(pool_text(reader->pool, items[i].text));
        if (!host_pattern_valid(host))
            return reader_fail(reader, &items[i],
                               "\"%.100s\" is not a host name; leave out any scheme, port or path, "
                               "and give a wildcard as *.example.test",
                               items[i].text);
    }
    return true;
}

/* Ties a tool to the writes that it names. */
static bool link_tool(struct reader *reader, struct draft *draft)
{
    const struct node *looks_up = draft->fields[FIELD_LOOKS_UP];
    const struct tool *write = NULL;
    if (!looks_up)
        return read_mock_references(reader, draft->fields[FIELD_MOCK], draft->tool);
    return read_write_name(reader, looks_up, "looks_up", draft->tool->contract, &write) &&
           read_join(reader, draft, write);
}

/* An effect is a free word, but a misspelt one would hide duplicates across its tools. So one that
 * no other tool shares may not be a slip away from another. */
static bool check_effects(struct reader *reader, const struct draft *drafts, size_t count)
{
    for (size_t i = count; i-- > 0;) {
        const char *effect = drafts[i].effect, *near = NULL;
        bool shared = false;
        for (size_t j = 0; effect && !shared && j < count; j++) {
            shared = j != i && text_equal(effect, drafts[j].effect);
            if (drafts[j].effect && one_slip_apart(effect, drafts[j].effect))
                near = drafts[j].effect;
        }
        if (near && !shared)
            return reader_fail(reader, drafts[i].fields[FIELD_EFFECT],
                               "no other tool has the effect \"%s\"; did you mean \"%s\"? If not, "
                               "leave effect out",
                               effect, near);
    }
    return true;
}

/* The tools that a new one must differ from, by name and by the calls that it matches. */
struct rivals {
    struct rival {
        const struct tool *tool;
        const char *origin;
    } * items;
    size_t count;
    struct map by_name, by_match;
};

static struct digest name_digest(const struct tool *tool)
{
    char *name = lowered(xstrdup(tool->name));
    struct digest digest = digest_text(name);
    free(name);
    return digest;
}

static void rivals_add(struct rivals *rivals, const struct tool *tool, const char *origin,
                       bool competes)
{
    map_put(&rivals->by_name, name_digest(tool), rivals->count);
    if (competes)
        map_put(&rivals->by_match, match_digest(tool, tool->method), rivals->count);
    if (competes && tool->or_get)
        map_put(&rivals->by_match, match_digest(tool, "GET"), rivals->count);
    *ARRAY_PUSH(rivals->items, rivals->count) = (struct rival){ tool, origin };
}

static bool check_rivals(struct reader *reader, const struct rivals *rivals,
                         const struct draft *draft)
{
    const struct tool *tool = draft->tool;
    size_t index = map_get(&rivals->by_name, name_digest(tool));
    if (index < rivals->count)
        return reader_fail(reader, draft->node, "the tool %s is already declared in %s",
                           rivals->items[index].tool->name, rivals->items[index].origin);
    index = map_get(&rivals->by_match, match_digest(tool, tool->method));
    if (index == NOWHERE && tool->or_get)
        index = map_get(&rivals->by_match, match_digest(tool, "GET"));
    if (index < rivals->count)
        return reader_fail(
            reader, draft->node, "%s matches the same calls as %s in %s; tell them apart with when",
            tool->name, rivals->items[index].tool->name, rivals->items[index].origin);
    return true;
}

static bool check_distinct(struct reader *reader, const struct contracts *contracts,
                           const struct contract *contract, const struct draft *drafts)
{
    struct rivals rivals = { 0 };
    for (size_t i = 0; i < contracts_count(contracts); i++) {
        const struct contract *earlier = contracts_at(contracts, i);
        bool shared = contracts_share_host(earlier, contract) ||
                      (!earlier->host_count && !contract->host_count);
        /* A contract for any host competes with all, but for unlisted writes it gives way. */
        bool anywhere = !contract->unnamed && (!earlier->host_count || !contract->host_count);
        for (size_t j = 0; j < earlier->tool_count; j++)
            rivals_add(&rivals, earlier->tools[j], earlier->origin,
                       (shared && !contract->unnamed) ||
                           (anywhere && !earlier->tools[j]->unlisted));
    }
    bool ok = true;
    for (size_t i = 0; ok && i < contract->tool_count; i++) {
        ok = check_rivals(reader, &rivals, &drafts[i]);
        rivals_add(&rivals, drafts[i].tool, "this file", true);
    }
    free(rivals.items);
    map_release(&rivals.by_name);
    map_release(&rivals.by_match);
    return ok;
}

static bool read_tools(struct reader *reader, const struct contracts *contracts,
                       const struct node *node, struct contract *contract)
{
    if (!expect_mapping(reader, node))
        return false;
    size_t count = contract->tool_count = node->count;
    if (!count || count > CONTRACT_TOOL_CAP)
        return reader_fail(reader, node, "a contract holds 1 to %d tools, not %zu",
                           CONTRACT_TOOL_CAP, count);
    contract->tools = pool_alloc(reader->pool, count, sizeof(*contract->tools));
    struct draft *drafts = xcalloc(count, sizeof(*drafts));
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = read_tool(reader, &node->children[i], &drafts[i]);
        contract->tools[i] = drafts[i].tool;
        drafts[i].tool->contract = contract;
    }
    ok = ok && check_distinct(reader, contracts, contract, drafts);
    for (size_t i = 0; ok && i < count; i++)
        ok = link_tool(reader, &drafts[i]);
    ok = ok && check_effects(reader, drafts, count);
    if (ok)
        find_batch_peers(contract);
    free(drafts);
    return ok;
}

static bool read_contract(struct reader *reader, const struct contracts *contracts,
                          const struct node *root, struct contract *contract)
{
    const struct node *fields[TOP_FIELD_COUNT] = { 0 };
    if (!check_format(reader, root) || !read_fields(reader, root, top_field_names, fields))
        return false;
    const struct node *name = fields[TOP_NAME];
    if (name && !expect_scalar(reader, name))
        return false;
    contract->name = pool_text(reader->pool, name ? name->text : reader->origin);
    if (!fields[TOP_TOOLS])
        return reader_fail(reader, root, "a contract needs tools");
    return read_hosts(reader, fields[TOP_HOSTS], contract) &&
           read_errors(reader, fields[TOP_ERRORS], contract->errors) &&
           read_tools(reader, contracts, fields[TOP_TOOLS], contract);
}

static bool parse(struct contracts *contracts, const char *origin, const char *text, size_t len,
                  bool unnamed, struct error *err)
{
    struct pool tree = { 0 }, kept = { 0 };
    struct reader reader = { origin, &kept, err };
    struct contract *contract = pool_alloc(&kept, 1, sizeof(*contract));
    contract->unnamed = unnamed;
    const struct node *root = tree_parse(&tree, origin, text, len, CONTRACT_SIZE_CAP, err);
    bool ok = root && read_contract(&reader, contracts, root, contract);
    pool_release(&tree);
    if (!ok) {
        pool_release(&kept);
        return false;
    }
    contract->origin = pool_text(&kept, origin);
    contract->text = pool_adopt(&kept, xmemdup(text, len));
    contract->text_len = len;
    contracts_adopt(contracts, contract, kept);
    return true;
}

bool contracts_parse(struct contracts *contracts, const char *origin, const char *text, size_t len,
                     struct error *err)
{
    return parse(contracts, origin, text, len, false, err);
}

bool contracts_parse_unnamed(struct contracts *contracts, const char *origin, const char *text,
                             size_t len, struct error *err)
{
    return parse(contracts, origin, text, len, true, err);
}

const struct embedded *shipped_contract_find(const char *name, struct error *err)
{
    size_t count = 0;
    while (shipped_contracts[count].name)
        count++;
    const char **names = xcalloc(count + 1, sizeof(*names));
    for (size_t i = 0; i < count; i++)
        names[i] = shipped_contracts[i].name;
    int index = word_parse(names, name, "shipped contract", err);
    free(names);
    return index < 0 ? NULL : &shipped_contracts[index];
}

bool contracts_load(struct contracts *contracts, const char *file_or_name, struct error *err)
{
    struct stat info;
    bool missing = stat(file_or_name, &info) != 0;
    /* A project may well have a folder named after the service that it calls. */
    if (missing ? errno == ENOENT : S_ISDIR(info.st_mode)) {
        const struct embedded *shipped = shipped_contract_find(file_or_name, err);
        if (!shipped)
            return error_set(err, "%s: %s, and %s", file_or_name,
                             missing ? "no such file" : "a folder, not a file", err->message);
        return contracts_parse(contracts, shipped->name, shipped->data, shipped->len, err);
    }
    struct buffer text = { 0 };
    bool ok = file_read(file_or_name, CONTRACT_SIZE_CAP, &text, err) &&
              contracts_parse(contracts, file_or_name, text.data, text.len, err);
    buffer_release(&text);
    return ok;
}
