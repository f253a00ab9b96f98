/* Services, unlisted writes, model APIs and GraphQL. */
#include "contracts/graphql.h"
#include "contracts/lookup.h"
#include "tests/unit/sample.h"

static const char *const files[] = {
    "contract: 1\nname: one\nhosts: [one.test, one.eu.test]\ntools:\n"
    "  one_pay: {http: POST /pay, effect_id: header.X-Id, failed_when: {header.X-Ok: 'no'}}\n"
    "  one_list: {http: GET /pay, looks_up: one_pay}\n"
    "  one_other: {http: POST /v1/**, key: {at: header.K}}\n"
    "  one_whole: {http: POST /undo, when: {body.amount: null}}\n",
    "contract: 1\nname: two\nhosts: [two.test]\ntools:\n"
    "  two_pay: {http: POST /pay}\n"
    "  two_add: {graphql: add, key: {at: body.variables.key}}\n"
    "  two_find: {graphql: find, looks_up: two_add}\n",
    "contract: 1\ntools:\n"
    "  any_note: {http: POST /notes, key: {at: header.K}}\n"
    "  any_list: {http: GET /notes, looks_up: any_note}\n",
};

static struct contracts *contracts_loaded_new(void)
{
    struct contracts *contracts = contracts_new();
    struct error err;
    for (size_t i = 0; i < COUNT(files); i++)
        if (!contracts_parse(contracts, "c.yaml", files[i], strlen(files[i]), &err))
            fail_msg("%s", err.message);
    return contracts;
}

/* The service may be NULL. */
static struct call *call_to(struct contracts *contracts, const char *service, const char *sample)
{
    struct message *request = sample_message_new(sample);
    if (service)
        request->facts.service = message_keep_text(request, service);
    return call_new(contracts, request);
}

static void call_drop(struct call *call)
{
    struct message *request = (struct message *)call->request;
    call_free(call);
    message_free(request);
}

#define GRAPHQL(document) "POST /graphql||{'query':'" document "'}"
#define TWO_OPERATIONS "POST /graphql||{'query':'query Q { a } mutation M { b }'"
#define CHAT "||{'model':'m','messages':[]}"

static const struct naming {
    const char *name, *service, *request, *tool;
} namings[] = {
    { "the first loaded wins", NULL, "POST /pay", "one_pay" },
    { "a host chooses", "TWO.test:8443", "POST /pay", "two_pay" },
    { "so does an upstream's name", "two", "POST /pay", "two_pay" },
    { "a second host", "one.eu.test", "POST /pay", "one_pay" },
    { "a star is only one label", "one.a.b.test", "POST /pay", "POST one.a.b.test/pay" },
    { "a longer host is another", "one.test.x", "POST /pay/7", "POST one.test.x/pay/{id}" },
    { "no hosts means any", "x.test", "POST /notes", "any_note" },
    { "an MCP tool", "x.test", "tools/call add", "x.test/add" },
    { "an unlisted write keeps its name", NULL, "POST /v1/a/7", "POST /v1/a/{id}" },
    { "null is absent", NULL, "POST /undo||{}", "one_whole" },
    { "null is no value", NULL, "POST /undo||{'amount':1}", "POST /undo" },
    { "nothing is absent from a body that cannot be read", NULL, "POST /undo||{", "POST /undo" },

    { "OpenAI chat", NULL, "POST /api/v1/chat/completions" CHAT, "read" },
    { "OpenAI responses", NULL, "POST /v1/responses||{'model':'m','input':''}", "read" },
    { "Azure", NULL, "POST /openai/deployments/d/embeddings?v=1||{'input':''}", "read" },
    { "Anthropic", NULL, "POST /v1/messages?beta=true|anthropic-version: 1" CHAT, "read" },
    { "Gemini", NULL, "POST /v1beta/models/g-2.5:generateContent||{'contents':[]}", "read" },
    { "Bedrock", NULL, "POST /model/us.maker.m-v1%3A0/invoke||{}", "read" },
    { "Bedrock converse", NULL, "POST /model/m/converse||{'messages':[]}", "read" },
    { "Ollama", NULL, "POST /api/chat" CHAT, "read" },
    { "a stored prompt", NULL, "POST /v1/responses||{'prompt':{'id':'p'}}", "read" },
    { "a response continued", NULL, "POST /v1/responses||{'previous_response_id':'r'}", "read" },
    { "a response cancelled", NULL, "POST /v1/responses/resp_1/cancel", "read" },
    { "Vertex", NULL, "POST /v1/publishers/google/models/m:predict||{'instances':[]}", "read" },
    { "Vercel's gateway", NULL, "POST /v3/ai/language-model||{'prompt':[]}", "read" },
    { "OTLP", NULL, "POST /v1/traces|Content-Type: application/x-protobuf||x", "read" },
    { "OpenAI's traces", NULL, "POST /v1/traces/ingest", "read" },
    { "Langfuse", NULL, "POST /api/public/ingestion", "read" },
    { "LangSmith", "eu.api.smith.langchain.com", "PATCH /runs/7", "read" },
    { "PostHog", NULL, "POST /capture/||{'event':'e','distinct_id':'d'}", "read" },
    { "a payment's capture", NULL, "POST /capture||{'amount':5}", "POST /capture" },
    { "an application's runs", NULL, "POST /runs/batch||[]", "POST /runs/batch" },
    { "an application's logs", NULL, "POST /v1/logs||{'line':''}", "POST /v1/logs" },
    { "messages with no version", NULL, "POST /v1/messages" CHAT, "POST /v1/messages" },
    { "a batch of messages", NULL, "POST /v1/messages/batches|anthropic-version: 1" CHAT,
      "POST /v1/messages/batches" },
    { "a survey's responses", NULL, "POST /survey/responses||{'model':'m','input':''}",
      "POST /survey/responses" },
    { "responses with no model", NULL, "POST /v1/responses||{'input':''}", "POST /v1/responses" },
    { "an application's chat", NULL, "POST /api/chat||{'model':'m','messages':[],'room':1}",
      "POST /api/chat" },
    { "an application's model", NULL, "POST /model/7/invoke||{}", "POST /model/{id}/invoke" },
    { "a stored completion", NULL, "DELETE /chat/completions" CHAT, "DELETE /chat/completions" },

    { "a query", "x", GRAPHQL("query Q($a: [Int!] = [1]) @live { a }"), "read" },
    { "a bare query", "x", GRAPHQL("{ mutation(a: \\'} mutation {\\') }"), "read" },
    { "a mutation, not its alias", "x", GRAPHQL("mutation { __typename a: b }"), "x/b" },
    { "after a comment", "x", GRAPHQL("# query\\nmutation { b }"), "x/b" },
    { "after a fragment", "x", GRAPHQL("fragment F on M { b } mutation { ...F }"), "x/b" },
    { "after a block string", "x",
      GRAPHQL("mutation { b(t: \\'\\'\\'\\\\\\'\\'\\' \\' ) }\\'\\'\\') }"), "x/b" },
    { "the named query", "x", TWO_OPERATIONS ",'operationName':'Q'}", "read" },
    { "the named mutation", "x", TWO_OPERATIONS ",'operationName':'M'}", "x/b" },
    { "neither named", "x", TWO_OPERATIONS "}", "POST x/graphql" },
    { "a broken query", "x", GRAPHQL("{ a "), "POST x/graphql" },
    { "a cycle", "x", GRAPHQL("{ ...F } fragment F on Q { ...F ...F }"), "POST x/graphql" },
    { "a persisted query", "x", "POST /graphql||{'extensions':{}}", "POST x/graphql" },
    { "a batch of queries", "x", "POST /graphql||[{'query':'{a}'},{'query':'{b}'}]", "read" },
    { "a batch with a mutation", "x", "POST /graphql||[{'query':'{a}'},{'query':'mutation{b}'}]",
      "POST x/graphql" },
    { "a query that is saved", "x", "POST /graphql/saved||{'query':'{a}'}",
      "POST x/graphql/saved" },
    { "a query with a title", "x", "POST /graphql||{'query':'{a}','title':''}", "POST x/graphql" },
    { "a declared mutation", "two", "POST /api||{'query':'mutation { add }'}", "two_add" },
    { "it is not alone", "two", GRAPHQL("mutation { add again: add }"), "two/add" },
    { "a declared query", "two", GRAPHQL("{ find }"), "two_find" },
    { "a mutation with a query's name", "two", GRAPHQL("mutation { find }"), "two/find" },
};

static void is_named(void **state)
{
    const struct naming *row = *state;
    struct contracts *contracts = contracts_loaded_new();
    struct call *call = call_to(contracts, row->service, row->request);
    assert_string_equal(call->tool->name, row->tool);
    call_drop(call);
    contracts_free(contracts);
}

static const struct pair {
    const char *name, *written_at, *write, *asked_at, *lookup;
    bool concerns;
} pairs[] = {
    { "a default lookup", "a", "POST /items", "a", "GET /items", true },
    { "of another service", "a", "POST /items", "b", "GET /items", false },
    { "two hosts of a contract", "one.test", "POST /pay", "one.eu.test", "GET /pay", true },
    { "two services of a contract with no hosts", "a", "POST /notes", "b", "GET /notes", false },
    { "GraphQL arguments", "two", GRAPHQL("mutation { add(input: {n: 1}) }"), "two",
      GRAPHQL("{ find(n: 1) }"), true },
    { "other arguments", "two", GRAPHQL("mutation { add(input: {n: 1}) }"), "two",
      GRAPHQL("{ find(n: 2) }"), false },
};

static void concerns(void **state)
{
    const struct pair *row = *state;
    struct contracts *contracts = contracts_loaded_new();
    struct call *write = call_to(contracts, row->written_at, row->write);
    struct call *lookup = call_to(contracts, row->asked_at, row->lookup);
    assert_int_equal(lookup_matches(lookup, write), row->concerns);
    call_drop(write);
    call_drop(lookup);
    contracts_free(contracts);
}

static const struct answer_case {
    const char *name, *request, *reply;
    enum answer answer;
    const char *id;
} answers[] = {
    { "an id in a header", "POST /pay|X-Id: mine", "200|X-Id: 7", ANSWER_SUCCESS, "7" },
    { "a failure in a header", "POST /pay", "200|X-Ok: no", ANSWER_FAILED, NULL },
    { "the request's header is not the reply's", "POST /pay|X-Ok: no", "200", ANSWER_SUCCESS,
      NULL },
    { "GraphQL errors", GRAPHQL("mutation { b }"), "200||{'data':{'b':null},'errors':[{}]}",
      ANSWER_FAILED, NULL },
    { "errors beside a result", GRAPHQL("mutation { a: b }"),
      "200||{'data':{'a':{'note':{'id':7}}},'errors':[{}]}", ANSWER_SUCCESS, "7" },
};

static void is_answered(void **state)
{
    const struct answer_case *row = *state;
    struct contracts *contracts = contracts_loaded_new();
    struct call *call = call_to(contracts, NULL, row->request);
    struct message *reply = sample_message_new(row->reply);
    char *id = call_effect_id(call, reply);
    assert_int_equal(call_answer(call, reply), row->answer);
    assert_string_equal(id ? id : "", row->id ? row->id : "");
    free(id);
    message_free(reply);
    call_drop(call);
    contracts_free(contracts);
}

static void services_share_no_keys_and_no_promises(void **state)
{
    (void)state;
    struct contracts *contracts = contracts_loaded_new();
    struct call *calls[] = { call_to(contracts, "a", "POST /notes|K: k"),
                             call_to(contracts, "b", "POST /notes|K: k"),
                             call_to(contracts, "one", "POST /v1/a"),
                             call_to(contracts, "one", "POST /v10/a"),
                             call_to(contracts, "two", "POST /v1/a") };
    assert_false(digest_equal(call_key_digest(calls[0]), call_key_digest(calls[1])));
    assert_int_equal(calls[2]->tool->promises.keys, FACT_DECLARED);
    assert_int_equal(calls[3]->tool->promises.keys, FACT_GUESSED);
    assert_int_equal(calls[4]->tool->promises.keys, FACT_GUESSED);
    for (size_t i = 0; i < COUNT(calls); i++)
        call_drop(calls[i]);
    contracts_free(contracts);
}

static void a_shared_host_cannot_share_a_route(void **state)
{
    (void)state;
    static const char text[] = "contract: 1\nhosts: [One.EU.test.]\ntools: {a: {http: POST /pay}}";
    struct contracts *contracts = contracts_loaded_new();
    struct error err;
    assert_false(contracts_parse(contracts, "c.yaml", text, strlen(text), &err));
    assert_non_null(strstr(err.message, "same calls as one_pay"));
    contracts_free(contracts);
}

static bool parses(const char *document, size_t len)
{
    json_t *body = json_pack("{ss#}", "query", document, (int)len);
    json_t *operation = graphql_operation(body);
    bool parsed = operation;
    json_decref(operation);
    json_decref(body);
    return parsed;
}

static void a_document_that_is_cut_or_too_deep_is_no_operation(void **state)
{
    (void)state;
    static const char whole[] =
        "query Q($a: [Int!]! = [1]) { a(b: {c: [\"\\\"\", \"\"\"d\"\"\", -1e3, $a]}) "
        "@e(f: G) { ... on H { i } } }";
    for (size_t len = 0; len < sizeof(whole); len++)
        assert_int_equal(parses(whole, len), len == strlen(whole));
    static const char *const steps[] = { "{a", "[", "{a:" };
    for (size_t i = 0; i < COUNT(steps); i++) {
        struct buffer deep = { 0 };
        buffer_add_text(&deep, i ? "{a(b:" : "");
        for (int depth = 0; depth < 100000; depth++)
            buffer_add_text(&deep, steps[i]);
        assert_false(parses(deep.data, deep.len));
        buffer_release(&deep);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(services_share_no_keys_and_no_promises),
        cmocka_unit_test(a_shared_host_cannot_share_a_route),
        cmocka_unit_test(a_document_that_is_cut_or_too_deep_is_no_operation),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, namings, is_named);
    RUN_ROWS(failed, pairs, concerns);
    RUN_ROWS(failed, answers, is_answered);
    return failed != 0;
}
