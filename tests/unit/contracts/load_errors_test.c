#include "tests/unit/check.h"

#include "contracts/contract.h"

#include <string.h>

/* Each puts the fields that it is given on line 5. */
#define TOOLS(text) \
    "contract: 1\ntools:\n  pay: {http: 'POST /pay/{shop}', key: {at: header.Key}}\n" text
#define TOOL(fields) TOOLS("  it:\n    " fields)
#define WRITE(fields) TOOLS("  it: {http: 'POST /a/{repo}',\n    " fields "}")
#define MCP(fields) TOOLS("  it: {mcp: send,\n    " fields "}")
#define LOOKUP(fields) TOOLS("  it: {http: 'GET /a/{key}', looks_up: pay,\n    " fields "}")
#define PAIR(first, second) TOOLS("  one: {" first "}\n  two: {" second "}")

struct refusal {
    const char *name, *yaml;
    int line;
    const char *says;
};

static const struct refusal refusals[] = {
    { "no version", "tools: {}", 1, "\"contract: 1\"" },
    { "no mapping", "- contract", 1, "\"contract: 1\"" },
    { "a later version, before its fields", "novel: 1\ncontract: 2", 2, "format 1, not \"2\"" },
    { "no tools", "contract: 1", 1, "needs tools" },
    { "empty tools", "contract: 1\ntools: {}", 2, "1 to 2000 tools" },
    { "tools as a list", "contract: 1\ntools: [a]", 2, "must be a mapping" },
    { "a top field", TOOLS("host: a"), 4, "did you mean \"hosts\"" },
    { "a URL as a host", TOOLS("hosts: ['https://a.test']"), 4, "not a host name" },
    { "a wildcard for a top-level domain", TOOLS("hosts: ['*.test']"), 4, "wildcard" },
    { "a star for any host", TOOLS("hosts: ['*']"), 4, "wildcard" },
    { "a conflict that is no 409", TOOLS("errors: {conflict: {status: 400}}"), 4, "is 409" },
    { "an unknown error", TOOLS("errors: {conflcit: {}}"), 4, "did you mean \"conflict\"" },
    { "graphql beside http", WRITE("graphql: a"), 5, "both http and graphql" },
    { "a path as a GraphQL field", TOOL("graphql: a.b"), 5, "name of one field" },
    { "an unlisted read", TOOL("http: GET /a/**"), 5, "only a write's route" },
    { "{name+} before the end", TOOL("http: POST /{a+}/b"), 5, "whole last segment" },
    { "idempotent by no identity", TOOL("{http: POST /a, idempotent: identity}"), 5, "beside it" },
    { "** after a parameter", TOOL("http: POST /{a}/**"), 5, "both parameters and" },
    { "** with a condition", TOOL("{http: POST /**, when: {body.a: 1}}"), 5, "takes no when" },
    { "a lookup of **", PAIR("http: POST /**", "http: GET /a, looks_up: one"), 5, "for many" },
    { "a placeholder", WRITE("mock: {reply: [{a: '${bdoy.a}'}]}"), 5, "did you mean \"body\"" },
    { "an open placeholder", WRITE("mock: {reply: 'a${n'}"), 5, "lacks its }" },
    { "a placeholder's format", WRITE("mock: {reply: '${n:999}'}"), 5, "md5 or a width" },
    { "an id that never changes", WRITE("mock: {id: pay_1}"), 5, "needs ${n}" },
    { "a record for a lookup", LOOKUP("mock: {record: {}}"), 5, "mock.record is for writes" },
    { "a case with no condition", WRITE("mock: {cases: [{record: {}}]}"), 5, "needs when" },
    { "an unknown maker", WRITE("mock: {needs: {body.a: pya}}"), 5, "did you mean \"pay\"" },
    { "an input that is no schema", MCP("mock: {input: [a]}"), 5, "must be a mapping" },
    { "a tool's name", TOOLS("  a,b: {mcp: a}"), 4, "not a name" },
    { "a blank tool", TOOLS("  it:"), 4, "it has no value" },
    { "no address", TOOL("read: true"), 4, "needs \"http:" },
    { "two addresses", WRITE("mcp: a"), 5, "both http and mcp" },
    { "no method", TOOL("http: /a"), 5, "a method and a route" },
    { "a method", TOOL("http: PSOT /a"), 5, "did you mean \"POST\"" },
    { "a URL as a route", TOOL("http: POST https://a.test/b"), 5, "must start with /" },
    { "a query in a route", TOOL("http: POST /a?b=1"), 5, "use when" },
    { "a colon parameter", TOOL("http: POST /a/:id"), 5, "as {name}" },
    { "an open parameter", TOOL("http: POST /a/{id"), 5, "broken parameter" },
    { "a parameter twice", TOOL("http: POST /{id}/{id}"), 5, "parameter twice" },
    { "a space in a route", TOOL("http: POST /a HTTP/1.1"), 5, "percent-encode" },
    { "a tool field", WRITE("idempotnet: true"), 5, "did you mean \"idempotent\"" },
    { "a field in two cases", WRITE("read: true, Read: false"), 5, "\"read\" is given twice" },
    { "a blank field", TOOL("key:\n    at: body.k"), 5, "key has no value" },
    { "a flag", WRITE("idempotent: ture"), 5, "idempotent: unknown value \"ture\"; did you" },
    { "a lookup's field on a write", WRITE("evidence: fresh"), 5, "has no looks_up" },
    { "a write's field on a read", WRITE("read: true, effect: a"), 5, "it has read: true" },
    { "a write's field on a GET", TOOL("effect: a\n    http: GET /a"), 5, "only reads" },
    { "a write's field on a lookup", LOOKUP("settles_within: 1s"), 5, "it has looks_up" },
    { "read on a lookup", LOOKUP("read: true"), 5, "remove read" },
    { "a GET as a write", TOOL("read: false\n    http: GET /a"), 5, "as GET|POST" },
    { "a key as a selector", WRITE("key: header.Key"), 5, "such as key: {at:" },
    { "a key with no place", WRITE("key: {retention: 1h}"), 5, "key needs at" },
    { "a key field", WRITE("key: {at: body.k, retension: 1h}"), 5, "did you mean \"retention\"" },
    { "a time with no unit", WRITE("key: {at: body.k, retention: 24}"), 5, "retention: \"24\"" },
    { "a key word", WRITE("key: {at: body.k, mismatch: exectue}"), 5, "mean \"execute\"" },
    { "a source", WRITE("identity: [boyd.id]"), 5, "did you mean \"body\"" },
    { "a source alone", WRITE("identity: body"), 5, "empty name" },
    { "a key in the reply", WRITE("key: {at: reply.k}"), 5,
      "expected header, query, path or body" },
    { "an ignored header", WRITE("ignore: header.Date"), 5, "ignore cannot select from header" },
    { "an effect id in the call", WRITE("effect_id: body.id"), 5, "expected header or reply" },
    { "meta over HTTP", WRITE("identity: meta.id"), 5, "from meta for the HTTP tool" },
    { "a query over MCP", MCP("identity: query.id"), 5, "from query for the MCP tool" },
    { "a parameter", WRITE("identity: path.rpeo"), 5, "did you mean \"path.repo\"" },
    { "a header's name", WRITE("key: {at: header.My Key}"), 5, "does not name a header" },
    { "a list with no commas", WRITE("redact: [body.a body.b]"), 5, "write several as" },
    { "a list with no brackets", TOOL("redact: body.a,body.b\n    mcp: a"), 5, "write several as" },
    { "a wildcard for a top-level domain", WRITE("redact: ['body.cards[*]']"), 5, "no wildcards" },
    { "a pasted selector", WRITE("redact: body.card\xc2\xa0"), 5, "no-break space" },
    { "a list in a condition", WRITE("failed_when: {reply.s: [a, b]}"), 5, "a single value" },
    { "a misspelt false", WRITE("failed_when: {reply.ok: flase}"), 5, "did you mean false" },
    { "curly quotes", WRITE("when: {body.a: \u201cb\u201d}"), 5, "curly quote" },
    { "a condition twice", WRITE("when: {header.a: 1, header.A: 2}"), 5, "given twice" },
    { "success as a refusal", WRITE("not_executed: [400, 202]"), 5, "cannot hold 202" },
    { "a class of statuses", WRITE("not_executed: [4xx]"), 5, "not a whole number" },
    { "a conflict as a refusal", WRITE("not_executed: 409, key: {at: body.k, in_flight: conflict}"),
      5, "cannot hold 409" },
    { "a batch with no items", WRITE("batch: {results: reply}"), 5, "batch needs items" },
    { "a batch with no results", WRITE("batch: {items: body}"), 5, "needs results or failures" },
    { "failures of no item", WRITE("batch: {items: body, failures: reply.f}"), 5, "id or index" },
    { "a selector for an id", WRITE("batch: {items: body, results: reply, id: item.n}"), 5,
      "name alone" },
    { "an empty failure", WRITE("batch: {items: body, results: reply, failure: {}}"), 5,
      "every result would be a failure" },
    { "an item with no batch", WRITE("key: {at: item.k}"), 5, "only for a write with batch" },
    { "a redacted item", WRITE("batch: {items: body, results: reply}, redact: item.card"), 5,
      "redact cannot select from item" },
    { "a mock's status", WRITE("mock: {status: 20}"), 5, "from 200 to 599" },
    { "evidence", LOOKUP("evidence: waek"), 5, "did you mean \"weak\"" },
    { "an unknown write", MCP("looks_up: pya"), 5, "did you mean \"pay\"" },
    { "a lookup of a lookup", MCP("looks_up: it"), 5, "it is not one" },
    { "no write at all", "contract: 1\ntools: {a: {mcp: a, looks_up: b}}", 2, "has none" },
    { "answers alone", LOOKUP("answers: {committed: a}"), 5, "answers needs state" },
    { "state alone", LOOKUP("state: reply.s"), 5, "state needs answers" },
    { "no committed", LOOKUP("state: reply.s, answers: {in_flight: a}"), 5, "needs committed" },
    { "an empty answer", LOOKUP("state: reply.s, answers: {committed: []}"), 5, "at least one" },
    { "one value, two answers",
      LOOKUP("state: reply.s, answers: {committed: [1, 2], not_executed: '2'}"), 5,
      "both committed and not_executed" },
    { "by, on the lookup's side", LOOKUP("by: {path.shop: body.a}"), 5, "of it has no {shop}" },
    { "by, on the write's side", LOOKUP("by: {path.key: path.key}"), 5, "of pay has no {key}" },
    { "by, nearly the key", LOOKUP("by: {path.key: header.Kye}"), 5, "mean \"header.Key\"" },
    { "a name in two cases", TOOLS("  PAY: {mcp: a}"), 4, "pay is already declared in this file" },
    { "one MCP tool twice", PAIR("mcp: a", "mcp: a, read: true"), 5, "same calls as one" },
    { "one route twice",
      PAIR("http: 'PUT /{a}', when: {path.a: 1, header.b: x}",
           "http: 'put /{z}', when: {header.B: x, path.z: '1'}"),
      5, "same calls as one" },
    { "an effect", PAIR("mcp: a, effect: report", "mcp: b, effect: reprot"), 5, "mean \"report\"" },
};

static void is_refused(void **state)
{
    const struct refusal *row = *state;
    struct contracts *contracts = contracts_new();
    struct error err, place;
    assert_false(contracts_parse(contracts, "c.yaml", row->yaml, strlen(row->yaml), &err));
    error_format(&place, "c.yaml:%d: ", row->line);
    if (!text_starts(err.message, place.message) || !strstr(err.message, row->says))
        fail_msg("got %s; expected %s... %s", err.message, place.message, row->says);
    assert_int_equal(contracts_count(contracts), 0);
    assert_null(contracts_find(contracts, "pay"));
    contracts_free(contracts);
}

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, refusals, is_refused);
    return failed != 0;
}
