#include "review/tool_edit.h"

#include "contracts/call_internal.h"
#include "contracts/fields.h"
#include "contracts/mail.h"
#include "contracts/reader.h"
#include "contracts/route.h"
#include "contracts/spelling.h"
#include "support/json.h"

#include <stdlib.h>

const char *key_selector(const struct part_source *source, struct stored_write write)
{
    struct message *request = review_request_new(source->review, write.trace, write.attempt);
    if (!request)
        return NULL;
    struct call *call = call_new_as(stored_write_tool(write), request);
    char *selector = call_key(call)
                         ? xformat("%s.%s", selector_source_names[call->cache->key_at.source],
                                   call->cache->key_at.name)
                         : NULL;
    const char *kept = result_keep(source->result, selector);
    free(selector);
    call_free(call);
    message_free(request);
    return kept;
}

/* The tool itself, or the one with a final ** whose promises it got. */
static const struct tool *describing_tool(const struct tool *tool)
{
    const struct tool *best = NULL;
    for (size_t i = 0; !tool->declared && tool->contract && i < tool->contract->tool_count; i++) {
        const struct tool *other = tool->contract->tools[i];
        if (other->unlisted && text_equal(other->method, tool->method) &&
            path_within(tool->route, other->route) &&
            (!best || strlen(other->route) > strlen(best->route)))
            best = other;
    }
    return tool->declared ? tool : best;
}

/* With the fields' names in lower case. Empty for a tool that no contract describes. */
static json_t *written_fields_new(const struct tool *tool)
{
    json_t *fields = json_object(), *value;
    if (!(tool = describing_tool(tool)))
        return fields;
    struct pool pool = { 0 };
    struct error unused;
    const struct node *root = tree_parse(&pool, "", tool->contract->text, tool->contract->text_len,
                                         CONTRACT_SIZE_CAP, &unused);
    const char *name;
    for (size_t i = 0; root && i < root->count; i++)
        if (word_index(top_field_names, root->children[i].key) == TOP_TOOLS)
            json_object_foreach (json_object_get(root->children[i].value, tool->name), name, value)
                json_object_set(fields, lowered(pool_text(&pool, name)), value);
    pool_release(&pool);
    return fields;
}

const json_t *declared_field(struct result *result, const struct tool *tool, const char *field)
{
    json_t *fields = written_fields_new(tool);
    const json_t *value = result_keep_json(result, json_object_get(fields, field));
    json_decref(fields);
    return value;
}

/* Where one route serves many operations, as in JSON-RPC and AWS's protocols, a field names each.
 */
static void add_operation(json_t *when, struct call *call)
{
    const json_t *body = call_outline(call);
    if (call->tool->action)
        json_object_set_new(when, "header." ACTION_HEADER, jstring(call->tool->action));
    else if (jget_text(body, "jsonrpc") && jget_text(body, "method") && !call_is_mcp(call))
        json_object_set(when, "body.method", json_object_get(body, "method"));
    else if (jget_text(body, "Version") && jget_text(body, "Action"))
        json_object_set(when, "body.Action", json_object_get(body, "Action"));
}

/* What an answer promises holds for this service and operation alone. `hosts` would name the
 * service too, but for a whole file, and would also change where the host's calls go. */
static json_t *conditions_new(const struct part_source *source, struct stored_write write)
{
    struct message *request = review_request_new(source->review, write.trace, write.attempt);
    json_t *when = json_object();
    if (request && !tool_is_mail(stored_write_tool(write))) {
        struct call *call = call_new_as(stored_write_tool(write), request);
        if (request->facts.service)
            json_object_set_new(when, "header.Host", jstring(request->facts.service));
        add_operation(when, call);
        call_free(call);
    }
    message_free(request);
    return when;
}

static json_t *declaration_new(const struct part_source *source, struct stored_write write)
{
    const struct tool *tool = stored_write_tool(write);
    bool mcp = text_equal(tool->method, MCP_METHOD);
    const char *field = mcp                  ? "mcp"
                        : tool->graphql      ? "graphql"
                        : tool_is_mail(tool) ? "smtp"
                                             : NULL;
    char *route = route_spelled_new(tool->route);
    json_t *declaration = field ? json_pack("{s:o}", field, jstring(tool->route))
                                : json_pack("{s:o}", "http", jformat("%s %s", tool->method, route));
    json_t *when = conditions_new(source, write), *inherited = written_fields_new(tool);
    if (json_object_size(when))
        json_object_set(declaration, "when", when);
    json_decref(when);
    if (mcp && tool->promises.idempotent)
        json_object_set_new(declaration, "idempotent", json_true());
    json_object_del(inherited, "http");
    json_object_del(inherited, "sample");
    json_object_update(declaration, inherited);
    json_decref(inherited);
    free(route);
    return declaration;
}

/* As post_notes, from its address and the values of its `when`. */
static char *name_new(const struct contracts *contracts, const json_t *declaration)
{
    static const char *const addresses[] = { "http", "mcp", "graphql", "smtp" };
    struct buffer stem = { 0 };
    const char *selector;
    json_t *value;
    for (size_t i = 0; i < COUNT(addresses); i++)
        name_add_words(&stem, jget_text(declaration, addresses[i]), i ? "_-" : "");
    json_object_foreach (json_object_get(declaration, "when"), selector, value)
        name_add_words(&stem, json_string_value(value), "");
    char *name = xstrdup(buffer_text(&stem));
    if (json_object_get(declaration, "http"))
        lowered(name);
    const struct tool *taken;
    for (size_t number = 2; (taken = contracts_find(contracts, name)) && taken->declared;
         number++) {
        free(name);
        name = xformat("%s_%zu", buffer_text(&stem), number);
    }
    buffer_release(&stem);
    return name;
}

/* The loader decides. */
static bool can_declare(const char *name, const json_t *declaration)
{
    json_t *contract = json_pack("{s:i,s:{s:O}}", "contract", CONTRACT_FORMAT, "tools", name,
                                 (json_t *)declaration);
    struct contracts *trial = contracts_new();
    struct error unused;
    char *text = jdump(contract);
    bool loads = contracts_parse(trial, "", text, strlen(text), &unused);
    free(text);
    contracts_free(trial);
    json_decref(contract);
    return loads;
}

static const struct contract *answers_contract(const struct contracts *contracts)
{
    for (size_t i = 0; i < contracts_count(contracts); i++) {
        const char *origin = contracts_at(contracts, i)->origin, *slash = strrchr(origin, '/');
        if (text_equal(slash ? slash + 1 : origin, ANSWERS_FILE))
            return contracts_at(contracts, i);
    }
    return NULL;
}

/* Moves a field that is part of a tool's address from `fields` to the declaration. */
static bool move_address(json_t *declaration, json_t *fields, const char *name)
{
    json_t *value = json_object_get(fields, name);
    if (!value)
        return false;
    if (json_is_object(value))
        json_object_update_missing(value, json_object_get(declaration, name));
    json_object_set(declaration, name, value);
    json_object_del(fields, name);
    return true;
}

static void declare(struct tool_edit *edit, const struct part_source *source,
                    struct stored_write write, json_t *fields)
{
    const struct contract *answers = answers_contract(source->review->contracts);
    const struct tool *tool = stored_write_tool(write);
    json_t *declaration = declaration_new(source, write), *value;
    const char *field;
    if (move_address(declaration, fields, "http") || move_address(declaration, fields, "when"))
        edit->tool = NULL;
    /* A read takes none of a write's fields. */
    bool reads = json_object_get(fields, "read");
    for (enum tool_field i = 0; reads && i < TOOL_FIELD_COUNT; i++)
        if (!(tool_field_roles[i] & BIT(ROLE_READ)))
            json_object_del(declaration, tool_field_names[i]);
    json_object_foreach (fields, field, value)
        json_object_del(declaration, field);
    if (!reads && !json_object_get(fields, "key") && tool->promises.keys == FACT_GUESSED)
        edit->guessed_key = key_selector(source, write);
    char *name = name_new(source->review->contracts, declaration);
    edit->kind = answers ? EDIT_NEW_TOOL : EDIT_NEW_FILE;
    edit->file = result_keep(source->result, answers ? answers->origin : ANSWERS_FILE);
    edit->name = result_keep(source->result, can_declare(name, declaration) ? name : NULL);
    edit->declaration = result_keep_json(source->result, declaration);
    json_decref(declaration);
    free(name);
}

struct tool_edit tool_edit_of(const struct part_source *source, struct stored_write write,
                              json_t *fields)
{
    const struct tool *tool = stored_write_tool(write);
    struct tool_edit edit = { .tool = result_keep(source->result, tool->name) };
    if (tool->declared) {
        struct error unused;
        edit.name = edit.tool;
        edit.file = result_keep(source->result, tool->contract->origin);
        edit.kind = shipped_contract_find(edit.file, &unused) ? EDIT_SHIPPED : EDIT_OWN_TOOL;
    } else {
        declare(&edit, source, write, fields);
    }
    edit.fields = result_keep_json(source->result, fields);
    json_decref(fields);
    return edit;
}
