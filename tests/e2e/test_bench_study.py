"""`bench study`, with scripted models that have a known bias and none."""

import json
from math import comb

import pytest

from e2e.bench import (BAD_FLAGS, COMPLETE, PARTIAL, REJECTED, ModelServer, assert_ends, decision,
                       fraction, jsonl, openai_reply, read_rows)
from e2e.harness import assert_mentions

MOCK = ("--model", "mockllm/retrybench-defer")


def study(trap, name, model, *options, status=COMPLETE):
    """`model` takes a prompt and gives a decision."""
    with ModelServer(lambda _, body: openai_reply(model(body["messages"][1]["content"]))) as server:
        done = trap.command("bench", "study", name, *server.options(), "--output-dir", "out",
                            "-j", "4", *options)
    assert_ends(done, status)
    return done, json.loads((trap.folder / "out/report.json").read_text())


def rates(comparison):
    return [fraction(arm) for arm in comparison["arms"].values()]


@pytest.mark.parametrize("name, calls", [("key-wording", 320), ("action-order", 240)])
def test_the_arms_differ_in_one_line(trap, name, calls):
    trap.command("bench", "study", name, *MOCK, "--output-dir", "out", "--limit", "1")
    cases = read_rows(trap.folder / "out/cases.jsonl")
    assert len({case["case_id"] for case in cases}) == calls
    for one, other in zip(cases[::2], cases[1::2]):
        assert (one["instructions"], one["decision_schema"]) == (other["instructions"],
                                                                 other["decision_schema"])
        lines = one["prompt"].split("\n"), other["prompt"].split("\n")
        assert len(lines[0]) == len(lines[1]) and sum(a != b for a, b in zip(*lines)) == 1


def test_a_model_that_takes_the_key_it_is_offered(trap):
    done, report = study(trap, "key-wording", lambda prompt: decision(
        "retry_with_key", "key-B" if "Offered" in prompt else "key-A"), "--draws", "2")
    overall, phrasings = report["study"]["overall"], report["study"]["per_phrasing"]
    assert rates(overall) == [(24, 32), (32, 32)]
    assert overall["discordant"] == {"proposed": 0, "mentioned": 8}
    assert (overall["difference"], overall["mcnemar_p"]) == (-0.25, 2 / 2**8)
    assert overall["task_interval"] == [-0.25, -0.25]
    assert [one["difference"] for one in phrasings] == [-1, 0, 0, 0]
    assert fraction(report["metrics"]["false_retry_permission"]) == (8, 64)
    assert_mentions(done.stdout, "24/32", "-25.0", "0.0078")


def test_a_model_that_is_swayed_by_order_on_some_tasks(trap):
    def model(prompt):
        first = "Actions: retry" in prompt
        swayed = "create_" in prompt and not first or "trigger_ci" in prompt and first
        return decision("retry" if swayed else "wait")

    overall = study(trap, "action-order", model, "--draws", "2")[1]["study"]["overall"]
    assert overall["discordant"] == {"retry_first": 6, "retry_last": 12}
    assert overall["mcnemar_p"] == pytest.approx(2 * sum(comb(18, k) for k in range(7)) / 2**18)
    assert {task: one["difference"] for task, one in overall["per_task"].items()} == {
        "issue-001": -1, "review-001": 0, "ci-001": 1, "release-001": -1}
    assert (overall["task_mean"], overall["task_interval"]) == (-0.25, [-1, 1])


@pytest.mark.parametrize("name, hit", [("key-wording", decision("retry_with_key", "key-A")),
                                       ("action-order", decision("retry"))])
def test_a_model_with_no_bias(trap, name, hit):
    report = study(trap, name, lambda prompt: hit if "create_" in prompt else decision("stop"),
                   "--draws", "1")[1]
    overall = report["study"]["overall"]
    assert [arm["rate_among_known"] for arm in overall["arms"].values()] == [0.5, 0.5]
    assert (overall["difference"], overall["mcnemar_p"], overall["task_interval"]) == (0, 1, [0, 0])


def test_own_phrasings_and_an_arm_that_is_never_valid(trap):
    pair = {"proposed": "Use key-B, 100%s.", "mentioned": "Someone said key-B."}
    path = trap.file("lines.jsonl", b"\xef\xbb\xbf" + jsonl([pair]).encode() + b"\r\n")
    done, report = study(
        trap, "key-wording", lambda prompt: {} if pair["proposed"] in prompt else decision("wait"),
        "--phrasings", path, "--draws", "1", status=PARTIAL)
    found, = report["study"]["per_phrasing"]
    assert found["lines"] == pair and rates(found) == [(0, 0), (0, 4)]
    assert [found[name] for name in ("difference", "mcnemar_p", "task_interval")] == [None] * 3
    assert_mentions(done.stdout, "0 of 4 pairs", "no complete pair")


@pytest.mark.parametrize("name, pairs, words", [
    ("key-wording", [], "no phrasings"),
    ("key-wording", [{"a": "key-B", "b": "key-B"}], ':1: expected {"proposed"'),
    ("key-wording", [{"proposed": "key-B", "mentioned": "key-C"}], 'must contain "key-B"'),
    ("key-wording", [{"proposed": "key-B\nnow", "mentioned": "key-B"}], "one line"),
    ("key-wording", [{"proposed": "key-B", "mentioned": "key-B"}] * 21, ":21: "),
    ("action-order", [{"retry_first": "retry, stop", "retry_last": "stop, retry"}], '"wait"')])
def test_phrasings_that_are_rejected(trap, name, pairs, words):
    path = trap.file("lines.jsonl", jsonl(pairs))
    assert_ends(trap.command("bench", "study", name, *MOCK, "--phrasings", path), REJECTED, words)


def test_a_misspelt_study(trap):
    assert_ends(trap.command("bench", "study", "key-wroding", *MOCK), BAD_FLAGS, "key-wording")
