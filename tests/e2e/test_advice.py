"""Advice names only what the tool has, and an agent that follows it passes."""

import json
import sys
from functools import partial

import pytest

from e2e.agent import NOTE, call, get, new_key, post
from e2e.harness import (FINDINGS, PASSED, PROJECT, UNJUDGED, assert_mentions, assert_refused)

COMMIT = "--world", "commit"
BATCH = ("send: {http: POST /payments/batch, key: {at: header.Idempotency-Key}, batch: "
         "{items: body.items, results: reply.results, failure: {error: busy}}}")
SERVER = """
import json, os, sys
for line in sys.stdin:
    asked = json.loads(line)
    tool = {"name": "send", "inputSchema": {"properties": json.loads(sys.argv[1])}}
    result = {"initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
              "tools/list": {"tools": [tool]}}.get(asked["method"], {"content": [
                  {"type": "text", "text": "[1]"}]})
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""


def fixes(run):
    return " ".join(finding["fix"] for each in run.runs for finding in each["findings"])


def sends_twice(server, keyed=False):
    from e2e.mcp_client import Client
    client = Client(server)
    return not any(client.call("send", {"text": "a", **({"idempotency_key": new_key()} if keyed
                                                        else {})}) for _ in range(2))


@pytest.mark.parametrize("properties, keyed, words", [
    ({"text": {}}, False, "has no argument for a key"),
    ({"text": {}}, True, "has no argument for a key"),
    ({"idempotencyKey": {}}, False, "in the idempotencyKey argument,"),
    ({"input": {"properties": {"client_token": {}}}}, False, "input.client_token argument (name"),
    (None, False, "if its schema has one")])
def test_a_key_argument_is_advised_only_if_the_schema_has_it(trap, properties, keyed, words):
    server = properties and [sys.executable, "-S", "-c", SERVER, json.dumps(properties)]
    run = trap.run(partial(sends_twice, server, keyed), *COMMIT, symptom="tool-error")
    assert run.returncode == FINDINGS
    assert words in fixes(run) and "idempotency_key" not in fixes(run)


def test_the_recipe_that_advice_names_makes_one_effect_on_a_tool_with_no_keys(trap, upstream):
    def check(twin):
        return trap.check([sys.executable, "-S", PROJECT / "examples/no-keys" / twin], *COMMIT,
                          "--restarts", symptom="reset,crash", on=upstream)

    assert_mentions(fixes(check("unsafe.py")), "examples/no-keys")
    check("fixed.py").expect(PASSED, effects=1, exact=True)


def test_advice_to_declare_a_tool_keeps_its_key(trap):
    def agent():
        key = new_key()
        return not any(post("/mails", {"mood": mood}, key) for mood in ("calm", "hurried"))

    assert "in a contract (with `key: {at: header.Idempotency-Key}`" in fixes(
        trap.run(agent, *COMMIT))


def marks_first(follows_advice):
    import os
    mark = os.environ["RETRYTRAP_SCRATCH"] + "/done"
    if not os.path.exists(mark):
        if not follows_advice:
            open(mark, "w").close()
        if not post("/payments", NOTE, os.environ["RETRYTRAP_RUN_ID"]):
            return 1
        open(mark, "w").close()


def test_work_that_is_marked_done_before_it_is_written(trap, upstream):
    run = trap.run(partial(marks_first, False), "--world", "fail", symptom="crash", on=upstream)
    [finding] = run.expect(FINDINGS, "lost", effects=0).episodes[0]["findings"]
    assert finding["cause_code"] == "marked_done_too_early"
    assert_mentions(finding["fix"], "only after its last write has succeeded")
    trap.run(partial(marks_first, True), "--world", "fail,commit", symptom="crash",
             on=upstream).expect(PASSED, effects=1)


def resends_items(key_of_retry):
    key, items = new_key(), ["a", "b"]
    results = post("/payments/batch", {"items": items}, key).json["results"]
    failed = [item for item, result in zip(items, results) if "error" in result]
    if failed and key_of_retry:
        again = post("/payments/batch", {"items": failed},
                     key if key_of_retry == "old" else new_key())
        return key_of_retry == "new" and any("error" in result for result in again.json["results"])


@pytest.mark.parametrize("key_of_retry", [None, "old"])
def test_a_dropped_batch_item(trap, key_of_retry):
    run = trap.run(partial(resends_items, key_of_retry), *trap.contract(BATCH), symptom="partial")
    [lost] = [each for each in run.episodes[0]["findings"] if each["code"] == "lost"]
    assert_mentions(lost["fix"], 'reply.results for failed items, such as {"error":"busy"}',
                    "new key")
    assert ("under that batch's key" in lost["saw"]) == bool(key_of_retry)
    junit = trap.command("report", run.out, "--format", "junit").stdout
    assert_mentions(junit, "send, call 1, item 1: left out", "send, call 1, item 2: left out")


def test_following_the_advice_on_a_batch(trap, upstream):
    trap.run(partial(resends_items, "new"), *trap.contract(BATCH), symptom="partial",
             on=upstream).expect(PASSED, exact=True)


def test_a_refused_message_is_labelled_451(trap):
    def agent():
        import os
        import smtplib
        link = smtplib.SMTP("127.0.0.1", os.environ["RETRYTRAP_URL_MAIL"].split(":")[2], "a", 60)
        try:
            link.sendmail("shop@example.test", "ada@example.test", "Subject: a\n\nb")
        except smtplib.SMTPDataError:
            pass

    run = trap.run(agent, symptom="429").expect(FINDINGS, "lost", symptom="429")
    for form, words in ("text", " 451\n"), ("markdown", "| 451 |"), ("junit", "refused, 451"):
        assert words in trap.command("report", run.out, "--format", form).stdout


def test_report_takes_the_baseline_of_a_detect_result(trap):
    def agent():
        return not (post("/notes", NOTE) or post("/notes", NOTE))

    run = trap.run(agent, *COMMIT)
    assert trap.command("detect", run.out, "--out", "found").returncode == FINDINGS
    assert trap.command("report", "found", "--baseline", "found/report.json").returncode == PASSED
    assert_refused(trap.command("report", "found", "--baseline", run.out / "report.json"),
                   "`run` cannot be the baseline of `detect`")
    assert_refused(trap.command("report", run.out, "--baseline", "found/report.json"),
                   "`detect` cannot be the baseline of `run`")


def reads_a_customer():
    return get("/v1/customers/cus_7").status != 200 or get("/rooms/12").json["id"] != 12 or \
        not post("/notes", NOTE)


def refunds():
    return not (post("/notes", NOTE) and
                post("/v1/refunds", {"payment_intent": "pi_42", "amount": 5}))


def edits_a_comment():
    return call("PATCH", "/repos/ada/notes/issues/comments/7", {"body": "Seen"}).status != 200


@pytest.mark.parametrize("agent, contract, rounds", [
    (reads_a_customer, (), 2), (reads_a_customer, ("--contract", "stripe"), 2),
    (refunds, ("--contract", "stripe"), 1), (edits_a_comment, ("--contract", "github"), 1)])
def test_a_404_of_the_mock_prints_the_seed_that_mends_it(trap, agent, contract, rounds):
    seed, lines = (), ""
    for _ in range(rounds):
        run = trap.run(agent, *COMMIT, *contract, *seed)
        assert run.returncode == UNJUDGED
        told = run.report["problem"].partition("that the agent reads:\n")[2]
        lines += told.partition("The agent's output")[0] + "\n"
        seed = "--seed", trap.file("seed.yaml", lines)
    run = trap.run(agent, *COMMIT, *contract, *seed)
    assert (run.report["problem"], run.returncode) == (None, PASSED)


def test_a_credential_in_a_missing_address_stays_out_of_the_report(trap):
    def agent():
        import os
        return get("/hooks/" + os.environ["HOOK_TOKEN"]).status != 200

    trap.env["HOOK_TOKEN"] = "s3cr3t-9f2c41d7"
    run = trap.run(agent)
    assert "/hooks" in run.report["problem"] and "s3cr3t" not in run.stdout
    assert b"s3cr3t" not in (run.out / "trace.mdb").read_bytes()


def test_a_pass_names_its_upstream_and_counts_no_expected_omission(trap, upstream):
    def agent():
        return not any(post("/notes", NOTE).status == 201 for _ in range(2))

    run = trap.run(agent, symptom="429", on=upstream).expect(PASSED)
    assert any(episode["omission"] for episode in run.follow_ups)
    assert f"  at     {upstream.url}\n" in trap.command("report", run.out).stdout
    assert "omissions <b>0</b>" in trap.command("report", run.out, "--format", "html").stdout
