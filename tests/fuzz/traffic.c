#include "tests/fuzz/traffic.h"

#include "contracts/batch.h"
#include "contracts/exact.h"
#include "contracts/lookup.h"
#include "contracts/query_guess.h"
#include "fixtures/mcp_tools.h"
#include "store/secrets.h"
#include "support/json_stream.h"

#include <stdlib.h>

enum { CALLS_CAP = 12 };

struct traffic {
    struct contracts *contracts;
    struct mock *mock;
    struct secrets *secrets;
    struct turn {
        struct message *request;
        struct call *call;
        char *effect_id;
    } turns[CALLS_CAP];
    size_t count;
};

static void read_lookup(struct call *lookup, const struct message *reply, const struct turn *write)
{
    if (write->call->tool->role != ROLE_WRITE || !lookup_matches(lookup, write->call) ||
        lookup_sight(lookup, reply, write->call, true, write->effect_id) != SIGHT_FOUND)
        return;
    struct message *stale = message_copy(reply);
    lookup_hide(lookup, &stale, &(struct hidden_write){ write->call, write->effect_id }, 1);
    message_free(stale);
    message_free(lookup_in_flight_new(lookup));
}

static void read_items(struct call *write, const struct message *reply)
{
    const struct write_items *items = call_items(write);
    struct item_results results = item_results_of(items, reply);
    assert(results.count == items->count);
    item_results_release(&results);
    if (items->count > 1 && batch_can_fail_in_part(items)) {
        message_free(batch_request_without(items, items->count - 1));
        message_free(batch_reply_with_failure(items, reply, items->count - 1));
    }
}

static void take_reply(struct traffic *traffic, struct message *reply)
{
    struct turn *last = traffic->count ? &traffic->turns[traffic->count - 1] : NULL;
    if (last)
        message_free(secrets_mask_message(traffic->secrets, last->call->tool, reply));
    if (last && last->call->tool->role == ROLE_WRITE) {
        assert(call_answer(last->call, reply) != ANSWER_CUT);
        assert(!call_only_asked(last->call, reply) || !last->call->tool->declared);
        read_items(last->call, reply);
        free(last->effect_id);
        last->effect_id = call_effect_id(last->call, reply);
    } else if (last && last->call->tool->role == ROLE_LOOKUP) {
        for (const struct turn *earlier = traffic->turns; earlier < last; earlier++)
            read_lookup(last->call, reply, earlier);
    }
    message_free(reply);
}

/* A retry has the fingerprints of the first attempt, whatever the mock has done with that one. */
static void check_retry(struct call *first)
{
    struct call *retry = call_new_as(first->tool, first->request);
    assert(digest_equal(call_key_digest(retry), call_key_digest(first)));
    assert(digest_equal(call_identity(retry), call_identity(first)));
    assert(digest_equal(call_payload(retry), call_payload(first)));
    assert(*call_key_place(retry));
    message_free(call_conflict_new(retry));
    call_free(retry);
}

/* `rpc` is the MCP message that it came as, or NULL. */
static void take_request(struct traffic *traffic, struct message *request, const json_t *rpc)
{
    if (traffic->count == CALLS_CAP) {
        message_free(request);
        return;
    }
    struct call *call = call_new(traffic->contracts, request);
    uint64_t effect;
    traffic->turns[traffic->count++] = (struct turn){ request, call, NULL };
    message_free(secrets_mask_message(traffic->secrets, call->tool, request));
    struct message *reply =
        mock_call(traffic->mock, call, (int64_t)traffic->count * SECOND, &effect);
    assert(!effect || call->tool->role == ROLE_WRITE);
    if (call->tool->role == ROLE_WRITE) {
        mock_notice(traffic->mock, call);
        check_retry(call);
    }
    if (rpc) {
        json_t *response = mcp_response_new(rpc, reply, NULL);
        assert(mcp_is_response(response) && mcp_same_id(response, rpc));
        message_free(reply);
        reply = mcp_reply_new(response);
        json_decref(response);
    }
    take_reply(traffic, reply);
}

static void take_rpc(struct traffic *traffic, const json_t *rpc)
{
    if (mcp_is_call(rpc)) {
        take_request(traffic, mcp_tools_request_new(traffic->contracts, rpc), rpc);
        json_decref(mcp_listing_new(rpc, NULL));
    } else if (mcp_is_response(rpc)) {
        json_t *hints = json_object();
        mcp_read_listing(rpc, hints);
        json_decref(hints);
        take_reply(traffic, mcp_reply_new(rpc));
    } else if (mcp_knows_method(rpc)) {
        json_decref(mcp_tools_respond(traffic->contracts, rpc));
    }
}

/* JSON that is passed on is read as the JSON that came. */
static void check_json(const char *data, size_t len)
{
    json_t *value = exact_parse(data, len);
    if (!value)
        return;
    struct buffer text = { 0 };
    exact_dump(&text, value);
    json_t *again = exact_parse(text.data, text.len);
    assert(json_equal(value, again));
    /* What the reader of traces makes of it is JSON too. */
    struct json_stream *parser = json_stream_new_parser();
    const struct node *node = json_stream_parse(parser, text.data, text.len);
    struct buffer from_node = { 0 };
    if (node)
        node_dump(&from_node, node);
    assert(!node || json_document(from_node.data, from_node.len).kind);
    buffer_release(&from_node);
    json_stream_free(parser);
    json_decref(value);
    json_decref(again);
    buffer_release(&text);
}

static void take_message(struct traffic *traffic, struct bytes text)
{
    struct message *message = message_of(text);
    json_t *batch = mcp_parse(text.data, text.len);
    if (message)
        check_json(message->body.data, message->body.len);
    if (message && message->method)
        take_request(traffic, message, NULL);
    else if (message)
        take_reply(traffic, message);
    for (size_t i = 0; i < mcp_count(batch); i++)
        take_rpc(traffic, mcp_at(batch, i));
    json_decref(batch);
}

void traffic_play(struct contracts *contracts, const struct seed *seed, struct bytes rest)
{
    struct traffic traffic = { .contracts = contracts,
                               .mock = mock_new(),
                               .secrets = secrets_new() };
    mock_seed(traffic.mock, seed);
    while (rest.len)
        take_message(&traffic, take_part(&rest));
    for (size_t i = 0; i < traffic.count; i++) {
        call_free(traffic.turns[i].call);
        message_free(traffic.turns[i].request);
        free(traffic.turns[i].effect_id);
    }
    mock_free(traffic.mock);
    secrets_free(traffic.secrets);
}
