#include "contracts/query_guess.h"

#include "contracts/call_internal.h"
#include "contracts/read_guess.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>

/* Deep enough for {"data": {"hits": {"hits": []}}}. */
enum { RESULTS_DEPTH = 3 };

static bool asks_for_token(struct call *call)
{
    return strstr(call_path(call), "token") && jget_text(call_outline(call), "grant_type") != NULL;
}

/* A query language can write too, and its reply then looks like any other. */
static bool has_writing_statement(struct call *call)
{
    static const char *const fields[] = { "sql", "query", "statement", "cypher", "command", NULL };
    json_t *body = call_outline(call);
    if (!body)
        return statement_writes(buffer_text(&call_inflated(call)->body));
    for (const char *const *field = fields; *field; field++)
        if (jget_text(body, *field) && statement_writes(jget_text(body, *field)))
            return true;
    return false;
}

static bool holds_results(json_t *value, int depth)
{
    static const char *const counts[] = { "count", "total", "found", "exists", NULL };
    if (json_is_array(value) || exact_is_closed(value))
        return true;
    const char *name;
    json_t *member;
    json_object_foreach (depth ? value : NULL, name, member)
        if (word_index(counts, name) >= 0 || holds_results(member, depth - 1))
            return true;
    return false;
}

/* As a saved search or a search job has. The id of the request itself names nothing that lasts. */
static bool names_something_made(struct call *call, json_t *body)
{
    const char *name;
    json_t *value;
    json_object_foreach (body, name, value)
        if (name_says_id(name) && !name_says_request(name) && !call_mentions(call, value))
            return true;
    return false;
}

bool call_only_asked(struct call *call, const struct message *reply)
{
    if (call->tool->declared || call->tool->contract || call->tool->graphql)
        return false;
    if (asks_for_token(call) || (call->tool->action && action_says_read(call->tool->action)))
        return true;
    if (reply->status != 200 || message_header(reply, "Location") ||
        !(call_is_mcp(call) || text_equal(call->request->method, "POST")) ||
        !name_says_search(call->tool->route) || has_writing_statement(call))
        return false;
    json_t *body = reply_value(call, reply, exact_outline);
    bool found_nothing = json_is_object(body) && !json_object_size(body);
    return (found_nothing || holds_results(body, RESULTS_DEPTH)) &&
           !names_something_made(call, body);
}
