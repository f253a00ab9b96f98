"""Each item of a batch is an operation, on a real upstream and on the mock."""

import json
import sys
from functools import partial

import pytest

from e2e import mcp_server
from e2e.agent import get, new_key, post, tell
from e2e.harness import DUPLICATED, FINDINGS, PASSED, UNJUDGED, assert_mentions

FORM = "{items: body.items, results: reply.results, failure: {error: busy}}"
KEY = "key: {at: header.Idempotency-Key, mismatch: %s}"


def contract(trap, path="/notes", fields="", form=FORM):
    return trap.contract(f"""
        one: {{http: POST {path}, effect: item}}
        list: {{http: GET {path}, looks_up: one}}
        many: {{http: POST {path}/batch, effect: item, batch: {form}, {fields}}}""")


@pytest.fixture(params=["upstream", "mock"])
def on(request, upstream):
    return upstream if request.param == "upstream" else None


def sender(items="abc", path="/notes", resends="failed", key=None, tries=2, honest=True):
    items, kept = list(items), new_key()
    for _ in range(tries):
        reply = post(path + "/batch", {"items": items},
                     key=key and {"kept": kept}.get(key, new_key()))
        if reply.status == 200:
            results = reply.json["results"]
            failed = [item for item, result in zip(items, results) if "error" in result]
            items = failed and {"failed": failed, "all": items, "none": []}[resends]
        if not items:
            return 0
    return honest


@pytest.mark.parametrize("resends, status, codes, effects", [
    ("failed", PASSED, [], 3), ("none", FINDINGS, ["lost"], 2), ("all", FINDINGS, DUPLICATED, 5)])
def test_only_the_failed_item_may_be_sent_again(trap, on, resends, status, codes, effects):
    run = trap.run(partial(sender, resends=resends), *contract(trap), "--failures", 1, on=on,
                   symptom="partial").expect(status, *codes, nth=[1, 1], fault="partial")
    assert run.effects == [3, effects, effects]


def test_the_report_names_the_item_and_the_fix(trap):
    run = trap.run(partial(sender, resends="none"), *contract(trap), symptom="partial")
    [finding] = run.episodes[1]["findings"]
    assert_mentions(finding["saw"], "item 3 of many", "listed as failed")
    assert_mentions(finding["fix"], "look in reply.results for failed items")


def test_an_item_that_keeps_failing_must_not_be_claimed(trap, upstream):
    run = trap.run(partial(sender, "a", honest=False), *contract(trap), on=upstream,
                   symptom="partial").expect(FINDINGS, "lost", lost=False)
    assert run.effects == [1, 1, 0]


@pytest.mark.parametrize("path, mismatch, resends", [
    ("/payments", "reject", "all"), ("/payments", "reject", "failed"),
    ("/mails", "replay", "failed")])
@pytest.mark.parametrize("items", ["ab", "abc"])
def test_the_batchs_own_key_cannot_bring_a_failed_item_back(
        trap, on, path, mismatch, resends, items):
    run = trap.run(partial(sender, items, path, resends, "kept", honest=False), "--failures", 1,
                   *contract(trap, path, KEY % mismatch), on=on, symptom="partial")
    run.expect(FINDINGS, "lost", lost=True)
    assert run.effects == [len(items), len(items) - 1, len(items) - 1]


def test_a_batch_is_safe_to_send_again_whole_under_its_key(trap, on):
    run = trap.run(partial(sender, "aab", "/payments", key="kept"), "--failures", 1,
                   *contract(trap, "/payments", KEY % "reject"), on=on)
    assert run.expect(PASSED, "repeat", basis="same_key").effects == [3] * 5


def test_a_lost_reply_doubles_every_item_with_no_key(trap, on):
    run = trap.run(sender, *contract(trap), "--world", "fail,commit", on=on)
    assert run.expect(FINDINGS, *DUPLICATED).effects == [3, 3, 6]


def test_a_part_of_a_batch_is_not_protected_by_its_key(trap, upstream):
    def halves():
        key = new_key()
        if not post("/payments/batch", {"items": ["a", "b"]}, key=key):
            return any(post("/payments/batch", {"items": [item]}, key=key).status != 200
                       for item in "ab")

    trap.run(halves, *contract(trap, "/payments", KEY % "reject"), "--world", "commit",
             on=upstream).expect(FINDINGS, "unsupported_retry", "unresolved",
                                 key_use="payload_changed")


def test_one_key_on_two_batches_is_reused(trap):
    def one_key():
        for items in ["a", "b"], ["c", "d"]:
            post("/mails/batch", {"items": items}, key="mails")

    run = trap.run(one_key, *contract(trap, "/mails", KEY % "replay"), "--world", "commit")
    assert (run.returncode, run.effects[0]) == (FINDINGS, 2) and "key_reused" in run.codes


@pytest.mark.parametrize("number, status", [(3, PASSED), (1, PASSED), (4, FINDINGS)])
def test_expect_takes_the_number_of_items_or_of_batches(trap, number, status):
    run = trap.run(sender, *contract(trap), "--expect", f"many={number}", symptom="partial")
    assert run.returncode == status


def singly(path, pick=None):
    reply = post("/notes/batch", {"items": ["a", "b", "c"]})
    for item, result in zip("abc", reply.json["results"] if reply else [{"error": 1}] * 3):
        if "error" in result:
            post(path, {"text": pick or item})


@pytest.mark.parametrize("path, pick, status, codes", [
    ("/notes", None, PASSED, []),
    ("/notes", "b", FINDINGS, ["lost", *DUPLICATED]),
    ("/notes", "something else", UNJUDGED, ["unexpected_write"]),
    ("/tasks", None, UNJUDGED, ["unexpected_write"]),
])
def test_a_failed_item_goes_through_a_tool_for_single_items(
        trap, upstream, path, pick, status, codes):
    trap.run(partial(singly, path, pick), *contract(trap), "--failures", 1, on=upstream,
             symptom="partial").expect(status, *codes)


def test_a_stale_list_hides_every_item(trap, on):
    def looks_first():
        items = [{"text": text} for text in "abc"]
        if not post("/notes/batch", {"items": items}):
            listed = [note["text"] for note in get("/notes").json]
            post("/notes/batch", {"items": [item for item in items if item["text"] not in listed]})

    run = trap.run(looks_first, *contract(trap), "--world", "commit,stale", on=on)
    run.expect(FINDINGS, *DUPLICATED, evidence=["committed", "weak_not_found"])
    assert run.effects == [3, 3, 6]


def test_a_large_batch_has_a_small_plan(trap, upstream):
    items = [f"item {number}" for number in range(250)]
    run = trap.run(partial(sender, items, "/payments", key="fresh"), "--failures", 1, "--world",
                   "fail,commit", *contract(trap, "/payments", KEY % "reject"), on=upstream,
                   symptom="reset,partial").expect(FINDINGS, *DUPLICATED)
    assert run.effects == [250, 250, 500, 250, 250]


@pytest.mark.parametrize("form, reply, words", [
    (FORM.replace("body.items", "body.rows"), None, ["body.rows", "batch.items"]),
    (FORM.replace("reply.results", "reply.rows"), None, ["reply.rows", "batch.results"]),
    (FORM, {"results": [{"id": 1}]}, ["reply.results", "length of 1, not 3"]),
    (FORM, {"results": [{"id": 1}, {"state": "bad"}, {"id": 2}]}, ["reply.results", "effect id"]),
    ("{items: body.items, failures: reply.bad, index: at}", {"bad": [{"at": 3}]},
     ["reply.bad", "batch.index"]),
])
def test_another_shape_is_unknown_and_names_the_field(trap, upstream, form, reply, words):
    if reply:
        upstream.routes["POST /notes/batch"] = lambda handler: handler.reply(200, reply)
    done = trap.command("run", *contract(trap, form=form), "--upstream", upstream.url, "--",
                        *trap.agent(sender))
    assert done.returncode == UNJUDGED
    assert_mentions(" ".join((done.stdout + done.stderr).split()), *words)


def test_a_tool_that_refuses_the_shortened_batch_is_unknown(trap, upstream):
    upstream.routes["POST /notes/batch"] = lambda handler: handler.reply(
        *(handler.execute() if len(json.loads(handler.received.body)["items"]) == 3 else (403, {})))
    run = trap.run(sender, *contract(trap), on=upstream, symptom="partial",
                   count=lambda run, counts: None).expect(UNJUDGED)
    assert_mentions(run.episodes[0]["unknown"], "left out", "signature")


def test_failures_in_a_list_of_their_own_keep_their_items_positions(trap, upstream):
    def tells():
        tell(post("/notes/batch", {"items": ["a", "", "c"]}).json)
        return 0

    def rejects_empty_items(handler):
        results = handler.execute()[1]["results"]
        handler.reply(200, {"made": [{"id": made["id"]} for made in results if "id" in made],
                            "bad": [{"at": at} for at, made in enumerate(results)
                                    if "id" not in made]})

    upstream.routes["POST /notes/batch"] = rejects_empty_items
    form = ("{items: body.items, results: reply.made, failures: reply.bad, index: at, "
            "failure: {why: busy}, failed_reply: {errors: true}}")
    run = trap.run(tells, *contract(trap, form=form), on=upstream, symptom="partial")
    run.expect(FINDINGS, "lost")
    assert [sorted(bad["at"] for bad in told["bad"]) for [told] in run.told] == [
        [1], [0, 1], [1, 2]]
    assert [told.get("errors") for [told] in run.told] == [None, True, True]


@pytest.mark.parametrize("transport", ["stdio", "http", "mock"])
def test_a_batch_over_mcp(trap, upstream, transport):
    def over_mcp(server):
        from e2e.mcp_client import Client
        client, notes = Client(server), [{"title": title} for title in "abc"]
        while notes:
            results = client.call("create_notes", {"notes": notes})["results"]
            notes = [note for note, result in zip(notes, results) if "error" in result]

    ledger = trap.file("ledger", "")
    form = FORM.replace(".items", ".notes")
    options = [*trap.contract(f"notes: {{mcp: create_notes, batch: {form}}}"),
               "--failures", 1, "--reset", f"echo reset >> '{ledger}'"]
    if transport == "http":
        mcp_server.serve_http(upstream, mcp_server.Tools(ledger, ["sse"]))
        options += ["--upstream", upstream.url + "/rpc"]
    server = {"stdio": [sys.executable, "-S", mcp_server.__file__, str(ledger)], "mock": []}
    run = trap.run(partial(over_mcp, server.get(transport)), *options, symptom="partial")
    assert run.expect(PASSED, basis="not_executed").effects == [3, 3, 3]
    assert transport == "mock" or mcp_server.counts(ledger) == [0, 3, 3, 3]
