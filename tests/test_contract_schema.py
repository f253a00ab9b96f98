"""The JSON Schema that editors use accepts real contracts and flags wrong ones."""

import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

ROOT = Path(__file__).resolve().parent.parent
SCHEMA = json.loads((ROOT / "contracts/contract.schema.json").read_text(encoding="utf-8"))
VALIDATOR = Draft7Validator(SCHEMA)
SHIPPED = sorted((ROOT / "contracts/library").glob("*.yaml"))
MANUAL = (ROOT / "docs/contracts.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"^```yaml\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE)

WRITE = "http: POST /a, "
LOOKUP = "http: GET /a, looks_up: other, "


def with_tool(fields):
    return f"contract: 1\ntools: {{other: {{http: POST /other}}, tool: {{{fields}}}}}"


def fields_of(schema, prefix=""):
    for name, field in schema.get("properties", {}).items():
        yield prefix + name, field
        yield from fields_of(field, f"{prefix}{name}.")


def test_the_schema_is_valid():
    Draft7Validator.check_schema(SCHEMA)


def test_every_field_is_described_in_the_schema_and_the_manual():
    for name, field in fields_of(SCHEMA):
        assert field["description"] and (f"\n{name}:" in MANUAL or f"`{name}`" in MANUAL)
    for name, field in fields_of(SCHEMA["definitions"]["tool"]):
        assert field["description"] and re.search(rf"`{name}[`.]", MANUAL)


def test_shipped_contracts_are_accepted():
    assert SHIPPED
    for path in SHIPPED:
        VALIDATOR.validate(yaml.safe_load(path.read_bytes()))


def test_the_manuals_examples_are_accepted():
    assert EXAMPLES
    for example in EXAMPLES:
        VALIDATOR.validate(yaml.safe_load(example))


@pytest.mark.parametrize("start, right, wrong", [
    ("", "mcp: send", "when: {}"),
    ("", "mcp: send", "mcp: send, http: POST /a"),
    ("", "http: POST /a", "http: PSOT /a"),
    ("", "http: POST /a", "http: POST a"),
    ("", "http: POST /a/**", "http: POST /**/a"),
    ("", "graphql: createIssue", "graphql: createIssue, http: POST /graphql"),
    (WRITE, "mock: {id: 'a_${n}'}", "mock: {id: a}"),
    (WRITE, "mock: {cases: {when: {body.a: 1}, record: {}}}", "mock: {cases: {record: {}}}"),
    (WRITE, "effect_id: header.Location", "effect_id: query.id"),
    ("", "http: PUT /a, idempotent: true", "http: GET /a, idempotent: true"),
    ("", "http: GET /a, read: true", "http: GET /a, read: false"),
    (WRITE, "identity: body.id", "identiy: body.id"),
    (WRITE, "identity: [body.id]", "identity: [reply.id]"),
    (WRITE, "ignore: [query.at]", "ignore: [header.Date]"),
    (WRITE, "effect_id: reply.id", "effect_id: body.id"),
    (WRITE, "when: {body.kind: 3}", "when: {body.kind: [3]}"),
    (WRITE, "failed_when: {reply.ok: false}", "failed_when: {ok: false}"),
    (WRITE, "key: {at: body.k}", "key: {retention: 1h}"),
    (WRITE, "key: {at: body.k, retention: 1.5h}", "key: {at: body.k, retention: 24}"),
    (WRITE, "key: {at: body.k, mismatch: execute}", "key: {at: body.k, mismatch: run}"),
    (WRITE, "not_executed: [429]", "not_executed: [200]"),
    (WRITE, "mock: {status: 201}", "mock: {code: 201}"),
    (WRITE, "read: false, effect: a", "read: true, effect: a"),
    (WRITE, "looks_up: other, evidence: fresh", "evidence: fresh"),
    (LOOKUP, "evidence: weak", "evidence: waek"),
    (LOOKUP, "list: reply", "read: true"),
    (LOOKUP, "redact: [reply.card]", "settles_within: 1s"),
    (LOOKUP, "by: {query.a: body.a}", "by: {query.a: reply.a}"),
    (LOOKUP + "state: reply.s, ", "answers: {committed: [a]}", "answers: {in_flight: a}"),
    (LOOKUP + "answers: {committed: a}, ", "state: reply.s", "list: reply.s"),
])
def test_a_wrong_tool_is_flagged(start, right, wrong):
    VALIDATOR.validate(yaml.safe_load(with_tool(start + right)))
    assert not VALIDATOR.is_valid(yaml.safe_load(with_tool(start + wrong)))


@pytest.mark.parametrize("text", [
    "tools: {a: {mcp: a}}",
    "contract: 2\ntools: {a: {mcp: a}}",
    "contract: 1",
    "contract: 1\ntools: {}",
    "contract: 1\ntools: {a b: {mcp: a}}",
    "contract: 1\nhost: a.test\ntools: {a: {mcp: a}}",
    "contract: 1\nhosts: ['https://a.test']\ntools: {a: {mcp: a}}",
])
def test_a_wrong_top_level_is_flagged(text):
    assert not VALIDATOR.is_valid(yaml.safe_load(text))
