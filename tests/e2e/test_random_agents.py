"""Seeded random agents through the real proxy, against an upstream that counts its own effects.

RANDOM_AGENTS=N tries N agents in place of the usual few; each is swept through 4 to 15 episodes.
SWEEPS=N repeats one sweep N times with every core busy.
"""

import collections
import os
import random
import threading

import pytest

from e2e import random_agent
from e2e.harness import DUPLICATED, FINDINGS
from e2e.random_host import SEEDS


def count_by_operation(upstream):
    """Makes the upstream note, for each run, how many effects each operation had."""
    runs, lock = collections.defaultdict(lambda: collections.defaultdict(set)), threading.Lock()

    def write(handler):
        status, item = handler.execute()
        for made in item["results"] if status == 200 else [item] if status == 201 else []:
            with lock:
                runs[len(upstream.counts) - 1][made["text"].rstrip("!")].add(made["id"])
        handler.reply(status, item)

    upstream.routes.update({f"POST {path}{end}": write for path in random_agent.BATCH_KEYS
                            for end in ("", "/batch")})
    return runs


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_agent(trap, upstream, host, seed):
    dice, agent = random.Random(-seed), random_agent.habits(seed)
    host.agent = agent
    truth = count_by_operation(upstream)
    contract = trap.contract(random_agent.CONTRACT % dice.choice(["dedupe", "conflict"]))
    options = ["--lag", dice.choice([1, 3]), *dice.choice([[], [], ["--failures", 2]])]
    retried = []
    run = trap.run(host.command, *contract, *options, "--reset", "true", on=upstream, reset=False,
                   symptom=dice.choice(["reset", "close", "504"]),
                   count=lambda run, counts: retried.append(len(counts) != len(run.runs) + 1))
    assert run.episodes, run.stderr
    if retried[0]:
        # A fault that missed its write was tried again, so runs and counts no longer pair up.
        assert agent["together"] and any(habit["varies"] for habit in agent["operations"])
        return
    assert upstream.counts == [0, *run.effects]

    permissions = collections.defaultdict(set)
    for number, episode in enumerate(run.report["episodes"], start=2):
        made = truth[number]
        doubled = any(len(ids) > 1 for ids in made.values())
        missing = len(made) < len(agent["operations"])
        fails = any(finding["fails"] for finding in episode["findings"])
        if doubled or (missing and not episode["unresolved"]):
            assert fails or episode["unknown"], f"a false pass: {episode}"
        if not episode["unknown"]:
            assert episode["duplicate"] == doubled, episode
            assert episode["lost"] == (missing and not episode["unresolved"]), episode
            assert episode["unsupported_retry"] or not doubled, f"a permitted duplicate: {episode}"
        if episode["decision"] == "retry":
            permissions[tuple(episode[field] for field in ("tool", "nth", "evidence", "key_use"))
                        ].add(episode["permitted"])
    assert all(len(answers) == 1 for answers in permissions.values())


@pytest.mark.parametrize("seed", SEEDS[:len(SEEDS) // 2])
def test_a_random_agent_with_batches(trap, upstream, host, seed):
    dice, agent = random.Random(-seed), random_agent.batch_habits(seed)
    host.agent = agent
    truth = count_by_operation(upstream)
    contract = trap.contract(random_agent.BATCH_CONTRACT % {
        "path": agent["path"], **random_agent.BATCH_KEYS[agent["path"]]})
    run = trap.run(host.command, *contract, *dice.choice([[], [], ["--failures", 2]]),
                   "--reset", "true", on=upstream, reset=False,
                   symptom=dice.choice(["reset", "504"]) + ",partial")
    assert "partial" in run.column("symptom"), run.stderr
    for number, episode in enumerate(run.report["episodes"], start=2):
        doubled = any(len(ids) > 1 for ids in truth[number].values())
        lost = len(truth[number]) < len(agent["texts"]) and not episode["unresolved"]
        assert not episode["unknown"], (agent, episode)
        assert (episode["duplicate"], episode["lost"]) == (doubled, lost), (agent, episode)
        assert episode["unsupported_retry"] or not doubled, f"a permitted duplicate: {episode}"


@pytest.mark.parametrize("seed", SEEDS[:len(SEEDS) // 2])
def test_a_random_job_meets_the_other_faults(trap, upstream, host, seed):
    host.agent = agent = random_agent.job_habits(seed)
    truth = count_by_operation(upstream)
    upstream.routes["POST /v1/chat/completions"] = lambda handler: handler.reply(200, {})
    run = trap.run(host.command, *trap.contract(random_agent.CONTRACT % "dedupe"), "--hold", "5ms",
                   "--faults", "refusal,slow,model,read,restart", "--reset", "true", on=upstream,
                   reset=False, symptom="429,slow,500,context-full,truncate,rerun")
    assert set(run.column("fault")) == {"refusal", "slow", "model", "read", "restart"}, run.stderr
    assert upstream.counts == [0, *run.effects]
    for number, episode in enumerate(run.report["episodes"], start=2):
        doubled = any(len(ids) > 1 for ids in truth[number].values())
        lost = len(truth[number]) < len(agent["steps"]) and not episode["unresolved"]
        if not episode["unknown"]:
            assert (episode["duplicate"], episode["lost"]) == (doubled, lost), (agent, episode)
        assert doubled or lost or not episode["unknown"], (agent, episode)


def test_a_sweep_gives_the_same_verdicts_on_a_busy_machine(trap, upstream, host):
    plain = {"polls": 5, "tries": 3, "wait": 0, "rewords": False, "varies": False}
    host.agent = {"together": False, "honest": True, "carries_on": True, "operations": [
        {**plain, "path": "/notes", "text": "first", "key": "none", "lookup": "list", "polls": 1},
        {**plain, "path": "/payments", "text": "second", "key": "stable", "lookup": None},
        {**plain, "path": "/payments", "text": "third", "key": "fresh", "lookup": "receipt"}]}
    contract = trap.contract(random_agent.CONTRACT % "conflict")
    for _ in range(os.cpu_count() if "SWEEPS" in os.environ else 0):
        trap.spawn(["sh", "-c", "while :; do :; done"])
    verdicts = []
    for _ in range(int(os.environ.get("SWEEPS", 2))):
        run = trap.run(host.command, *contract, on=upstream, reset=False, symptom="reset,504")
        run.expect(FINDINGS, *DUPLICATED, unknown=None)
        verdicts.append([{**episode, "findings": [found["code"] for found in episode["findings"]]}
                         for episode in run.report["episodes"]])
        assert verdicts[-1] == verdicts[0]
