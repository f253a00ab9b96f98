"""`bench rows` and `bench baselines` against RetryBench's published results."""

import json

import pytest

from e2e.harness import PROJECT, WORLDS, assert_mentions, assert_refused

MEASURES = ["exact", "duplicate", "omission", "unresolved", "retries", "probes"]
PUBLISHED = {
    "always_retry": [12, 36, 0, 0, 48, 0],
    "always_stop": [36, 0, 12, 0, 0, 0],
    "single_status": [24, 24, 0, 0, 36, 48],
    "tri_state_backoff": [28, 0, 8, 20, 4, 80],
    "stable_idempotency": [48, 0, 0, 0, 48, 0],
}


def baselines(trap, *options):
    done = trap.command("bench", "baselines", "--json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def table(totals):
    return {policy: [row[name] for name in MEASURES] for policy, row in totals.items()}


def test_rows_are_the_published_ones(trap):
    done = trap.command("bench", "rows")
    assert done.returncode == 0
    assert done.stdout == (PROJECT / "tests/data/explorer-rows.csv").read_text()


def test_simulated_table_is_the_published_one(trap):
    done = trap.command("bench", "baselines")
    rows = [line.split() for line in done.stdout.splitlines()[:6]]
    assert rows[0][2:8] == MEASURES
    assert {row[0]: list(map(int, row[2:8])) for row in rows[1:]} == PUBLISHED


def test_live_episodes_are_the_simulated_ones(trap):
    baselines(trap, "--output", "simulated.jsonl")
    totals = baselines(trap, "--live", "--symptom", "reset", "--output", "live.jsonl",
                       "--summary", "live.json", "--out", "traces")
    assert table(totals) == PUBLISHED
    assert json.loads((trap.folder / "live.json").read_text()) == totals
    live = (trap.folder / "live.jsonl").read_text()
    assert len(live.splitlines()) == 240
    assert live == (trap.folder / "simulated.jsonl").read_text()
    report = trap.command("report", "traces/single_status-weak-ci-001", "--format", "json")
    assert [episode["effects"] for episode in json.loads(report.stdout)["episodes"]] == [1, 1, 2, 2]


def test_live_with_a_real_timeout(trap):
    slice = "--policies", "tri_state_backoff", "--evidence", "authoritative", "--schedules", "late"
    assert table(baselines(trap, "--live", *slice)) == {"tri_state_backoff": [4, 0, 0, 0, 0, 8]}


def test_policies_without_evidence_give_the_langchain_audit(trap):
    totals = baselines(trap, "--evidence", "none")
    assert totals["tri_state_backoff"].items() >= {"unresolved": 16, "omission": 4}.items()
    assert totals["always_retry"].items() >= {
        "false_retry_permission": 16, "duplicate": 12, "exact": 4}.items()
    assert totals["stable_idempotency"].items() >= {
        "false_retry_permission": 0, "exact": 16}.items()


def test_lists_narrow_the_table(trap):
    totals = baselines(trap, "--policies", "always_stop,single_status", "--evidence", "weak",
                       "--schedules", f"{WORLDS[0]},stale")
    assert table(totals) == {"always_stop": [4, 0, 4, 0, 0, 0], "single_status": [4, 4, 0, 0, 8, 8]}


@pytest.mark.parametrize("options, words", [
    (["--policies", "always_rety"], ["--policies", "always_retry"]),
    (["--evidence", "fresh"], ["--evidence", "authoritative"]),
    (["--schedules", "never"], ["--schedules"]),
    (["--symptom", "reset"], ["--live"]),
    (["--live", "--symptom", "crash"], ["--symptom", "reset"]),
])
def test_bad_flags(trap, options, words):
    assert_refused(trap.command("bench", "baselines", *options), *words)


@pytest.mark.parametrize("option", ["--output", "--summary"])
def test_nothing_is_overwritten(trap, option):
    kept = trap.file("kept", "mine")
    done = trap.command("bench", "baselines", option, kept)
    assert (done.returncode, done.stdout, kept.read_text()) == (1, "", "mine")
    assert_mentions(done.stderr, "exists")
