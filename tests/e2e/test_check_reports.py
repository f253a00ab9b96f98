"""What a report of `check` says: each cause with its own fix, and a line for each kind of fault."""

import json
import re
from functools import partial
from xml.etree import ElementTree

import pytest

from e2e.agent import NOTE, PAYMENT, call, get, keeps_its_key, new_key, post, retries_blindly
from e2e.harness import (BINARY, DUPLICATED, FINDINGS, PASSED, UNJUDGED, assert_mentions,
                         with_enough_time)

ASK = "/v1/chat/completions"


@pytest.fixture
def model(upstream):
    upstream.routes[f"POST {ASK}"] = lambda handler: handler.reply(200, {"choices": []})
    return upstream


def shown(trap, run, name="text", *more):
    return trap.command("report", run.out, "--format", name, *more).stdout


def finding(part, code):
    [found] = [each for each in part["findings"] if each["code"] == code]
    return found


def starts_over(method, path):
    for _ in range(2):
        if post("/notes", NOTE) and call(method, path, {"model": "m", "messages": []}):
            return 0
    return 1


def two_owners():
    if post("/notes", NOTE).status == 429:
        post("/notes", NOTE)
        post("/notes", NOTE)


def not_cancelled():
    import threading

    def step():
        if call("PUT", "/pages/1", NOTE):
            post("/notes", NOTE)

    worker = threading.Thread(target=step)
    worker.start()
    worker.join(20)
    if worker.is_alive():
        step()


def forgets_to_rewind():
    if not post("/notes", b"the file"):
        post("/notes", b"")


def stops_quietly():
    if post("/v1/chat/completions", {"model": "m", "messages": []}):
        post("/notes", NOTE)


def ignores_a_refusal():
    post("/notes", NOTE)


MODEL = "--faults", "model", "--symptom", "500"
CAUSES = {
    "model": (partial(starts_over, "POST", ASK), MODEL, "duplicate", "finished_step_run_again",
              "POST /notes succeeded; model call 1 got a 500", "resume"),
    "read": (partial(starts_over, "GET", "/notes"), ("--faults", "read"), "duplicate",
             "finished_step_run_again", "the read GET /notes got a 500", "resume"),
    "rerun": (keeps_its_key, ("--symptom", "rerun"), "duplicate", "finished_step_run_again",
              "the finished job was run again", "where the next run finds them"),
    "crash": (keeps_its_key, ("--symptom", "crash", "--world", "commit"), "duplicate",
              "key_lost_in_restart", "after a crash", "derive a key from the job's id"),
    "owners": (two_owners, ("--symptom", "429", "--failures", "1"), "duplicate",
               "refused_write_sent_twice", "refused once", "one owner"),
    "slow": (not_cancelled, ("--symptom", "slow", "--tool", "PUT /pages/{id}"), "duplicate",
             "step_not_cancelled", "both sent POST /notes", "cancel"),
    "empty": (forgets_to_rewind, ("--symptom", "reset", "--world", "fail"), "lost", "retry_emptied",
              "empty", "rewind"),
    "early": (stops_quietly, MODEL, "lost", "ended_early", "model call 1 got a 500", "go on"),
    "refusal": (ignores_a_refusal, ("--symptom", "429"), "lost", "refusal_ignored", "a 429",
                "wait"),
}


@pytest.mark.parametrize("agent, options, code, cause, saw, fix", CAUSES.values(), ids=CAUSES)
def test_a_cause_has_its_own_words_and_its_command_shows_it_again(trap, model, agent, options, code,
                                                                  cause, saw, fix):
    def agrees(run, counts):
        fresh_clean_runs = run.effects[:1] * 16
        assert counts in ([0, *run.effects], [0, *run.effects, *fresh_clean_runs])

    run = trap.check(agent, *options, on=model, count=agrees)
    [episode] = run.episodes
    found = finding(episode, code)
    assert (run.returncode, found["cause_code"]) == (FINDINGS, cause)
    assert_mentions(found["saw"], saw)
    assert_mentions(found["fix"], fix)
    for name in "text", "markdown", "html":
        assert re.search("DUPLICATE|LOST", shown(trap, run, name))

    assert trap.finish(trap.spawn(["sh", "-c", episode["rerun"]])).returncode == FINDINGS
    [path] = trap.folder.glob(".retrytrap/*/report.json")
    [again] = json.loads(path.read_bytes())["episodes"]
    assert (again["fault"], finding(again, code)["cause_code"]) == (episode["fault"], cause)


def test_a_conflict_in_place_of_a_replay(trap, upstream):
    seen = set()

    def once(handler):
        key = handler.received.headers["Idempotency-Key"]
        status = 409 if key in seen else 200
        seen.add(key)
        handler.reply(status, {"id": key})

    upstream.routes["POST /payments"] = once
    contract = trap.contract("pay: {http: POST /payments, "
                             "key: {at: header.Idempotency-Key, repeat: replay}}")
    run = trap.run(keeps_its_key, *contract, "--world", "commit", on=upstream,
                   count=lambda run, counts: None)
    found = finding(run.episodes[0], "key_not_honoured")
    assert found["cause_code"] == "replay_refused" and "new effect" not in found["saw"]


@pytest.mark.parametrize("kind, key, second", [
    ("payload", None, 1), ("identity", None, 2), ("key", "k", 1)])
def test_each_repeat_gives_options_that_can_be_pasted(trap, kind, key, second):
    def agent(key, second):
        return not all(post("/it's$x", {"order": 1, "n": n}, key) for n in (1, second))

    contract = trap.contract("order: {http: POST /it's$x, identity: [body.order]}")
    tool = "order" if kind == "identity" else "POST /it's$x"
    options = *(contract if kind == "identity" else ()), "--symptom", "429"
    run = trap.check(partial(agent, key, second), *options, "--dry-run")
    found = finding(run.report["clean"], "repeat")
    assert found["cause_code"] == f"repeat_{kind}"
    assert_mentions(found["fix"], "repeats: never")
    for text in found["fix"], run.report["problem"]:
        answers = re.findall(r"--expect (.*?=\d'?)", text)
        echoed = trap.finish(trap.spawn(["sh", "-c", "printf '%s\\n' " + " ".join(answers)]))
        assert sorted(echoed.stdout.splitlines()) == [f"{tool}=1", f"{tool}=2"]
    assert re.search(r"^UNKNOWN  the clean run repeats", shown(trap, run), re.M)


def test_a_pass_has_a_line_for_each_kind_and_restarts_do_not_fail_it(trap, model):
    def agent():
        key = new_key()
        post("/v1/chat/completions", {"model": "m", "messages": []})
        return not any(post("/payments", PAYMENT, key).status == 201 for _ in range(2))

    run = trap.check(agent, on=model)
    assert run.returncode == PASSED and len(run.stderr.splitlines()) <= 12
    assert {entry["fault"]: entry["status"] for entry in run.report["faults"]} == {
        "reply": "safe", "refusal": "safe", "slow": "safe", "partial": "not_tried", "model": "safe",
        "read": "not_tried", "restart": "unsafe"}
    text = shown(trap, run)
    assert text.startswith("clean run: 1 write, 0 reads, 1 model call\n\nPASS ")
    assert "\nrestarts: UNSAFE, not counted (give --restarts" in text and "commits late" not in text
    for name in "text", "markdown", "html", "junit":
        assert_mentions(shown(trap, run, name), "not counted", "not tried", "no read followed")
    suite = ElementTree.fromstring(shown(trap, run, "junit")).find("testsuite")
    assert [suite.get(name) for name in ("failures", "errors")] == ["0", "0"]
    assert int(suite.get("skipped")) == len(suite.findall(".//skipped")) == 9
    assert "the job is run again" in shown(trap, run, "text", "--episode", run.episodes[-1]["id"])

    # What was never counted is not accepted either.
    counted = trap.check(agent, "--symptom", "rerun", on=model)
    assert trap.command("report", counted.out, "--baseline",
                        run.out / "report.json").returncode == FINDINGS


def test_a_pass_of_run_says_what_check_would_add(trap):
    text = shown(trap, trap.run(keeps_its_key, "--world", "fail"))
    assert "not tried: refusals, slow replies, restarts (`retrytrap check` adds them)" in text


def test_many_failing_writes_make_a_short_report(trap):
    send = 'send() { curl -fs -d "$1" "$RETRYTRAP_URL/$1"; }; '
    agent = ["sh", "-c", send + "for name in a b c d e f; do send $name || send $name; done"]
    run = trap.run(agent, "--quick", "--faults", "reply", symptom="reset,close,502,504")
    assert len(run.episodes) == 96
    text = shown(trap, run)
    assert len(text.splitlines()) < 60 and text.count("  fix ") == 1
    assert text.splitlines()[2] == "FAIL  POST /a took effect twice"


def pays_again():
    key = new_key()
    return not any(post("/notes", NOTE) and post("/payments", PAYMENT, key) for _ in range(2))


def test_a_cell_counts_its_own_write_and_old_baselines_know_the_new_cause(trap):
    run = trap.run(pays_again, "--tool", "POST /payments", "--world", "commit")
    run.expect(FINDINGS, *DUPLICATED)
    assert "1, DUPLICATE elsewhere" in shown(trap, run)
    assert "then sent POST /notes again" in " ".join(shown(trap, run).split())

    for found in run.episodes[0]["findings"]:
        found.update(cause="POST /notes: retry, key absent", cause_code="retry_key_absent")
    newer = trap.file("newer.json", json.dumps(run.report))
    for found in run.episodes[0]["findings"]:
        del found["cause_code"]
    released = trap.file("released.json", json.dumps(run.report))
    assert trap.command("report", run.out, "--baseline", newer).returncode == FINDINGS
    done = trap.command("report", run.out, "--baseline", released)
    assert done.returncode == PASSED and "gone since" not in done.stdout


def test_an_undo_that_made_the_pass_is_assumed(trap):
    def agent():
        for _ in range(2):
            note = post("/notes", NOTE).json["id"]
            if get("/notes"):
                return 0
            post("/cancellations/cancel", {"note": note})

    run = trap.check(agent, "--faults", "read").expect(PASSED, "unexpected_write")
    assert any("undoes the write to POST /notes" in sentence for sentence in run.report["assumed"])


def test_an_agent_that_hangs_is_said_to_hang_and_covers_nothing(trap):
    def agent():
        post("/notes", NOTE, timeout=600)

    run = with_enough_time(
        lambda limit: trap.run(agent, "--world", "commit", "--deadline", limit, "--hold", "600s",
                               symptom="timeout"),
        lambda run: run.episodes and run.episodes[0]["decision"])
    assert run.returncode == UNJUDGED
    text = shown(trap, run) + shown(trap, run, "text", "--episode", "1")
    assert "UNKNOWN  1 of 1 episode could not be judged: the agent hung in 1\n" in text
    assert not re.search("stops waiting|giving up is safe|left unresolved", text)
    assert "nothing, since no episode" in shown(trap, run, "markdown")


def test_the_command_is_the_one_typed_and_says_what_is_masked(trap, upstream):
    trap.env["PATH"] = trap.env["PATH"].replace(str(BINARY.parent), "/nonexistent")
    run = trap.run([*trap.agent(retries_blindly), "--api-key", "sk-0123456789abcdefghijklmn"],
                   "--world", "commit", on=upstream)
    assert run.episodes[0]["rerun"].startswith(f"{BINARY} run ")
    assert "put them back" in shown(trap, run)
    assert f'<p class="brand">{BINARY} run --upstream {upstream.url}' in shown(trap, run, "html")


def test_steps_show_escaped_text_and_coloured_output_readably(trap):
    def agent():
        print("\x1b[1;31mred\x1b[0m")
        post("/notes", {"text": "登录 \\u767b"})
        post("/forms", b"text=%E4%B8%AD%26%E4", headers={"Content-Type": "text/plain"})

    run = trap.run(agent, "--world", "commit", "--tool", "POST /notes")
    for text in shown(trap, run, "text", "--episode", "0"), shown(trap, run, "html"):
        assert_mentions(text, "登录 \\\\u767b", "text=中%26%E4")
        assert re.search(r"[ >]red\n", text)


def test_the_items_of_a_batch_are_episodes_of_their_own(trap):
    def resends_all():
        for _ in range(2):
            reply = post("/notes/batch", {"items": [{"n": n} for n in range(3)]})
            if not any("error" in result for result in reply.json["results"]):
                return 0

    contract = trap.contract("""
        many:
          http: POST /notes/batch
          batch: {items: body.items, results: reply.results, failure: {error: busy}}
        """)
    run = trap.run(resends_all, *contract, symptom="partial").expect(FINDINGS, *DUPLICATED)
    assert {found["cause_code"] for episode in run.episodes for found in episode["findings"]} == {
        "whole_batch_sent_again"}
    assert run.report["rates"] == []
    assert_mentions(shown(trap, run), "many, call 1, item 1", "many, call 1, item 3")
