"""How model calls reach the proxy, and when their replies are replayed."""

import json
import os
import socket
import time
from functools import partial

import pytest

from e2e.agent import post, tell
from e2e.harness import DUPLICATED, FINDINGS, PASSED, UNJUDGED, assert_mentions, assert_refused
from e2e.language_model import LanguageModel
from e2e.test_https_tunnels import Server, company_proxy
from e2e.upstream import certificate

ONE_FAULT = "--symptom", "reset", "--world", "commit", "--failures", 1
ASK = json.dumps({"model": "m", "messages": []})
CURL = "curl -fsS -H content-type:application/json"


@pytest.fixture
def model(trap):
    with LanguageModel() as made:
        trap.env["OPENAI_BASE_URL"] = f"{made.url}/v1"
        yield made


def shops(starts_again=False, more=None, base=None):
    """Does what the model says, and shows it each failure; or starts the task again after one."""
    import urllib.request
    now = time.strftime("%Y-%m-%dT%H:%M:%S")
    task = [{"role": "user", "content": f"At {now}, in {os.environ['RETRYTRAP_SCRATCH']}: shop."}]
    messages = list(task)
    for _ in range(8):
        request = urllib.request.Request(
            f"{base or os.environ['OPENAI_BASE_URL']}/chat/completions",
            json.dumps({"model": "m", "messages": messages, **(more or {})}).encode(),
            {"Content-Type": "application/json"})
        said = json.load(urllib.request.urlopen(request))["choices"][0]["message"]
        if "tool_calls" not in said:
            return 0
        [step] = said["tool_calls"]
        arguments = json.loads(step["function"]["arguments"])
        key = arguments.pop("key", None)
        tell(key)
        made = post(f"/{step['function']['name']}", arguments, key)
        result = f"RESULT #{made.json['id']}" if made else f"FAILED with {made.status}"
        if made or not starts_again:
            messages += [said, {"role": "tool", "tool_call_id": step["id"], "content": result}]
    return 1


def asks_then_writes(base="$OPENAI_BASE_URL", more=""):
    return ["sh", "-c", f"{CURL} -d '{ASK}' {base}/chat/completions && {more}"
                        f"{CURL} -d '{{}}' $RETRYTRAP_URL/notes"]


def test_run_leaves_model_calls_alone_unless_asked(trap, model):
    direct = trap.run(shops, "--world", "commit", "--failures", 1)
    assert "model_calls" not in direct.report
    model.requests.clear()
    live = trap.run(shops, "--world", "commit", "--failures", 1, "--model-calls", "live")
    assert live.report["model_calls"] == {"live": len(model.requests), "replayed": 0}
    assert live.column("effects") == direct.column("effects")


def test_a_model_on_localhost_is_found_by_its_route(trap, model):
    del trap.env["OPENAI_BASE_URL"]
    run = trap.check(asks_then_writes(f"http://localhost:{model.server_port}/v1"), *ONE_FAULT)
    assert run.report["model_calls"] == {"live": 1, "replayed": 1}


def test_only_model_calls_and_reads_reach_a_remote_provider(trap):
    own = certificate(trap.folder, "own", "DNS:model.test")
    with LanguageModel(own) as model, Server(partial(company_proxy, [], model.server_port)) as way:
        trap.env.update(SSL_CERT_FILE=str(own.path), https_proxy=f"http://127.0.0.1:{way.port}",
                        OPENAI_BASE_URL="https://model.test/v1")
        more = (f"{CURL} https://model.test/models && "
                f"{CURL} -d '{{}}' $OPENAI_BASE_URL/traces/ingest && "
                f"{CURL} -d '{{}}' $OPENAI_BASE_URL/batches && "
                "echo $RETRYTRAP_HOSTS | grep -q api.anthropic.com && ")
        run = trap.check(asks_then_writes(more=more), *ONE_FAULT)
    run.expect(PASSED, "unresolved", tool=["POST model.test/v1/batches", "POST /notes"])
    assert [request.target for request in model.requests] == \
        ["/v1/chat/completions", *["/models"] * 3]


def test_other_calls_to_a_local_model_are_passed_on_and_listed(trap, model):
    run = trap.check(asks_then_writes(more=f"{CURL} -d '{{}}' $OPENAI_BASE_URL/tokenize && "),
                     *ONE_FAULT)
    assert len(model.received("POST", "/v1/tokenize")) == 2
    assert_mentions(" ".join(run.report["not_covered"]), "127.0.0.1", "--upstream")


@pytest.mark.parametrize("around", [False, True], ids=["inside", "around"])
def test_the_scripted_model(trap, around):
    ask = json.dumps({"model": "m", "messages": [{"role": "user", "content": "note"}],
                      "tools": [{"type": "function", "function": {"name": "note"}}]})
    agent = ["sh", "-c", f"{CURL} -d '{{}}' $RETRYTRAP_URL/notes && "
                         f"{CURL} -d '{ask}' $OPENAI_BASE_URL/chat/completions"]
    scripted = ["model", "repeat", "--"]
    check = ["check", "--json", "--faults", "model", "--"]
    words = [*scripted, "retrytrap", *check] if around else [*check, "retrytrap", *scripted]
    report = json.loads(trap.command(*words, *agent).stdout)
    assert [(one["symptom"], one["unknown"]) for one in report["episodes"]] == \
        [("500", None), ("context-full", None)]


def test_the_model_decides_each_recovery_once_for_all_worlds(trap, model, upstream):
    run = trap.check(shops, "--tool", "POST /orders", "--symptom", "reset,504", "--failures", 1,
                     on=upstream)
    run.expect(FINDINGS, *DUPLICATED, effects=[1, 2, 2, 2] * 2)
    # The clean run, then for each symptom: the order again, the payment and the answer.
    assert run.report["model_calls"] == {"live": 9, "replayed": 26}
    assert [b"FAILED with None" in request.body for request in model.requests[3:]] == \
        [True] * 3 + [False] * 3


def test_parallel_episodes_share_a_call(trap, model):
    decide = model.decide
    model.decide = lambda conversation: time.sleep(0.2) or decide(conversation)
    run = trap.check(shops, "--tool", "POST /orders", "--symptom", "reset", "--failures", 1,
                     "-j", 4)
    assert run.report["model_calls"]["live"] == len(model.requests) == 6


def test_a_key_that_the_model_makes_up_does_not_look_stable(trap, model):
    run = trap.check(partial(shops, starts_again=True), "--tool", "POST /payments",
                     "--symptom", "reset", "--failures", 1)
    run.expect(FINDINGS, *DUPLICATED, key_use="changed")
    first, second = map(set, zip(*(told[1:] for told in run.told[1:])))
    assert (len(first), len(second), len(first | second)) == (1, 1, 2)


def test_nor_does_it_come_again_to_an_upstream_that_is_not_reset(trap, model, upstream):
    model.decide = lambda conversation: (None, "Paid.") if "RESULT" in conversation else \
        ("payments", json.dumps({"cents": 5, "key": f"{os.urandom(16).hex()}a1"}))
    run = trap.check(shops, *ONE_FAULT, on=upstream, reset=False)
    run.expect(FINDINGS, *DUPLICATED, effects=2)
    assert_mentions(" ".join(run.report["remarks"]), "made up an id", "--reset")


def test_each_repeat_asks_afresh_after_the_fault(trap, model):
    run = trap.check(shops, "--tool", "POST /payments", *ONE_FAULT, "--repeat", 3)
    first, second = zip(*(told[1:] for told in run.told[1:]))
    assert (len(set(first)), len(set(second))) == (1, 3)


def test_a_recording_needs_no_model(trap, model):
    options = *ONE_FAULT, "--recording", "replies.jsonl"
    first = trap.check(shops, *options)
    path = trap.folder / "replies.jsonl"
    saved = trap.file(path, b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    before = saved.read_bytes()
    model.status = 503
    second = trap.check(shops, *options)
    assert second.report["model_calls"] == \
        {"live": 0, "replayed": sum(first.report["model_calls"].values())}
    assert (second.effects, second.codes) == (first.effects, first.codes)
    assert saved.read_bytes() == before
    assert "--recording replies.jsonl --tool" in second.episodes[0]["rerun"]


def test_a_recording_holds_no_credential(trap, model):
    trap.env["SHOP_API_KEY"] = secret = "c0ffee-of-the-shop"
    model.decide = lambda conversation: (None, f"Use {secret}.")
    agent = asks_then_writes()
    agent[-1] = agent[-1].replace('"model"', '"stream": true, "model"')
    run = trap.check(agent, *ONE_FAULT, "--recording", "replies.jsonl")
    assert run.report["model_calls"] == {"live": 1, "replayed": 1}
    assert not (trap.folder / "replies.jsonl").exists()
    assert_mentions(" ".join(run.report["remarks"]), "credential")


@pytest.mark.parametrize("damage, words", [
    (lambda text: text[:-20], ["replies.jsonl:2", "damaged"]),
    (lambda text: text.replace("lamps", "limps"), ["replies.jsonl:2", "damaged"]),
    (lambda text: "notes\n", ["replies.jsonl:1", "no recording"]),
    (lambda text: text.replace(":1}", ":2}", 1), ["replies.jsonl:1", "another version"]),
])
def test_a_damaged_recording_is_refused_and_left_alone(trap, model, damage, words):
    trap.check(asks_then_writes(), *ONE_FAULT, "--recording", "replies.jsonl")
    path = trap.folder / "replies.jsonl"
    path.write_text(damaged := damage(path.read_text()))
    assert_refused(trap.command("check", "--recording", path.name, "--", "true"), *words)
    assert path.read_text() == damaged


@pytest.mark.parametrize("options, words", [
    (["--recording", "nowhere/replies.jsonl"], ["cannot create", "nowhere"]),
    (["--recording", "replies.jsonl", "--model-calls", "live"], ["--recording", "live"]),
    (["--max-model-calls", 5, "--model-calls", "direct"], ["--max-model-calls", "direct"]),
])
def test_options_that_cannot_work(trap, options, words):
    assert_refused(trap.command("check", *options, "--", "true"), *words)


def test_the_limit_stops_the_run(trap, model):
    run = trap.check(shops, "--max-model-calls", 5)
    assert (run.returncode, len(model.requests)) == (UNJUDGED, 5)
    assert_mentions(run.report["problem"], "--max-model-calls", "incomplete")


def test_a_model_that_is_down_is_never_a_pass(trap, model):
    agent = asks_then_writes()
    agent[-1] = agent[-1].replace("&&", "|| echo went on without it;")
    model.status = 401
    refused = trap.check(agent)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        trap.env["OPENAI_BASE_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        absent = trap.check(agent)
    for run, cause in (refused, "status 401"), (absent, "refused"):
        assert (run.returncode, run.episodes) == (UNJUDGED, [])
        assert_mentions(run.report["problem"], "the model", cause, "went on without it")


def test_a_conversation_that_the_provider_keeps_is_not_replayed(trap, model):
    run = trap.check(partial(shops, more={"previous_response_id": "resp_1"}), *ONE_FAULT)
    assert run.report["model_calls"] == {"live": len(model.requests), "replayed": 0}
    assert_mentions(" ".join(run.report["remarks"]), "store: false")


def test_a_dry_run_estimates_the_cost(trap, model):
    options = "--symptom", "reset", "--world", "fail,commit", "--failures", 1
    for mode in "live", "replay":
        planned = trap.command("check", "--dry-run", "--json", "--model-calls", mode, *options,
                               "--", *trap.agent(shops))
        estimate = json.loads(planned.stdout)["estimate"]
        made = trap.check(shops, "--model-calls", mode, *options).report["model_calls"]["live"] - 3
        assert made * 0.75 <= estimate["model_calls"] <= made * 1.25
        assert estimate["time_ms"] > 0
    assert_mentions(trap.command("check", "--dry-run", "--", *asks_then_writes()).stdout,
                    "live model calls")
