#include "contracts/lookup.h"
#include "tests/unit/contracts/messages.h"

#include <zlib.h>

static const char tools[] =
    "  issue: {http: 'POST /r/{repo}/issues', effect_id: reply.number}\n"
    "  list:\n"
    "    {http: 'GET /r/{repo}/issues', looks_up: issue, evidence: fresh, list: reply.page.items}\n"
    "  fetch: {http: 'GET /issue/{number}', looks_up: issue, evidence: fresh}\n"
    "  status:\n"
    "    http: GET /ops/{key}\n"
    "    looks_up: issue\n"
    "    by: {path.key: header.Idempotency-Key}\n"
    "    evidence: authoritative\n"
    "    state: reply.op.state\n"
    "    answers: {committed: [done, paid], in_flight: pending, not_executed: absent}\n"
    "    mock: {reply: {kind: op}}\n";

static const char issue[] = "POST /r/a/issues\nIdempotency-Key: \"k\"\n\n{\"title\":\"Fix "
                            "race\",\"n\":2,\"labels\":[\"bug\"]}";
static const char plain[] = "POST /x\n\n{\"title\":\"Fix race\"}";

static const struct concern_case {
    const char *name, *write, *lookup;
    bool concerns;
} concern_cases[] = {
    { "under the path", plain, "GET /x/7", true },
    { "under another resource", "POST /x/1/y", "GET /x/2/y", false },
    { "a plain read", plain, "GET /y", false },
    { "a search term in a weak lookup", plain, "GET /x?title=fix&page=1", true },
    { "another title", plain, "GET /x?title=Other", false },
    { "another title in a group", plain, "GET /x?filter[title]=Other", false },
    { "a fresh lookup takes no substring", issue, "GET /r/a/issues?title=Fix", false },
    { "filters that all match", issue, "GET /r/a/issues?title=Fix+race&n=2&labels=bug", true },
    { "a label that it lacks", issue, "GET /r/a/issues?labels=bug&labels=ui", false },
    { "another parameter", issue, "GET /r/b/issues", false },
    { "another tool", plain, "GET /r/a/issues", false },
    { "its key, less the quotes", issue, "GET /ops/k", true },
    { "another key", issue, "GET /ops/l", false },
    { "no key", "POST /r/a/issues", "GET /ops/k", false },
    { "MCP", "tools/call add\n\n{\"t\":1}", "tools/call ls\n(hint): read\n\n{\"t\":1}", true },
    { "another MCP argument", "tools/call add\n\n{\"t\":1}",
      "tools/call ls\n(hint): read\n\n{\"t\":2}", false },
};

static void check_concern(void **state)
{
    const struct concern_case *row = *state;
    struct contracts *contracts = contracts_from(tools);
    struct call *write = call_from(contracts, row->write);
    struct call *lookup = call_from(contracts, row->lookup);
    assert_int_equal(lookup_matches(lookup, write), row->concerns);
    call_free_all(write);
    call_free_all(lookup);
    contracts_free(contracts);
}

/* The write ran. `hidden` is the body of the stale reply, "404", or NULL when none can be made. */
static const struct sight_case {
    const char *name, *write, *id, *lookup, *reply;
    enum sight sight;
    const char *hidden;
} sight_cases[] = {
    { "in a list", plain, "7", "GET /x", "200\n\n[{\"id\":6},{\"id\":7}]", SIGHT_FOUND,
      "[{\"id\":6}]" },
    { "not in a list", plain, "7", "GET /x", "200\n\n[{\"id\":6,\"title\":\"Fix race\"}]",
      SIGHT_MISSING, NULL },
    { "deep, with a count", plain, "7", "GET /x",
      "200\n\n{\"a\":{\"total\":1,\"b\":[{\"id\":\"7\"}]}}", SIGHT_FOUND,
      "{\"a\":{\"total\":0,\"b\":[]}}" },
    { "other items keep their numbers", plain, "7", "GET /x",
      "200\n\n[{\"id\":7},[19.99,0.30000000000000004,18446744073709551617,1e400,\"\\u00001.5\"]]",
      SIGHT_FOUND, "[[19.99,0.30000000000000004,18446744073709551617,1e400,\"\\u00001.5\"]]" },
    { "a wrapped item", plain, "7", "GET /x", "200\n\n{\"edges\":[{\"node\":{\"id\":7}}]}",
      SIGHT_FOUND, "{\"edges\":[]}" },
    { "a list of ids", plain, "7", "GET /x", "200\n\n[6,7]", SIGHT_FOUND, "[6]" },
    { "page numbers are no ids", plain, "1", "GET /x", "200\n\n{\"pages\":[1],\"items\":[]}",
      SIGHT_MISSING, NULL },
    { "a label with the same id", plain, "7", "GET /x",
      "200\n\n[{\"id\":6,\"labels\":[{\"id\":7}]}]", SIGHT_MISSING, NULL },
    { "inside its parent", plain, "7", "GET /x",
      "200\n\n{\"id\":1,\"c\":[{\"id\":7,\"title\":\"Fix race\"}]}", SIGHT_FOUND,
      "{\"id\":1,\"c\":[]}" },
    { "the whole reply", plain, "7", "GET /x/7", "200\n\n{\"id\":7}", SIGHT_FOUND, "404" },
    { "the whole reply, wrapped", plain, "7", "GET /x/7", "200\n\n{\"item\":{\"id\":7}}",
      SIGHT_FOUND, "404" },
    { "another thing", plain, "7", "GET /x/6", "200\n\n{\"id\":6,\"user\":{\"id\":7},\"tags\":[]}",
      SIGHT_NOTHING, NULL },
    { "404", plain, "7", "GET /x/7", "404", SIGHT_MISSING, NULL },
    { "an error", plain, "7", "GET /x", "500\n\n[]", SIGHT_NOTHING, NULL },
    { "errors inside a 200", plain, "7", "GET /x", "200\n\n{\"errors\":[\"busy\"]}", SIGHT_NOTHING,
      NULL },
    { "not JSON", plain, "7", "GET /x", "200\n\n<html>", SIGHT_NOTHING, NULL },
    { "a Location in a list", plain, "http://h.test/x/7", "GET /x", "200\n\n[{\"id\":7}]",
      SIGHT_FOUND, "[]" },
    { "a Location fetched", plain, "http://h.test/x/7", "GET /x/7", "200\n\n<html>", SIGHT_FOUND,
      "404" },
    { "no id, by its fields", plain, NULL, "GET /x", "200\n\n[{\"id\":1,\"title\":\"Fix race\"}]",
      SIGHT_FOUND, NULL },
    { "no id, other fields", plain, NULL, "GET /x", "200\n\n[{\"title\":\"Other\"}]", SIGHT_MISSING,
      NULL },
    { "no id and no fields", "POST /x", NULL, "GET /x", "200\n\n[{\"id\":1}]", SIGHT_NOTHING,
      NULL },
    { "gone after a DELETE", "DELETE /x/7", NULL, "GET /x/7", "404", SIGHT_NOTHING, NULL },
    { "a declared list and id", issue, "7", "GET /r/a/issues",
      "200\n\n{\"page\":{\"items\":[{\"id\":7},{\"number\":7}],\"count\":2}}", SIGHT_FOUND,
      "{\"page\":{\"items\":[{\"id\":7}],\"count\":1}}" },
    { "a declared list that is absent", issue, "7", "GET /r/a/issues", "200\n\n{\"items\":[]}",
      SIGHT_NOTHING, NULL },
    { "a fresh 404 for its id", issue, "7", "GET /issue/7", "404", SIGHT_MISSING, NULL },
    { "a fresh 404 for a guess", issue, "7", "GET /issue/99", "404", SIGHT_NOTHING, NULL },
    { "committed", issue, "7", "GET /ops/k", "200\n\n{\"op\":{\"state\":\"paid\"},\"number\":7}",
      SIGHT_FOUND, "{\"op\":{\"state\":\"absent\"}}" },
    { "in flight", issue, NULL, "GET /ops/k", "200\n\n{\"op\":{\"state\":\"pending\"}}",
      SIGHT_IN_FLIGHT, NULL },
    { "not executed", issue, NULL, "GET /ops/k", "200\n\n{\"op\":{\"state\":\"absent\"}}",
      SIGHT_MISSING, NULL },
    { "an unlisted state", issue, NULL, "GET /ops/k", "200\n\n{\"op\":{\"state\":\"odd\"}}",
      SIGHT_NOTHING, NULL },
    { "an unknown key", issue, NULL, "GET /ops/k", "404", SIGHT_MISSING, NULL },
};

static void check_hidden(const struct sight_case *row, struct call *lookup,
                         const struct message *reply, struct call *write)
{
    struct message *hidden = message_copy(reply);
    if (!lookup_hide(lookup, &hidden, &(struct hidden_write){ write, row->id }, 1)) {
        assert_null(row->hidden);
        message_free(hidden);
        return;
    }
    assert_text(hidden->status == 404 ? "404" : buffer_text(&hidden->body), row->hidden);
    assert_null(message_header(hidden, "ETag"));
    assert_null(message_header(hidden, "Content-Encoding"));
    assert_int_not_equal(lookup_sight(lookup, hidden, write, true, row->id), SIGHT_FOUND);
    message_free(hidden);
}

static void deflate_body(struct message *reply)
{
    Bytef packed[512];
    uLongf len = sizeof(packed);
    assert_int_equal(
        compress(packed, &len, (const Bytef *)buffer_text(&reply->body), reply->body.len), Z_OK);
    message_set_body(reply, packed, len);
    message_set_header(reply, "Content-Encoding", "deflate");
}

static void check_sight(void **state)
{
    const struct sight_case *row = *state;
    struct contracts *contracts = contracts_from(tools);
    struct call *write = call_from(contracts, row->write);
    struct call *lookup = call_from(contracts, row->lookup);
    struct message *reply = message_from(row->reply);
    message_set_header(reply, "ETag", "\"1\"");
    for (int deflated = 0; deflated <= 1; deflated++) {
        if (deflated)
            deflate_body(reply);
        assert_int_equal(lookup_sight(lookup, reply, write, true, row->id), row->sight);
        if (row->sight == SIGHT_FOUND)
            check_hidden(row, lookup, reply, write);
    }
    message_free(reply);
    call_free_all(write);
    call_free_all(lookup);
    contracts_free(contracts);
}

static void several_effects_are_hidden_at_once(void **state)
{
    (void)state;
    struct contracts *contracts = contracts_new();
    struct call *write = call_from(contracts, plain), *lookup = call_from(contracts, "GET /x");
    struct message *reply = message_from("200\n\n{\"total\":5,\"data\":[{\"id\":1},{\"id\":\"2\"},"
                                         "{\"x\":{\"id\":3.0}},{\"id\":\"A\"},{\"id\":\"a\"}]}");
    const struct hidden_write writes[] = {
        { write, "3" }, { write, "1" }, { write, "1" }, { write, "a" }, { write, "9" }
    };
    assert_true(lookup_hide(lookup, &reply, writes, COUNT(writes)));
    assert_text(reply->body.data, "{\"total\":2,\"data\":[{\"id\":\"2\"},{\"id\":\"A\"}]}");
    message_free(reply);
    call_free_all(write);
    call_free_all(lookup);
    contracts_free(contracts);
}

static void a_write_that_never_ran_is_not_found_by_its_fields(void **state)
{
    (void)state;
    struct contracts *contracts = contracts_new();
    struct call *write = call_from(contracts, plain), *lookup = call_from(contracts, "GET /x");
    struct message *reply = message_from("200\n\n[{\"title\":\"Fix race\"}]");
    assert_int_equal(lookup_sight(lookup, reply, write, false, NULL), SIGHT_MISSING);
    message_free(reply);
    call_free_all(write);
    call_free_all(lookup);
    contracts_free(contracts);
}

static void in_flight_is_said_in_the_tools_own_words(void **state)
{
    (void)state;
    struct contracts *contracts = contracts_from(tools);
    struct call *status = call_from(contracts, "GET /ops/k");
    struct call *fetch = call_from(contracts, "GET /issue/7"), *write = call_from(contracts, plain);
    struct message *reply = allocated(lookup_in_flight_new(status));
    struct message *conflict = call_conflict_new(write);
    assert_int_equal(reply->status, 200);
    assert_string_equal(reply->body.data, "{\"kind\":\"op\",\"op\":{\"state\":\"pending\"}}");
    assert_null(lookup_in_flight_new(fetch));
    assert_int_equal(conflict->status, 409);
    assert_true(text_starts(conflict->body.data, "{\"error\":{\"message\":"));
    message_free(reply);
    message_free(conflict);
    call_free_all(status);
    call_free_all(fetch);
    call_free_all(write);
    contracts_free(contracts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(several_effects_are_hidden_at_once),
        cmocka_unit_test(a_write_that_never_ran_is_not_found_by_its_fields),
        cmocka_unit_test(in_flight_is_said_in_the_tools_own_words),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, concern_cases, check_concern);
    RUN_ROWS(failed, sight_cases, check_sight);
    return failed;
}
