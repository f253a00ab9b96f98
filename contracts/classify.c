/* Which tool a request calls: the declared one that fits best, else a default. */
#include "contracts/call_internal.h"
#include "contracts/graphql.h"
#include "contracts/host.h"
#include "contracts/mail.h"
#include "contracts/model_api.h"
#include "contracts/read_guess.h"
#include "contracts/route.h"
#include "contracts/value.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A lookup is recognised under a write's path of at most this many segments. */
enum { LOOKUP_DEPTH_CAP = 32 };

static const char *const read_methods[] = { "GET",   "HEAD",     "OPTIONS", "TRACE",
                                            "QUERY", "PROPFIND", NULL };
static const char *const idempotent_methods[] = { "PUT", "DELETE", NULL };

/* All plain reads share one tool, so that they take no memory. */
static const struct tool plain_read = {
    .name = "read", .role = ROLE_READ, .method = "GET", .route = "/"
};

static const struct tool graphql_read = {
    .name = "read", .role = ROLE_READ, .method = "POST", .route = "/", .graphql = ""
};

static bool ends_with(const json_t *value, const json_t *ending)
{
    size_t len = json_string_length(value), tail = json_string_length(ending);
    return len && len >= tail &&
           memcmp(json_string_value(value) + len - tail, json_string_value(ending), tail) == 0;
}

bool call_meets(struct call *call, const struct tool *tool, const struct conditions *conditions)
{
    if (!conditions->count)
        return true;
    json_t *parameters = json_object();
    if (!call_is_mcp(call))
        route_matches(tool->route, call->request->target, parameters);
    bool hold = true;
    for (size_t i = 0; hold && i < conditions->count; i++) {
        const struct condition *when = &conditions->items[i];
        struct selector at = when->at;
        /* The service is known also where the header is missing, or names the proxy. */
        if (at.source == SOURCE_HEADER && !strcasecmp(at.name, "Host") &&
            text_equal(json_string_value(when->equals), call_service(call)))
            continue;
        if (at.source == SOURCE_BODY && query_is_body(tool, call))
            at.source = SOURCE_QUERY;
        json_t *value =
            at.source == SOURCE_PATH ? value_at(parameters, at.name) : call_exact(call, at);
        /* In a body that could not be read, a field is not known to be absent. */
        bool absent = !value && (at.source != SOURCE_BODY || !call->request->body.len ||
                                 call_exact_part(call, SOURCE_BODY));
        hold = when->is_ending ? ends_with(value, when->equals)
                               : value_among(absent ? json_null() : value, when->equals);
    }
    json_decref(parameters);
    return hold;
}

static bool fits_graphql(const struct tool *tool, struct call *call)
{
    const json_t *operation = call_graphql(call);
    /* What a contract promises of one mutation says nothing of others that are sent with it. */
    bool kind_fits = tool->role == ROLE_WRITE
                         ? !graphql_is_query(operation) &&
                               json_array_size(json_object_get(operation, "fields")) == 1
                         : graphql_is_query(operation);
    return kind_fits && jget_is(graphql_field(operation), "name", tool->graphql);
}

static bool fits_method(const struct tool *tool, const char *method)
{
    return text_equal(tool->method, method) || (tool->or_get && text_equal(method, "GET"));
}

static bool fits_address(const struct tool *tool, struct call *call)
{
    const char *target = call->request->target;
    if (tool->graphql)
        return fits_graphql(tool, call);
    if (tool->unlisted)
        return path_within(target, tool->route);
    return call_is_mcp(call) || call_is_mail(call) ? text_equal(tool->route, target)
                                                   : route_matches(tool->route, target, NULL);
}

static bool more_specific(const struct tool *tool, const struct tool *other, const char *service)
{
    if (tool->contract->unnamed != other->contract->unnamed && !tool->unlisted)
        return other->contract->unnamed;
    if (!tool->graphql != !other->graphql)
        return tool->graphql;
    uint64_t mine = route_specificity(tool->route), theirs = route_specificity(other->route);
    if (mine != theirs)
        return mine > theirs;
    if (tool->when.count != other->when.count)
        return tool->when.count > other->when.count;
    return service && tool->contract->host_count && !other->contract->host_count;
}

/* What the contracts that serve a call have to say of it. */
struct candidates {
    const struct tool *listed, *unlisted;
    bool speak_graphql;
};

static struct candidates candidates_of(const struct contracts *contracts, struct call *call)
{
    const char *service = call_service(call);
    struct candidates found = { 0 };
    for (size_t i = 0; i < contracts_count(contracts); i++) {
        const struct contract *contract = contracts_at(contracts, i);
        if (!contract_serves(contract, service) &&
            !text_equal(call->request->facts.server, contract->name))
            continue;
        if (service && contract->host_count && !call->cache->home)
            call->cache->home = contract;
        for (size_t j = 0; j < contract->tool_count; j++) {
            const struct tool *tool = contract->tools[j];
            const struct tool **best = tool->unlisted ? &found.unlisted : &found.listed;
            found.speak_graphql = found.speak_graphql || tool->graphql;
            if (fits_method(tool, call->request->method) && fits_address(tool, call) &&
                call_meets(call, tool, &tool->when) &&
                (!*best || more_specific(tool, *best, service)))
                *best = tool;
        }
    }
    return found;
}

/* What a default tool is called, and the route that ends its name. */
struct label {
    struct buffer name;
    size_t route_at;
    const char *action; /* which follows the route, in brackets; or NULL */
    size_t route_len;   /* where there is an action */
};

/* "POST api.x.test/items/{id}" */
static struct label http_label(const struct call *call, const char *method)
{
    struct label label = { 0 };
    const char *service = call_service(call);
    buffer_add_text(&label.name, method);
    buffer_add_text(&label.name, " ");
    buffer_add_text(&label.name, service ? service : "");
    label.route_at = label.name.len;
    route_guess(&label.name, call->request->target);
    return label;
}

/* "POST dynamodb.test/ (DynamoDB_20120810.PutItem)", where a header names the operation. */
static struct label write_label(const struct call *call, const char *method)
{
    struct label label = http_label(call, method);
    label.action = message_header(call->request, ACTION_HEADER);
    label.route_len = label.name.len - label.route_at;
    if (label.action)
        buffer_printf(&label.name, " (%s)", label.action);
    return label;
}

/* "api.x.test/createItem", for MCP and GraphQL. */
static struct label word_label(const struct call *call, const char *word)
{
    struct label label = { 0 };
    if (call_service(call))
        buffer_printf(&label.name, "%s/", call_service(call));
    label.route_at = label.name.len;
    buffer_add_text(&label.name, word);
    return label;
}

char *call_name_new(const struct call *call)
{
    if (call->tool != &plain_read && call->tool != &graphql_read)
        return xstrdup(call->tool->name);
    struct label label = call_is_mcp(call) ? word_label(call, call->request->target)
                                           : http_label(call, call->request->method);
    return buffer_take(&label.name);
}

/* The default tool with this label, which it releases. A new one takes after the model. */
static const struct tool *default_tool(struct contracts *contracts, struct label label,
                                       const struct tool *model)
{
    bool is_new;
    struct tool *tool = contracts_default_tool(contracts, label.name.data, &is_new);
    buffer_release(&label.name);
    if (!is_new)
        return tool;
    const char *name = tool->name;
    *tool = *model;
    tool->name = tool->promises.name = name;
    tool->declared = tool->unlisted = false;
    tool->method = contracts_keep(contracts, model->method);
    tool->route = name + label.route_at;
    if (label.action) {
        char *route = xmemdup(tool->route, label.route_len);
        tool->route = contracts_keep(contracts, route);
        tool->action = contracts_keep(contracts, label.action);
        free(route);
    }
    tool->promises.id = tool->promises.group = digest_text(name);
    tool->promises.writes = FACT_GUESSED;
    /* A GraphQL field that is no read is a mutation. */
    tool->promises.name_hint = tool->graphql || name_says_write(tool->route) ? NAME_SAYS_WRITE
                               : name_says_poll(tool->route)                 ? NAME_SAYS_POLL
                                                                             : NAME_SAYS_NOTHING;
    return tool;
}

static const struct tool *default_lookup(struct contracts *contracts, struct label label,
                                         const char *method)
{
    return default_tool(contracts, label, &(struct tool){ .role = ROLE_LOOKUP, .method = method });
}

/* Makes the lookup at a write's own path, whose presence then tells lookups from plain reads. MCP
 * has no paths, so one lookup named after the method stands for all of it. */
static void expect_lookups(struct contracts *contracts, const struct call *write)
{
    if (call_is_mcp(write))
        default_lookup(contracts, word_label(write, MCP_METHOD), MCP_METHOD);
    else
        default_lookup(contracts, http_label(write, "GET"), "GET");
}

static struct tool assumed_write(const struct call *call, bool idempotent)
{
    return (struct tool){ .role = ROLE_WRITE,
                          .method = call->request->method,
                          .promises = { .idempotent = idempotent,
                                        .keys = FACT_GUESSED,
                                        .retention = FOREVER,
                                        .settles_within = FOREVER } };
}

/* Whether a lookup is expected at this name, "GET /issues/{id}", or at one above it. */
static bool lookup_expected(const struct contracts *contracts, const struct label *label)
{
    char *name = label->name.data, *end = name + label->route_at + 1;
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

static const struct tool *default_read(struct contracts *contracts, const struct call *call)
{
    if (!text_equal(call->request->method, "GET"))
        return &plain_read;
    struct label label = http_label(call, "GET");
    if (lookup_expected(contracts, &label))
        return default_lookup(contracts, label, "GET");
    buffer_release(&label.name);
    return &plain_read;
}

static bool is_batch_of_queries(struct call *call)
{
    json_t *batch = call_exact_part(call, SOURCE_BODY);
    bool queries = json_array_size(batch);
    for (size_t i = 0; queries && i < json_array_size(batch); i++) {
        json_t *operation = graphql_operation(json_array_get(batch, i));
        queries = graphql_is_query(operation);
        json_decref(operation);
    }
    return queries;
}

/* /graphql, /graphql.json or /graphql/v1; but /graphql/saved-queries may well store its query. */
static bool at_graphql_endpoint(const struct call *call)
{
    static const char *const names[] = { "graphql", "gql", "graphql.json", NULL };
    const char *target = call->request->target;
    char *last = path_last_segment(target);
    bool is_version = last[0] == 'v' && last[1] && !last[1 + strspn(last + 1, "0123456789")];
    bool at = word_index(names, last) >= 0 || (is_version && path_has_segment(target, "graphql"));
    free(last);
    return at;
}

/* An OAuth grant that can be asked for any number of times. A code or refresh token is used up. */
static bool is_token_request(struct call *call)
{
    static const char *const grants[] = { "client_credentials", "password",
                                          "urn:ietf:params:oauth:grant-type:jwt-bearer", NULL };
    const char *grant = strstr(call_path(call), "token")
                            ? jget_text(call_part(call, SOURCE_BODY), "grant_type")
                            : NULL;
    return grant && word_index(grants, grant) >= 0;
}

static const struct tool *default_http(struct contracts *contracts, struct call *call,
                                       struct candidates candidates)
{
    const char *method = candidates.unlisted ? candidates.unlisted->method : call->request->method;
    if (word_index(read_methods, method) >= 0) {
        call->cache->list_form = candidates.unlisted ? candidates.unlisted->mock.reply : NULL;
        return default_read(contracts, call);
    }
    if (side_call_of(call) != SIDE_NONE || is_token_request(call))
        return &plain_read;
    const char *field = NULL;
    if (text_equal(method, "POST") && (candidates.speak_graphql || at_graphql_endpoint(call))) {
        if (graphql_is_query(call_graphql(call)) || is_batch_of_queries(call))
            return &graphql_read;
        field = jget_text(graphql_field(call_graphql(call)), "name");
    }
    struct tool model = candidates.unlisted
                            ? *candidates.unlisted
                            : assumed_write(call, word_index(idempotent_methods, method) >= 0);
    model.graphql = field ? "" : NULL;
    return default_tool(contracts, field ? word_label(call, field) : write_label(call, method),
                        &model);
}

static const struct tool *default_mcp(struct contracts *contracts, const struct call *call)
{
    const char *name = call->request->target;
    enum hint hint = call->request->facts.hint;
    if (hint != HINT_READ) {
        struct tool model = assumed_write(call, hint == HINT_IDEMPOTENT);
        return default_tool(contracts, word_label(call, name), &model);
    }
    struct label any = word_label(call, MCP_METHOD);
    bool expected = contracts_find(contracts, any.name.data);
    buffer_release(&any.name);
    return expected ? default_lookup(contracts, word_label(call, name), MCP_METHOD) : &plain_read;
}

/* "SMTP mail". It takes no key. */
static const struct tool *default_mail(struct contracts *contracts, const struct call *call)
{
    struct label label = { .route_at = strlen(MAIL_METHOD " ") };
    struct tool model = assumed_write(call, false);
    buffer_printf(&label.name, MAIL_METHOD " %s", call->request->target);
    model.promises.keys = FACT_ABSENT;
    model.mock.status = MAIL_ACCEPTED;
    return default_tool(contracts, label, &model);
}

const struct tool *classify(struct contracts *contracts, struct call *call)
{
    struct candidates candidates = candidates_of(contracts, call);
    const struct tool *tool = candidates.listed;
    if (call_is_mail(call))
        return tool ? tool : default_mail(contracts, call);
    if (!tool)
        tool = call_is_mcp(call) ? default_mcp(contracts, call)
                                 : default_http(contracts, call, candidates);
    if (tool->role == ROLE_WRITE && !tool->graphql)
        expect_lookups(contracts, call);
    return tool;
}
