"""`retrytrap init`: each draft must load as it is, and promise nothing."""

import json
import re
import sys
from pathlib import Path

import pytest

from e2e import mcp_server
from e2e.harness import FINDINGS, PASSED, PROJECT, assert_mentions, assert_refused, with_enough_time

SHOP = """\
openapi: 3.0.3
info: {title: Corner Shop}
servers: [{url: "https://{region}.shop.test/v1/", variables: {region: {default: eu}}}]
paths:
  /orders:
    get: {operationId: listOrders}
    post:
      operationId: createOrder
      summary: Place an order
      parameters: [{$ref: "#/components/parameters/Key"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
      responses: {"201": {content: {application/json: {schema: {properties: {uuid: {}}}}}}}
  /orders/{order.id}:
    get: {}
    delete: {}
  /health:
    get: {}
components:
  parameters:
    Key: {name: Idempotency-Key, in: header}
  schemas:
    Order:
      required: [amount, parent]
      properties:
        amount: {type: integer, example: 5}
        parent: {$ref: "#/components/schemas/Order"}
"""
SWAGGER = {"swagger": "2.0", "host": "api.old.test:8443", "basePath": "/api", "paths": {"/pets": {
    "post": {"parameters": [{"in": "formData", "name": "name", "required": True, "type": "string"},
                            {"in": "formData", "name": "idempotency_key"}]}}}}


def loads(trap, text):
    """Whether the loader takes it: `mcp` reads its contracts, then serves until its input ends."""
    done = trap.command("mcp", "--contract", trap.file("loaded.yaml", text))
    assert done.returncode == PASSED, done.stderr + text[:2000]


def live(text):
    return [line.partition("  #")[0].strip() for line in text.split("\n")
            if line.strip() and not line.lstrip().startswith("#")]


def draft(trap, *arguments):
    done = trap.command("init", *arguments)
    assert (done.returncode, done.stderr) == (PASSED, "")
    loads(trap, done.stdout)
    assert not [line for line in live(done.stdout) if re.match(
        r"(key|idempotent|evidence|read|settles_within|effect_id|not_executed):", line)]
    return done.stdout


def confirmed(text):
    """With every suggestion uncommented."""
    head, _, tools = text.partition("\ntools:")
    return head + "\ntools:" + re.sub(r"(?m)^( +)# (?!CONFIRM|Not declared)", r"\1", tools)


def test_openapi_gives_writes_and_weak_lookups(trap):
    text = draft(trap, trap.file("shop.yaml", SHOP))
    assert live(text) == [
        "contract: 1", "name: corner_shop", "hosts: [eu.shop.test]", "tools:",
        "createOrder:", "http: POST /v1/orders",
        "listOrders:", "http: GET /v1/orders", "looks_up: createOrder",
        "delete_v1_orders_order_id:", "http: DELETE /v1/orders/{order_id}"]
    assert_mentions(text, "# key: {at: header.Idempotency-Key}", "# effect_id: reply.uuid",
                    "# evidence: fresh", "amount: 5", "#   http: GET /v1/orders/{order_id}")
    loads(trap, confirmed(text))


def test_a_lookup_that_could_show_another_write_stays_undeclared(trap):
    paths = {"/a": {"post": {}}, "/a/{id}": {"get": {}}, "/a/export": {"post": {}, "get": {}},
             "/b": {"post": {}}, "/b/{id}": {"get": {}}}
    text = draft(trap, trap.file("api.json", json.dumps({"openapi": "3.0.0", "paths": paths})))
    assert [line for line in live(text) if "GET" in line] == ["http: GET /b/{id}"]


def test_a_post_that_only_reads_is_drafted_as_a_read(trap):
    data = {"200": {"content": {"application/json": {"schema": {"type": "object"}}}}}
    keyed = [{"in": "header", "name": "Idempotency-Key"}]
    posts = {"/orders/search": {"operationId": "SearchOrders"},
             "/orders/batch-retrieve": {"operationId": "BatchRetrieveOrders"},
             "/events": {"operationId": "SearchEvents"}, "/vendors/bulk-retrieve": {},
             "/orders/batch-delete": {"operationId": "BatchDeleteOrders"},
             "/users": {"operationId": "getOrCreateUser"}, "/messages/{id}/read": {},
             "/listings": {"operationId": "listItem", "responses": data | {"201": {}}},
             "/views": {"operationId": "viewPage", "responses": {"204": {}}},
             "/reports": {"operationId": "getReport", "parameters": keyed}}
    paths = {path: {"post": {"responses": data} | post} for path, post in posts.items()}
    done = trap.command("init", trap.file("api.json", json.dumps({"openapi": "3", "paths": paths})))
    loads(trap, done.stdout)
    assert re.findall(r"POST (.*)\n +read: true", done.stdout) == list(posts)[:4]


def test_from_keeps_the_routes_that_a_run_used(trap):
    agent = ["sh", "-c", 'for p in orders/export other; do curl -d a=1 "$RETRYTRAP_URL/$p"; done']
    trap.command("run", "--out", "used", "--world", "fail", "--symptom", "504", "--", *agent)
    paths = {path: {"post": {}} for path in ("/orders", "/orders/{id}", "/orders/export")}
    spec = trap.file("api.json", json.dumps({"openapi": "3.0.0", "paths": paths}))
    text = draft(trap, spec, "--from", "used")
    assert [line for line in live(text) if "POST" in line] == ["http: POST /orders/export"]
    assert_mentions(text, "used 1 of its 3 operations", "such as POST /other")
    assert_refused(trap.command("init", trap.file("shop.yaml", SHOP), "--from", "used"),
                   "used 0 of")


def test_a_sample_keeps_to_its_schema(trap):
    fields = {"id": {"type": "integer", "readOnly": True}, "a": {"type": "integer", "minimum": 50},
              "b": {"type": ["number", "null"], "exclusiveMinimum": 2}, "c": {"format": "email"},
              "d": {"format": "date"}, "e": {"examples": ["book"]}, "f": {"maxLength": 3}}
    headers = [{"in": "header", "name": name, "required": True, "example": "s3cret"}
               for name in ("Tenant", "Authorization")]
    operation = {"parameters": headers, "requestBody": {"content": {"application/json": {
        "schema": {"required": list(fields), "properties": fields}}}}}
    spec = {"openapi": "3.1.0", "paths": {"/a": {"post": operation}}}
    text = draft(trap, trap.file("api.json", json.dumps(spec)))
    assert ('sample: {header: {Tenant: CHANGE-ME}, body: {a: 50, b: 3, '
            'c: "probe-${n}@example.com", d: "2040-01-01", e: book, f: CHANGE-ME}}') in text
    loads(trap, confirmed(text))


@pytest.mark.parametrize("target", ["/openapi.json?key=s3cret", "/v3/api-docs", "/api/schema/"])
def test_a_description_from_a_url(trap, upstream, target):
    upstream.routes["GET " + target.partition("?")[0]] = lambda handler: handler.reply(200, SWAGGER)
    text = draft(trap, upstream.url + target)
    assert "http: POST /api/pets" in live(text) and "s3cret" not in text
    assert [request.target for request in upstream.requests] == [target]


def test_a_url_that_is_not_understood(trap, upstream):
    assert_refused(trap.command("init", upstream.url + "/spec"), "MCP", "save that to a file")
    assert_refused(trap.command("init", upstream.url[7:] + "/openapi.json"), "http://")


def test_swagger_in_json(trap):
    text = draft(trap, trap.file("old.json", json.dumps(SWAGGER, indent="\t")))
    assert live(text)[1:] == ["hosts: [api.old.test]", "tools:", "post_api_pets:",
                              "http: POST /api/pets"]
    assert_mentions(text, "at: body.idempotency_key", "form: {name: ")


@pytest.mark.parametrize("text", [SHOP, json.dumps(SWAGGER, indent=1)])
def test_a_file_as_windows_saves_it(trap, text):
    clean = draft(trap, trap.file("api", text))
    assert draft(trap, trap.file("api", "\ufeff" + text.replace("\n", "\r\n") + "\r\n")) == clean


def test_the_sources_words_stay_text(trap):
    evil = 'x"\n    idempotent: true\r  a: 1\u2028    read: true\x85#\x1b[2J ${n} \u202e\ufffe'
    operation = {"operationId": evil, "summary": evil,
                 "parameters": [{"in": "query", "name": "idempotency" + evil}]}
    spec = {"openapi": "3.1.0", "info": {"title": evil}, "servers": [{"url": "https://" + evil}],
            "paths": {"/a": {"post": operation}, "/b": {"post": operation}, evil: {"post": {}},
                      "/caf\u00e9 x: y": {"post": {"operationId": "null"}},
                      "/c/{x}": {"put": {}}, "/c/{y}/": {"put": {}}, "/d/**": {"post": {}},
                      "/graphql": {"post": {}}}}
    text = draft(trap, trap.file("evil.json", json.dumps(spec)))
    assert not re.search("[\r\x1b\x85\u2028\u202e]", text)
    assert [line for line in live(text) if line.startswith("http")] == [
        "http: POST /a", "http: POST /b", 'http: "POST /caf%C3%A9%20x:%20y"', "http: PUT /c/{x}"]
    assert text.count("Not declared") == 4


def test_references_that_loop_or_fan_out(trap):
    def ref(name):
        return {"$ref": f"#/s/{name}"}

    schemas = {"a": ref("b"), "b": ref("a"),
               "wide": {"allOf": [ref("wide")] * 50, "required": list("abcdef"),
                        "properties": dict.fromkeys("abcdef", ref("wide"))}}
    paths = {f"/{name}": {"post": {"parameters": [ref("a"), {"$ref": "other.yaml#/x"}],
                                   "requestBody": {"content": {"application/json": {
                                       "schema": ref(name)}}}}} for name in schemas}
    paths["/self"] = {"$ref": "#/paths/~1self"}
    spec = {"openapi": "3.0.0", "s": schemas, "paths": paths}
    text = draft(trap, trap.file("loops.json", json.dumps(spec)))
    assert text.count("http: POST") == 3
    assert_mentions(text, "looped")


def test_20_mb_with_more_writes_than_a_contract_holds(trap):
    paths = {f"/things{i}": {"post": {"description": "words " * 1400}} for i in range(2500)}
    big = trap.file("big.json", json.dumps({"openapi": "3.0.0", "paths": paths}))
    assert big.stat().st_size > 20e6
    text = draft(trap, big)
    assert text.count("http: POST") == 2000
    assert_mentions(text, "500 more did not fit")


BOMB = "openapi: 3.0.0\na0: &a0 [x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]\n" for i in range(30))


@pytest.mark.parametrize("content, words", [
    (BOMB, ["api.yaml:", "aliases expand"]),
    ("", ["empty"]),
    ('{"openapi": "3.0.0",\n"paths": {', ["api.yaml:2", "not valid JSON"]),
    ("[" * 5000, ["nested"]),
    ("a: b\n", ["not an OpenAPI file"]),
    ("contract: 1\n", ["a contract already"]),
    ("openapi: 3.0.0\npaths: []\n", ["paths"]),
    ("openapi: 3.0.0\npaths: {/a: {get: {}}}\n", ["no write"]),
], ids=range(8))
def test_bad_files(trap, content, words):
    assert_refused(trap.command("init", trap.file("api.yaml", content), "-o", "new.yaml"), *words)
    assert not (trap.folder / "new.yaml").exists()


def test_out_never_overwrites(trap):
    assert trap.command("init", "payments", "--out", "mine.yaml").returncode == PASSED
    assert_refused(trap.command("init", "ietf", "--out", "mine.yaml"), "mine.yaml")
    assert (trap.folder / "mine.yaml").read_text() == (
        PROJECT / "contracts/library/payments.yaml").read_text()


def test_shipped_contracts(trap):
    listed = [line.split()[0] for line in trap.command("init", "--list").stdout.splitlines()]
    assert listed == sorted(path.stem for path in (PROJECT / "contracts/library").glob("*.yaml"))
    assert_refused(trap.command("init", "strpie"), 'did you mean "stripe"')
    assert_refused(trap.command("init"), "--list")


def assert_note_tools(trap, text):
    assert [line for line in live(text) if line.startswith("mcp")] == [
        "mcp: create_note", "mcp: confirm_note", "mcp: pay", "mcp: set_title"]
    assert_mentions(text, "# idempotent: true", "#   mcp: list_notes")
    loads(trap, confirmed(text))


def test_stdio_server_with_two_pages(trap):
    server = [sys.executable, "-S", Path(mcp_server.__file__), trap.file("ledger", "")]
    assert_note_tools(trap, draft(trap, "--", *server))


def test_a_server_that_dies(trap):
    (trap.folder / "sh").mkdir()  # a folder of the program's name must not hide it
    done = trap.command("init", "--", "sh", "-c", "echo out of cheese >&2; exit 3")
    assert_refused(done, "status 3", "out of cheese")


def test_a_server_that_never_answers(trap):
    script = "echo Listening on $0; echo out of $1 >&2; exec sleep 60"
    server = "sh", "-c", script, "3000", "cheese"
    done = with_enough_time(lambda limit: trap.command("init", "--timeout", limit, "--", *server),
                            lambda done: "out of cheese" in done.stderr)
    assert_refused(done, "--timeout ran out", '"Listening on 3000" on stdout', "out of cheese")


@pytest.mark.parametrize("quirks", [[], ["sse"]])
def test_http_server(trap, upstream, quirks):
    mcp_server.serve_http(upstream, mcp_server.Tools(trap.file("ledger", ""), quirks))
    text = draft(trap, upstream.url + "/rpc", "--header", "X-Team: blue-whale")
    assert_note_tools(trap, text)
    assert {request.headers["X-Team"] for request in upstream.requests} == {"blue-whale"}
    assert "blue-whale" not in text


def test_http_server_with_no_handshake(trap, upstream):
    def post(handler):
        message, headers = json.loads(handler.received.body), handler.received.headers
        version = message["params"].get("_meta", {}).get("io.modelcontextprotocol/protocolVersion")
        if (version, headers["MCP-Protocol-Version"], headers["Mcp-Method"]) != (
                "2026-07-28", "2026-07-28", "tools/list"):
            return handler.reply(400, {"jsonrpc": "2.0", "error": {"code": -32020, "message": ""}})
        return handler.reply(200, {"jsonrpc": "2.0", "id": message["id"],
                                   "result": {"tools": [{"name": "send"}]}})

    upstream.routes["POST /mcp"] = post
    assert "mcp: send" in live(draft(trap, upstream.url))


def test_saved_tool_list(trap):
    tools = [{"name": "send", "inputSchema": {"properties": {"idempotencyKey": {}}}},
             {"name": "not a name"}]
    text = draft(trap, trap.file("tools.json", json.dumps({"result": {"tools": tools}})))
    assert_mentions(text, "# key: {at: body.idempotencyKey}", "Not declared: not a name")


def test_a_draft_from_a_run_holds_the_key_back_until_confirmed(trap, upstream):
    agent = ["curl", "-fsS", "--retry", "1", "--retry-delay", "1", "-H", "Idempotency-Key: k",
             "-d", "amount=1", "{url}/payments"]
    options = {"on": upstream, "symptom": "504"}
    first = trap.run(agent, "--world", "commit", "--failures", "1", **options).expect(PASSED)
    text = draft(trap, first.out)
    assert "http: POST /payments" in live(text)
    for contract, *expected in ((text, FINDINGS, "unsupported_retry"), (confirmed(text), PASSED)):
        trap.run(agent, "--world", "commit", "--failures", "1", "--contract",
                 trap.file("draft.yaml", contract), **options).expect(*expected)
