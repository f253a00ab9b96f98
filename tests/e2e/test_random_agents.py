"""Seeded random agents through the real proxy, against an upstream that counts its own effects.

RANDOM_AGENTS=N tries N agents in place of the usual few; each is swept through 4 to 15 episodes.
"""

import collections
import os
import random
import sys

import pytest

from e2e import random_agent
from e2e.upstream import fields_of

SEEDS = range(int(os.environ.get("RANDOM_AGENTS", 40)))


def count_by_operation(upstream):
    """Makes the upstream note, for each run, how many effects each operation had."""
    runs = []

    def write(handler):
        status, item = handler.execute()
        del runs[len(upstream.counts):]
        runs.extend(collections.defaultdict(set) for _ in range(len(upstream.counts) - len(runs)))
        if status == 201:
            runs[-1][fields_of(handler.received.body)["text"].rstrip("!")].add(item["id"])
        handler.reply(status, item)

    upstream.routes.update({"POST /notes": write, "POST /payments": write})
    return runs


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_agent(trap, upstream, seed):
    dice, agent = random.Random(-seed), random_agent.habits(seed)
    truth = count_by_operation(upstream)
    contract = trap.contract(random_agent.CONTRACT % dice.choice(["dedupe", "conflict"]))
    options = ["--lag", dice.choice([1, 3]), *dice.choice([[], [], ["--failures", 2]])]
    retried = []
    run = trap.run([sys.executable, "-S", random_agent.__file__, seed], *contract, *options,
                   on=upstream, symptom=dice.choice(["reset", "close", "504"]),
                   count=lambda run, counts: retried.append(len(counts) != len(run.runs) + 1))
    assert run.episodes, run.stderr
    assert all(told == [True] for told in run.told), "a thread of the agent broke"
    if retried[0]:
        # A fault that missed its write was tried again, so runs and counts no longer pair up.
        assert agent["together"] and any(habit["varies"] for habit in agent["operations"])
        return
    assert upstream.counts == [0, *run.effects]

    truth += [{}] * (len(upstream.counts) - len(truth))
    permissions = collections.defaultdict(set)
    for episode, made in zip(run.report["episodes"], truth[2:]):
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
