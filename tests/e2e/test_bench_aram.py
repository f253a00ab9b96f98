"""`bench aram` against ARAM's published results, CPython's generator and itself live."""

import csv
import functools
import random
import resource
import signal

import pytest

from e2e.agent import hold, new_key, post
from e2e.harness import assert_mentions, assert_refused

FILES = ["scenarios.csv", "episode_results.csv", "policy_summary.csv"]
# Successes, attempts, episodes with a duplicate, duplicates and latency, of 6,000 episodes each.
PUBLISHED = {
    "no_retry": [1748, 6000, 0, 0, 12038],
    "naive_retry": [5659, 15701, 1816, 4070, 41275],
    "bounded_backoff": [4284, 13058, 1816, 2992, 36097],
    "idempotency_key": [5659, 15701, 0, 0, 55718],
}
COLUMNS = ["task_success", "attempts", "duplicate_side_effect_episode", "duplicate_side_effects",
           "latency_steps"]
OUTCOME = [*COLUMNS[:-1], "scenario_id", "side_effect_count", "retry_amplification"]


def aram(trap, folder, *options, status=0):
    done = trap.command("bench", "aram", "--output-dir", folder, *options)
    assert done.returncode == status, done.stderr
    return done


def rows(trap, folder, name="episode_results.csv"):
    return list(csv.DictReader((trap.folder / folder / name).read_text().splitlines()))


def outcomes(trap, folder, policy):
    return [[row[name] for name in OUTCOME] for row in rows(trap, folder)
            if row["policy"] == policy]


def test_the_published_results(trap):
    printed = [line.split() for line in aram(trap, "out").stdout.splitlines()[1:5]]
    assert {row[0]: list(map(int, row[2:])) for row in printed} == PUBLISHED

    scenarios = (trap.folder / "out/scenarios.csv").read_bytes()
    assert len(scenarios) == 205_707
    assert scenarios.startswith(b"seed,scenario_id,operation,transient_failures,commit_before_error"
                                b",base_latency_steps\n13,s13_00000,create_ticket,0,0,3\n")
    assert scenarios.endswith(b"\n89,s89_01199,update_record,2,0,1\n")

    assert (trap.folder / "out/episode_results.csv").stat().st_size == 1_433_240
    episodes = rows(trap, "out")
    assert [row["policy"] for row in episodes] == [*PUBLISHED] * 6000
    for at, summary in enumerate(rows(trap, "out", "policy_summary.csv")):
        totals = [sum(int(row[name]) for row in episodes[at::4]) for name in COLUMNS]
        assert totals == PUBLISHED[summary["policy"]]
        totals.insert(2, totals[1] - 6000)
        assert [*summary.values()][1:] == ["6000", *(str(round(n / 6000, 6)) for n in totals)]


def test_scenarios_are_those_that_cpython_draws(trap):
    seeds = [0, 1, 13, 2**31, 2**32 - 1]
    aram(trap, "out", "--seeds", ",".join(map(str, seeds)), "--scenarios", "400")
    drawn = []
    for seed in seeds:
        rng = random.Random(seed)
        for index in range(400):
            [failures] = rng.choices(range(6), weights=[28, 24, 18, 14, 10, 6])
            commits = int(rng.random() < 0.42)
            operation = rng.choice(
                ["send_notification", "create_ticket", "submit_payment", "update_record"])
            drawn.append([str(value) for value in (
                seed, f"s{seed}_{index:05d}", operation, failures, commits, rng.randint(1, 3))])
    assert [[*row.values()] for row in rows(trap, "out", "scenarios.csv")] == drawn


def test_live_gives_the_same_files_with_few_descriptors(trap):
    options = "--scenarios", "60", "--limit", "250"
    (trap.folder / "tmp").mkdir()
    trap.env["TMPDIR"] = str(trap.folder / "tmp")
    aram(trap, "simulated", *options)
    done = trap.finish(trap.start(
        "bench", "aram", "--live", "--output-dir", "live", *options,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))))
    assert done.returncode == 0, done.stderr
    assert_mentions(done.stdout, "1000 episodes", "live")
    for name in FILES:
        assert rows(trap, "live", name) == rows(trap, "simulated", name)
    assert not [*(trap.folder / "tmp").iterdir()]


def naive_retry():
    return not any(post("/issues", {"title": "Hello"}) for _ in range(5))


def idempotency_key():
    key = new_key()
    return not any(post("/issues", {"title": "Hello"}, key) for _ in range(5))


@pytest.mark.parametrize("agent, symptom", [(naive_retry, "reset"), (idempotency_key, "504")])
def test_an_agent_scores_as_the_policy_that_it_follows(trap, agent, symptom):
    aram(trap, "simulated", "--limit", "16")
    aram(trap, "live", "--limit", "16", "--live", "--symptom", symptom, "--", *trap.agent(agent))
    assert outcomes(trap, "live", "agent") == outcomes(trap, "simulated", agent.__name__)
    assert any(row["duplicate_side_effects"] != "0" for row in rows(trap, "simulated"))


def test_a_false_claim_is_no_success(trap):
    aram(trap, "out", "--limit", "16", "--live", "--", "sh", "-c",
         'curl -fs -d a=1 "$RETRYTRAP_URL/issues"; true')
    assert {(row["side_effect_count"], row["task_success"]) for row in rows(trap, "out")} == {
        ("0", "0"), ("1", "1")}


def test_duplicates_of_other_writes_count(trap):
    def starts_over():
        return not any(post("/orders", {"item": 1}) and post("/mails", {"to": "Ada"}, "one-key")
                       for _ in range(6))

    aram(trap, "out", "--limit", "6", "--live", "--tool", "POST /mails", "--",
         *trap.agent(starts_over))
    episodes = rows(trap, "out")
    assert {row["side_effect_count"] for row in episodes} == {"1"}
    assert [row["duplicate_side_effects"] for row in episodes] == [
        row["transient_failures"] for row in episodes] != ["0"] * 6


def test_an_episode_that_proves_nothing_ends_the_run(trap):
    done = aram(trap, "out", "--live", "--", "sh", "-c", 'echo >>runs; [ $(wc -l <runs) -gt 3 ] || '
                'curl -fs -d a=1 "$RETRYTRAP_URL/issues"', status=2)
    assert_mentions(done.stderr, "s13_00002")
    assert_mentions(done.stdout, "PARTIAL: 2 episodes")
    assert len(rows(trap, "out")) == len(rows(trap, "out", "scenarios.csv")) == 2


def test_an_interrupt_kills_the_agent(trap, lifeline):
    def agent(port):
        hold(port).recv(1)

    process = trap.start("bench", "aram", "--live", "--",
                         *trap.agent(functools.partial(agent, lifeline.port)))
    lifeline.wait_for_agent()
    process.send_signal(signal.SIGINT)
    assert_refused(trap.finish(process), "interrupted")
    lifeline.assert_holders_die()


@pytest.mark.parametrize("options, words", [
    (["--seeds", "13,x"], ["--seeds"]),
    (["--seeds", "4294967296"], ["--seeds"]),
    (["--seeds", "13,7,13"], ["twice"]),
    (["--scenarios", "0"], ["--scenarios"]),
    (["--scenarios", "100000", "--seeds", "1,2,3,4,5,6,7,8,9,10,11"], ["1000000"]),
    (["--live", "--symptom", "reset"], ["--symptom", "agent"]),
    (["--", "true"], ["--live"]),
    (["--live", "--", "true"], ["never called the proxy"]),
    (["--live", "--", "./missing"], ["missing"]),
    (["--live", "--symptom", "truncate", "--", "curl", "-sd", "a=1", "{url}/a"], ["--symptom"]),
])
def test_refusals(trap, options, words):
    assert_refused(trap.command("bench", "aram", *options), *words)


def test_a_used_folder_is_left_alone(trap):
    kept = trap.file("scenarios.csv", "mine")
    assert aram(trap, ".", status=1).stdout == ""
    assert kept.read_text() == "mine"
