/* Which tool a request calls: the declared one that fits best, else a default. */
#include "contracts/call_internal.h"
#include "contracts/route.h"
#include "contracts/value.h"

#include <string.h>

/* A lookup is recognised under a write's path of at most this many segments. */
enum { LOOKUP_DEPTH_CAP = 32 };

static const char *const read_methods[] = { "GET",   "HEAD",     "OPTIONS", "TRACE",
                                            "QUERY", "PROPFIND", NULL };
static const char *const idempotent_methods[] = { "PUT", "DELETE", NULL };

/* All plain reads share one tool, so that they take no memory. */
static const struct tool plain_read = {
    .name = "read", .role = ROLE_READ, .method = "GET", .route = "/"
};

static bool conditions_hold(const struct tool *tool, struct call *call)
{
    json_t *parameters = json_object();
    if (!call_is_mcp(call))
        route_matches(tool->route, call->request->target, parameters);
    bool hold = true;
    for (size_t i = 0; hold && i < tool->when.count; i++) {
        const struct condition *when = &tool->when.items[i];
        json_t *value = when->at.source == SOURCE_PATH ? value_at(parameters, when->at.name)
                                                       : call_exact(call, when->at);
        hold = value_among(value, when->equals);
    }
    json_decref(parameters);
    return hold;
}

static bool fits(const struct tool *tool, struct call *call)
{
    const struct message *request = call->request;
    return text_equal(tool->method, request->method) &&
           (call_is_mcp(call) ? text_equal(tool->route, request->target)
                              : route_matches(tool->route, request->target, NULL)) &&
           (!tool->when.count || conditions_hold(tool, call));
}

static bool more_specific(const struct tool *tool, const struct tool *other)
{
    uint64_t mine = route_specificity(tool->route), theirs = route_specificity(other->route);
    return mine != theirs ? mine > theirs : tool->when.count > other->when.count;
}

static const struct tool *declared_tool(const struct contracts *contracts, struct call *call)
{
    const struct tool *best = NULL;
    for (size_t i = 0; i < contracts_count(contracts); i++) {
        const struct contract *contract = contracts_at(contracts, i);
        for (size_t j = 0; j < contract->tool_count; j++) {
            const struct tool *tool = contract->tools[j];
            if (fits(tool, call) && (!best || more_specific(tool, best)))
                best = tool;
        }
    }
    return best;
}

/* The default tool of this name: "METHOD /route", or that of an MCP tool. */
static struct tool *default_tool(struct contracts *contracts, const char *name, const char *method,
                                 enum role role, bool *is_new)
{
    struct tool *tool = contracts_default_tool(contracts, name, is_new);
    if (*is_new) {
        tool->role = role;
        tool->method = contracts_keep(contracts, method);
        tool->route = tool->name + (text_equal(method, MCP_METHOD) ? 0 : strlen(method) + 1);
    }
    return tool;
}

static const struct tool *default_lookup(struct contracts *contracts, const char *name,
                                         const char *method)
{
    bool is_new;
    return default_tool(contracts, name, method, ROLE_LOOKUP, &is_new);
}

static void add_name(struct buffer *name, const char *method, const char *target)
{
    buffer_add_text(name, method);
    buffer_add_text(name, " ");
    route_guess(name, target);
}

/* Makes the lookup at a write's own path, whose presence then tells lookups from plain reads. MCP
 * has no paths, so one lookup named after the method stands for all of it. */
static void expect_lookups(struct contracts *contracts, const struct call *write)
{
    if (call_is_mcp(write)) {
        default_lookup(contracts, MCP_METHOD, MCP_METHOD);
        return;
    }
    struct buffer name = { 0 };
    add_name(&name, "GET", write->request->target);
    default_lookup(contracts, name.data, "GET");
    buffer_release(&name);
}

static const struct tool *default_write(struct contracts *contracts, const struct call *call,
                                        const char *name, bool idempotent)
{
    bool is_new;
    struct tool *tool = default_tool(contracts, name, call->request->method, ROLE_WRITE, &is_new);
    if (is_new) {
        struct digest id = digest_text(name);
        tool->promises = (struct promises){ .name = tool->name,
                                            .id = id,
                                            .group = id,
                                            .idempotent = idempotent,
                                            .keys = KEYS_ASSUMED,
                                            .retention = FOREVER,
                                            .settles_within = FOREVER };
        expect_lookups(contracts, call);
    }
    return tool;
}

/* Whether a lookup is expected at this name, "GET /issues/{id}", or at one above it. */
static bool lookup_expected(const struct contracts *contracts, char *name)
{
    char *end = strchr(name, '/') + 1;
    for (int depth = 0; depth <= LOOKUP_DEPTH_CAP; depth++) {
        char next = *end;
        *end = '\0';
        bool expected = contracts_find(contracts, name);
        *end = next;
        if (expected || !next)
            return expected;
        end += 1 + strcspn(end + 1, "/");
    }
    return false;
}

static const struct tool *default_http(struct contracts *contracts, const struct call *call)
{
    const char *method = call->request->method;
    const struct tool *tool = &plain_read;
    struct buffer name = { 0 };
    add_name(&name, method, call->request->target);
    if (word_index(read_methods, method) < 0)
        tool =
            default_write(contracts, call, name.data, word_index(idempotent_methods, method) >= 0);
    else if (text_equal(method, "GET") && lookup_expected(contracts, name.data))
        tool = default_lookup(contracts, name.data, method);
    buffer_release(&name);
    return tool;
}

static const struct tool *default_mcp(struct contracts *contracts, const struct call *call)
{
    const char *name = call->request->target;
    const char *hint = message_header(call->request, MCP_HINT_HEADER);
    if (!text_equal(hint, "read"))
        return default_write(contracts, call, name, text_equal(hint, "idempotent"));
    return contracts_find(contracts, MCP_METHOD) ? default_lookup(contracts, name, MCP_METHOD)
                                                 : &plain_read;
}

const struct tool *classify(struct contracts *contracts, struct call *call)
{
    const struct tool *tool = declared_tool(contracts, call);
    if (!tool)
        return call_is_mcp(call) ? default_mcp(contracts, call) : default_http(contracts, call);
    if (tool->role == ROLE_WRITE)
        expect_lookups(contracts, call);
    return tool;
}
