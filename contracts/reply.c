/* What the reply to a write says. */
#include "contracts/call_internal.h"
#include "contracts/exact.h"
#include "contracts/form.h"
#include "contracts/graphql.h"
#include "contracts/route.h"
#include "contracts/template.h"
#include "contracts/value.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

json_t *reply_value(struct call *call, const struct message *reply, exact_reader *read)
{
    struct call_cache *cache = call->cache;
    if (reply->serial != cache->reply_serial || reply->body.len != cache->reply_len ||
        read != cache->reply_reader) {
        struct message *inflated = message_inflated(reply);
        const struct buffer *body = inflated ? &inflated->body : &reply->body;
        reply_forget(call);
        cache->reply = read(json_document(body->data, body->len));
        cache->reply_reader = read;
        cache->reply_serial = reply->serial;
        cache->reply_len = reply->body.len;
        message_free(inflated);
    }
    return cache->reply;
}

json_t *reply_select(struct call *call, const struct message *reply, struct selector selector)
{
    if (selector.source == SOURCE_REPLY)
        return value_at(
            reply_value(call, reply, call->tool->role == ROLE_WRITE ? exact_outline : exact_value),
            selector.name);
    if (selector.source != SOURCE_HEADER)
        return call_exact(call, selector);
    const char *value = message_header(reply, selector.name);
    json_decref(call->cache->reply_header);
    call->cache->reply_header = value ? field_string(value, strlen(value)) : NULL;
    return call->cache->reply_header;
}

/* What a GraphQL reply holds for the call's field. */
static json_t *graphql_result(struct call *call, json_t *body)
{
    const char *key = jget_text(graphql_field(call_graphql(call)), "key");
    return key ? json_object_get(json_object_get(body, "data"), key) : NULL;
}

static bool graphql_failed(struct call *call, json_t *body)
{
    json_t *result = graphql_result(call, body);
    return json_array_size(json_object_get(body, "errors")) && (!result || json_is_null(result));
}

bool reply_admits_failure(struct call *call, const struct message *reply)
{
    if (call->tool->graphql && graphql_failed(call, reply_value(call, reply, exact_value)))
        return true;
    const struct conditions *failed = &call->tool->failed_when;
    for (size_t i = 0; i < failed->count; i++)
        if (!value_among(reply_select(call, reply, failed->items[i].at), failed->items[i].equals))
            return false;
    return failed->count;
}

/* What an error says that comes in place of a result, or inside one. */
static enum answer error_answer(const struct call *call, const struct message *reply,
                                enum answer otherwise)
{
    for (size_t i = 0; i < call->tool->refusal_count; i++) {
        const char *words = call->tool->refusals[i];
        for (size_t at = 0, len = strlen(words); at + len <= reply->body.len; at++)
            if (strncasecmp(reply->body.data + at, words, len) == 0)
                return ANSWER_REFUSED;
    }
    return reply->facts.refusal_guessed ? ANSWER_REFUSED : otherwise;
}

enum answer call_answer(struct call *call, const struct message *reply)
{
    if (reply->facts.kind == REPLY_NEEDS_INPUT || reply->facts.kind == REPLY_UNSENT)
        return ANSWER_REFUSED;
    if (reply->facts.kind == REPLY_TOOL_ERROR)
        return error_answer(call, reply, ANSWER_FAILED);
    if (reply->facts.kind == REPLY_RPC_ERROR)
        return error_answer(call, reply, ANSWER_UNCLEAR);
    /* A contract's `not_executed` speaks of such a refusal as it does of HTTP's Bad Request. */
    int status = reply->facts.kind == REPLY_RPC_REFUSAL ? 400 : reply->status;
    if (status / 100 == 2 || status == 303)
        return reply_admits_failure(call, reply) ? error_answer(call, reply, ANSWER_FAILED)
                                                 : ANSWER_SUCCESS;
    if (tool_refuses_with(call->tool, status))
        return ANSWER_REFUSED;
    if (status == 409 && call->tool->promises.keys != FACT_ABSENT && call_key(call))
        return ANSWER_CONFLICT;
    return status / 100 == 4 ? ANSWER_FAILED : ANSWER_UNCLEAR;
}

struct message *call_refusal_new(struct call *call, enum refusal_kind kind, const char *message)
{
    static const int statuses[] = { [REFUSAL_CONFLICT] = 409,
                                    [REFUSAL_MISMATCH] = 422,
                                    [REFUSAL_REPEAT] = 422,
                                    [REFUSAL_NOT_FOUND] = 404 };
    const struct contract *contract =
        call->tool->contract ? call->tool->contract : call->cache->home;
    struct error_reply given = call->tool->mock.errors[kind];
    if (contract && !given.status && !given.reply)
        given = contract->errors[kind];
    struct message *reply = reply_new_error(given.status ? given.status : statuses[kind], message);
    json_t *body = template_fill(given.reply, &(struct scope){ .call = call, .message = message });
    if (body) {
        buffer_clear(&reply->body);
        exact_dump(&reply->body, body);
    }
    json_decref(body);
    return reply;
}

struct message *call_conflict_new(struct call *call)
{
    char *text = xformat("A request with the same value in %s is still being processed.",
                         call_key_place(call));
    struct message *reply = call_refusal_new(call, REFUSAL_CONFLICT, text);
    free(text);
    return reply;
}

/* Two attempts that get one id count as one effect, so an id that would be the same whatever
 * happened must never be taken for the effect's. The rest of this file weeds those out. */

/* Only a PUT makes the very thing that it addresses. */
static bool is_put(const struct call *call)
{
    return text_equal(call->request->method, "PUT");
}

static bool in_own_path(const struct call *call, const char *id)
{
    return !is_put(call) && !call_is_mcp(call) && path_has_segment(call->request->target, id);
}

static bool names_an_id(const char *name)
{
    size_t len = strlen(name);
    return text_equal(name, "id") || (len > 2 && text_equal(name + len - 2, "Id")) ||
           (len > 3 && text_equal(name + len - 3, "_id"));
}

/* Whether the reply's own id is one by which these fields address a resource, as account_id does
 * in a deposit. It is not if the reply repeats that field beside it, or has just created it. */
static bool addressed_by(json_t *fields, json_t *reply, bool created)
{
    json_t *id = json_object_get(reply, "id"), *value;
    const char *name;
    json_object_foreach (fields, name, value) {
        bool explained = text_equal(name, "id") ? created : json_object_get(reply, name) != NULL;
        if (names_an_id(name) && !explained && value_matches(value, id))
            return true;
    }
    return false;
}

static char *top_id(struct call *call, json_t *body, bool created)
{
    char *id = value_text(json_object_get(body, "id"));
    if (is_put(call) || !(in_own_path(call, id) ||
                          addressed_by(call_top_fields(call, SOURCE_BODY), body, created) ||
                          addressed_by(call_exact_part(call, SOURCE_QUERY), body, created)))
        return id;
    free(id);
    return NULL;
}

/* Whether a member of the reply tells who made the call, rather than what it made. */
static bool names_the_caller(const struct call *call, const char *name)
{
    static const char *const callers[] = { "user",   "owner",   "author",       "creator",
                                           "sender", "account", "organization", NULL };
    return word_index(callers, name) >= 0 && !strstr(call->request->target, name);
}

/* Kubernetes calls it metadata.uid. */
static json_t *id_of_member(const char *name, const json_t *member)
{
    json_t *id = json_object_get(member, "id");
    return !id && text_equal(name, "metadata") ? json_object_get(member, "uid") : id;
}

static char *nested_id(struct call *call, json_t *body)
{
    /* Each candidate costs a walk of the request, and so many leave no doubt that it is unclear. */
    enum { CANDIDATE_CAP = 16 };
    size_t candidates = 0, fresh = 0;
    const char *name, *chosen = NULL;
    json_t *member;
    json_object_foreach (body, name, member) {
        json_t *opened = exact_open(member, exact_outline);
        if (opened)
            json_object_set_new_nocheck(body, name, opened);
        json_t *id = id_of_member(name, opened ? opened : member);
        if (!value_is_name(id))
            continue;
        if (++candidates > CANDIDATE_CAP)
            return NULL;
        bool is_fresh = !call_mentions(call, id);
        fresh += is_fresh;
        if (is_fresh || !chosen)
            chosen = name;
    }
    bool is_clear = fresh == 1 || (candidates == 1 && is_put(call));
    if (!is_clear || !chosen || names_the_caller(call, chosen))
        return NULL;
    return value_text(id_of_member(chosen, json_object_get(body, chosen)));
}

static char *location_id(const struct call *call, const struct message *reply)
{
    const char *location = message_header(reply, "Location");
    if (!location)
        return NULL;
    char *last = path_last_segment(location);
    /* Short of a 201, it may be a page that every write is sent to, such as /thanks. */
    bool names_effect = *last && !in_own_path(call, last) &&
                        (reply->status == 201 || segment_is_id(last, strlen(last)));
    free(last);
    return names_effect ? xstrdup(location) : NULL;
}

char *call_effect_id(struct call *call, const struct message *reply)
{
    if (call->tool->effect_id.name) {
        json_t *id = reply_select(call, reply, call->tool->effect_id);
        return value_is_name(id) ? value_text(id) : NULL;
    }
    json_t *body = reply_value(call, reply, call->tool->graphql ? exact_value : exact_outline);
    if (call->tool->graphql)
        body = graphql_result(call, body);
    if (value_is_name(json_object_get(body, "id")))
        return top_id(call, body, reply->status == 201);
    char *id = nested_id(call, body);
    return id ? id : location_id(call, reply);
}
