#include "contracts/body.h"
#include "contracts/call_internal.h"
#include "contracts/exact.h"
#include "contracts/graphql.h"
#include "contracts/listing.h"
#include "contracts/mail.h"
#include "contracts/route.h"
#include "contracts/value.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>

struct call *call_new_as(const struct tool *tool, const struct message *request)
{
    struct {
        struct call call;
        struct call_cache cache;
    } *both = xcalloc(1, sizeof(*both));
    both->call = (struct call){ .request = request, .tool = tool, .cache = &both->cache };
    return &both->call;
}

struct call *call_new(struct contracts *contracts, const struct message *request)
{
    struct call *call = call_new_as(NULL, request);
    call->tool = classify(contracts, call);
    return call;
}

void call_free(struct call *call)
{
    if (!call)
        return;
    struct call_cache *cache = call->cache;
    for (size_t i = 0; i < PART_COUNT; i++)
        json_decref(cache->parts[i]);
    write_items_release(&cache->items);
    body_release(&cache->body);
    json_decref(cache->headers);
    json_decref(cache->fields);
    reply_forget(call);
    json_decref(cache->reply_header);
    message_free(cache->inflated);
    free(cache->path);
    free(cache->key);
    free(cache->key_place);
    free(call);
}

void reply_forget(struct call *call)
{
    listing_free(call->cache->listing);
    call->cache->listing = NULL;
    json_decref(call->cache->reply);
    call->cache->reply = NULL;
    call->cache->reply_reader = NULL;
}

void call_trim(struct call *call)
{
    enum { LARGE_BODY = 64 << 10 };
    struct call_cache *cache = call->cache;
    if (call_inflated(call)->body.len < LARGE_BODY)
        return;
    for (size_t i = 0; i < PART_COUNT; i++) {
        json_decref(cache->parts[i]);
        cache->parts[i] = NULL;
        cache->parsed[i] = false;
    }
}

bool call_is_mcp(const struct call *call)
{
    return strcmp(call->request->method, MCP_METHOD) == 0;
}

bool query_is_body(const struct tool *tool, const struct call *call)
{
    return tool && tool->or_get && !call->request->body.len;
}

enum hint hint_named(const char *name)
{
    return text_equal(name, "read")         ? HINT_READ
           : text_equal(name, "idempotent") ? HINT_IDEMPOTENT
                                            : HINT_NONE;
}

const char *call_service(const struct call *call)
{
    return call->request->facts.service;
}

const char *call_realm(const struct call *call)
{
    /* Mail has no service; it goes with the hosts at which its contract looks it up. */
    if (call_is_mail(call) && call->tool->contract && call->tool->contract->host_count)
        return call->tool->contract->name;
    const char *service = call_service(call);
    return call->cache->home ? call->cache->home->name : service ? service : "";
}

const char *call_query(const struct call *call)
{
    const char *mark = call_is_mcp(call) ? NULL : strchr(call->request->target, '?');
    return mark ? mark + 1 : "";
}

const char *call_path(struct call *call)
{
    const char *target = call->request->target;
    if (call_is_mcp(call) || !strchr(target, '?'))
        return target;
    if (!call->cache->path)
        call->cache->path = xmemdup(target, strcspn(target, "?"));
    return call->cache->path;
}

const struct message *call_inflated(struct call *call)
{
    if (!call->cache->inflated && message_header(call->request, "Content-Encoding"))
        call->cache->inflated = message_inflated(call->request);
    return call->cache->inflated ? call->cache->inflated : call->request;
}

static json_t *parse_path(const struct call *call)
{
    json_t *parameters = json_object();
    if (!call_is_mcp(call) && route_matches(call->tool->route, call->request->target, parameters) &&
        json_object_size(parameters))
        return parameters;
    json_decref(parameters);
    return NULL;
}

static json_t *parse_query(const struct call *call, json_t *(*shape)(const struct fields *))
{
    const char *query = call_query(call);
    struct fields fields = { 0 };
    bool read = fields_read_form(&fields, query, strlen(query));
    json_t *value = read && fields.count ? shape(&fields) : NULL;
    fields_release(&fields);
    return value;
}

static json_t *parse_meta(const struct call *call)
{
    const char *meta = call->request->facts.meta;
    return meta ? exact_parse(meta, strlen(meta)) : NULL;
}

const struct body *call_body(struct call *call)
{
    if (!call->cache->body_read)
        call->cache->body = body_read(call_inflated(call));
    call->cache->body_read = true;
    return &call->cache->body;
}

static json_t *parse_body(struct call *call, exact_reader *read)
{
    const struct body *body = call_body(call);
    return body->kind == BODY_FORM || body->kind == BODY_MULTIPART ? fields_nested(&body->fields)
                                                                   : read(body->json);
}

static json_t *parse_part(struct call *call, enum request_part part)
{
    switch (part) {
    case PART_PATH:
        return parse_path(call);
    case PART_QUERY:
        return parse_query(call, fields_nested);
    case PART_FLAT_QUERY:
        return parse_query(call, fields_flat);
    case PART_BODY:
        return parse_body(call, exact_value);
    case PART_OUTLINE:
        return parse_body(call, exact_outline);
    case PART_META:
        return parse_meta(call);
    case PART_GRAPHQL:
        return graphql_operation(call_exact_part(call, SOURCE_BODY));
    case PART_ARGUMENTS:
        return graphql_arguments(graphql_field(call_graphql(call)));
    case PART_COUNT:
        break;
    }
    return NULL;
}

static json_t *cached(struct call *call, enum request_part part)
{
    if (!call->cache->parsed[part])
        call->cache->parts[part] = parse_part(call, part);
    call->cache->parsed[part] = true;
    return call->cache->parts[part];
}

json_t *call_exact_part(struct call *call, enum source source)
{
    switch (source) {
    case SOURCE_PATH:
        return cached(call, PART_PATH);
    case SOURCE_QUERY:
        return cached(call, PART_QUERY);
    case SOURCE_BODY:
        return cached(call, query_is_body(call->tool, call) ? PART_QUERY : PART_BODY);
    case SOURCE_META:
        return cached(call, PART_META);
    case SOURCE_HEADER:
    case SOURCE_REPLY:
        break;
    }
    return NULL;
}

json_t *call_outline(struct call *call)
{
    return cached(call, query_is_body(call->tool, call) ? PART_QUERY : PART_OUTLINE);
}

json_t *call_part(struct call *call, enum source source)
{
    return source == SOURCE_QUERY ? cached(call, PART_FLAT_QUERY) : call_exact_part(call, source);
}

json_t *call_graphql(struct call *call)
{
    return cached(call, PART_GRAPHQL);
}

json_t *call_fields(struct call *call, enum source source)
{
    return source == SOURCE_BODY && call->tool->graphql && call_graphql(call)
               ? cached(call, PART_ARGUMENTS)
               : call_exact_part(call, source);
}

json_t *call_top_fields(struct call *call, enum source source)
{
    return source == SOURCE_BODY && !call->tool->graphql ? call_outline(call)
                                                         : call_fields(call, source);
}

static json_t *select_header(struct call *call, const char *name)
{
    const char *value = message_header(call->request, name);
    if (!value)
        return NULL;
    if (!call->cache->headers)
        call->cache->headers = json_object();
    if (!json_object_get(call->cache->headers, name))
        json_object_set_new(call->cache->headers, name, field_string(value, strlen(value)));
    return json_object_get(call->cache->headers, name);
}

static json_t *select_field(struct call *call, const char *name)
{
    struct call_cache *cache = call->cache;
    if (!cache->fields)
        cache->fields = json_object();
    if (!json_object_get(cache->fields, name))
        json_object_set_new(cache->fields, name, exact_value(json_find(cache->body.json, name)));
    return json_object_get(cache->fields, name);
}

static json_t *select_value(struct call *call, struct selector selector, bool nested)
{
    if (!selector.name)
        return NULL;
    if (selector.source == SOURCE_HEADER)
        return select_header(call, selector.name);
    if (selector.source == SOURCE_BODY && call_body(call)->kind == BODY_JSON)
        return select_field(call, selector.name);
    if (selector.source != SOURCE_QUERY)
        return value_at(call_part(call, selector.source), selector.name);
    /* Both query.filter[state] and query.filter.state reach filter[state]=open. */
    json_t *value = value_at(cached(call, nested ? PART_QUERY : PART_FLAT_QUERY), selector.name);
    return value ? value
                 : value_at(cached(call, nested ? PART_FLAT_QUERY : PART_QUERY), selector.name);
}

json_t *call_select(struct call *call, struct selector selector)
{
    return select_value(call, selector, false);
}

json_t *call_exact(struct call *call, struct selector selector)
{
    return select_value(call, selector, true);
}

static bool text_holds(struct json_text text, const json_t *value)
{
    bool found = false;
    for (struct json_text token; !found && (token = json_take_token(&text)).kind;) {
        if (token.kind > TOKEN_STRING || json_token(token.end, text.end).kind == ':')
            continue;
        json_t *scalar = exact_value(token);
        found = value_matches(scalar, value);
        json_decref(scalar);
    }
    return found;
}

static bool holds(json_t *tree, const json_t *value)
{
    const char *name;
    json_t *member;
    json_object_foreach (tree, name, member)
        if (holds(member, value))
            return true;
    for (size_t i = 0; i < json_array_size(tree); i++)
        if (holds(json_array_get(tree, i), value))
            return true;
    return value_matches(tree, value);
}

bool call_mentions(struct call *call, const json_t *value)
{
    char *text = value_text(value);
    bool in_path = !call_is_mcp(call) && path_has_segment(call->request->target, text);
    free(text);
    return in_path || holds(call_exact_part(call, SOURCE_QUERY), value) ||
           (call_body(call)->kind == BODY_JSON && !call->tool->graphql
                ? text_holds(call_body(call)->json, value)
                : holds(call_fields(call, SOURCE_BODY), value));
}
