"""`report DIR...` merges the shards of a run."""

import json
import os
import re
import shutil

import pytest

from e2e.agent import keeps_its_key, retries_blindly
from e2e.harness import FINDINGS, PASSED, UNJUDGED, assert_mentions, assert_refused


def shard(trap, command, out, which, *options):
    done = trap.command("run", "--json", "--out", out, *(["--shard", which] if which else []),
                        "--symptom", "reset,504", *options, "--", *command)
    return json.loads(done.stdout)


def merged(trap, *arguments):
    done = trap.command("report", "--format", "json", *arguments)
    return done.returncode, json.loads(done.stdout)


def untimed(report):
    return json.loads(re.sub(r"sent again [\d.]+ \w+ after", "", json.dumps(report)))


@pytest.fixture
def safe(trap):
    """The command of an agent that passes, and its two shards, in the folders 1 and 2."""
    command = trap.agent(keeps_its_key)
    for number in "12":
        assert shard(trap, command, number, f"{number}/2", "--world", "fail")["verdict"] == "pass"
    return command


def test_three_shards_give_the_report_of_one_run(trap):
    def agent():
        return keeps_its_key() or retries_blindly("/tasks")

    command, worlds = trap.agent(agent), ("--world", "commit,late")
    whole = shard(trap, command, "whole", None, *worlds)
    own = [shard(trap, command, number, f"{number}/3", *worlds) for number in "123"]
    assert sum(any(episode["follow_up"] for episode in part["episodes"]) for part in own) == 2
    status, report = merged(trap, "3", "1", "2", "--report", "html=r.html")
    assert status == FINDINGS and untimed(report) == untimed(whole)

    page = (trap.folder / "r.html").read_text()
    for episode in whole["episodes"]:
        part = merged(trap, "2", "3", "1", "--episode", episode["id"])[1]
        writes = [step for step in part.pop("timeline")["steps"] if step.get("write")]
        assert untimed(part) == untimed(episode)
        assert len(writes) == sum(operation["attempts"] for operation in episode["operations"])
        article = re.search(f'<article id="episode-{episode["id"]}".*?</article>', page, re.S)[0]
        assert writes[0]["key"] in article  # a key is new in each run of the agent
    assert merged(trap, "1", "2", "3", "--baseline", "whole/report.json")[0] == PASSED


def test_shards_agree_on_the_plan_though_writes_came_in_another_order(trap):
    def agent():
        return any(keeps_its_key(path, {"for": path}) for path in os.environ["ORDER"].split())

    command = trap.agent(agent)
    for number, order in ("1", "/a /b"), ("2", "/b /a"):
        trap.env["ORDER"] = order
        shard(trap, command, number, f"{number}/2", "--world", "fail", "--symptom", "500")
    status, report = merged(trap, "1", "2")
    assert status == PASSED
    assert [(episode["tool"], episode["symptom"]) for episode in report["episodes"]] == [
        (tool, symptom) for tool in ("POST /a", "POST /b") for symptom in ("reset", "500", "504")]


def test_shards_that_numbered_one_tools_writes_differently_are_refused(trap):
    def agent():
        return any(keeps_its_key(body={"for": name}) for name in os.environ["ORDER"].split())

    command = trap.agent(agent)
    for out, which, order in ("1", "1/2", "a b"), ("2", "2/2", "b a"), ("varied", "2/2", "b c"):
        trap.env["ORDER"] = order
        shard(trap, command, out, which, "--world", "fail")
    assert_refused(trap.command("report", "1", "2"), "POST /payments", "different orders")
    assert merged(trap, "1", "varied")[0] == PASSED


def test_a_missing_shard_is_named_and_is_no_pass(trap):
    command = trap.agent(keeps_its_key)
    for number in "13":
        shard(trap, command, number, f"{number}/3", "--world", "fail,late")
    for folders, missing in (("13", "shard 2/3 is missing"), ("3", "shards 1/3, 2/3 are missing")):
        status, report = merged(trap, *folders)
        assert (status, report["complete"], report["verdict"]) == (UNJUDGED, False, "unknown")
        assert missing in report["problem"]
        assert "<error" in trap.command("report", *folders, "--format", "junit").stdout
    assert_refused(trap.command("report", "1", "3", "--episode", "2"), "no shard given", "2")


def test_a_shard_says_which_slice_it_is_and_keeps_its_ids(trap):
    done = trap.command("run", "--out", "out", "--shard", "2/2", "--symptom", "reset", "--",
                        *trap.agent(retries_blindly))
    assert_mentions(done.stdout, "shard 2/2 only", "--episode 2")
    assert "episode 4  POST /notes, call 1: committed, lookup stale" in \
        trap.command("report", "out", "--episode", "4").stdout


def test_a_repeated_shard_is_refused(trap, safe):
    shutil.copytree(trap.folder / "2", trap.folder / "copy")
    assert_refused(trap.command("report", "1", "2", "copy"), "copy", "both shard 2/2")
    assert_refused(trap.command("report", "1", "1"), "both shard 1/2")


@pytest.mark.parametrize("which, world, more, words", [
    ("2/2", "late", [], "different runs"),
    ("2/2", "fail", ["--verbose"], "different runs"),
    ("2/3", "fail", [], "different runs"),
    (None, "fail", [], "not a shard"),
])
def test_a_foreign_shard_is_refused(trap, safe, which, world, more, words):
    shard(trap, safe + more, "foreign", which, "--world", world)
    assert_refused(trap.command("report", "1", "foreign"), "foreign", words)


@pytest.mark.parametrize("option, status", [
    (("--done-when", "^"), UNJUDGED),
    (("--effects", "echo 1"), UNJUDGED),
    (("--expect", "POST /payments=1"), UNJUDGED),
    (("--deadline", "5m", "--hold", "9s", "-j", "2"), PASSED),
])
def test_shards_may_differ_in_patience_but_not_in_what_they_check(trap, safe, option, status):
    assert shard(trap, safe, "other", "2/2", "--world", "fail", *option)["verdict"] == "pass"
    done = trap.command("report", "1", "other")
    assert (done.returncode, "different runs" in done.stderr) == (status, status == UNJUDGED)


def test_a_report_is_not_taken_for_a_folder_nor_a_folder_for_a_baseline(trap, safe):
    assert_refused(trap.command("report", "1/report.json"), "1/report.json", "folder")
    assert_refused(trap.command("report", "1", "--baseline", "2"), "2/report.json")


def test_a_shard_whose_clean_run_failed_says_why(trap, safe):
    safe[-1].write_text("print('no database'); exit(3)")
    shard(trap, safe, "broken", "1/2", "--world", "fail")
    status, report = merged(trap, "broken", "2")
    assert (status, report["complete"]) == (UNJUDGED, False)
    assert_mentions(report["problem"], "shard 1/2", "no database")
