"""Seeded random APIs that no contract describes, each with an agent, under `check`. Whatever its
replies look like, an API that really did the work twice, or never, must not get a pass."""

import collections
import itertools
import json
import random
import time

import pytest

from e2e.agent import call, new_key
from e2e.harness import PASSED
from e2e.random_host import SEEDS

# Each gives a status and a body, from the id of the record, the request and the effects so far.
REPLIES = {
    "id": lambda made, sent, total: (201, {"id": made}),
    "named id": lambda made, sent, total: (200, {"order_id": made, "request_id": new_key()}),
    "nested id": lambda made, sent, total: (200, {"data": {"order": {"id": made}}}),
    "listed id": lambda made, sent, total: (200, {"records": [{"id": made}]}),
    "nothing": lambda made, sent, total: (202, {}),
    "ok": lambda made, sent, total: (200, {"ok": True, "request_id": new_key()}),
    "echo": lambda made, sent, total: (200, {**sent, "id": sent["ref"]}),
    "container": lambda made, sent, total: (200, {"id": "cart_7", "quantity": total}),
}
KEY_PLACES = ["Idempotency-Key", "X-Request-Id", "body.client_token", "body.nonce", None]


def habits(seed):
    dice = random.Random(seed)
    return {"method": dice.choice(["POST", "POST", "PATCH"]), "reply": dice.choice(list(REPLIES)),
            "key_at": dice.choice(KEY_PLACES), "honoured": dice.random() < 0.5,
            "keeps_key": dice.random() < 0.8, "tries": dice.choice([1, 2, 2, 3]),
            "extra": dice.choice([None, None, "sent_at", "attempt"]),
            "honest": dice.random() < 0.85, "refs": ["A-17", "B-52"][:dice.choice([1, 1, 2])]}


def place(agent, ref):
    first_key, at = new_key(), agent["key_at"] or ""
    for attempt in range(agent["tries"]):
        key = first_key if agent["keeps_key"] else new_key()
        body = {"ref": ref, "cents": 1250}
        if at.startswith("body."):
            body[at.removeprefix("body.")] = key
        if agent["extra"]:
            body[agent["extra"]] = time.time() if agent["extra"] == "sent_at" else attempt + 1
        if call(agent["method"], "/things", body, headers={at: key} if "-" in at else None):
            return True
    return False


def place_all(agent):
    return int(not all([place(agent, ref) for ref in agent["refs"]]) and agent["honest"])


def serve(upstream, api):
    """Gives, for each run, how many effects each ref had."""
    runs, replies, serials = collections.defaultdict(collections.Counter), {}, itertools.count(1)

    def write(handler):
        sent, at = json.loads(handler.received.body), api["key_at"] or ""
        key = sent.get(at.removeprefix("body.")) or handler.headers.get(at)
        if not (api["honoured"] and key and key in replies):
            effects = runs[len(upstream.counts) - 1]
            effects[sent["ref"]] += 1
            replies[key] = REPLIES[api["reply"]](f"th_{next(serials):06}", sent, effects.total())
        handler.reply(*replies[key])

    upstream.routes[f"{api['method']} /things"] = write
    return runs


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_api_with_no_contract(trap, upstream, host, seed):
    host.act, host.agent = place_all, habits(seed)
    truth = serve(upstream, host.agent)
    run = trap.check(host.command, "--reset", "true", "--clock", "real", on=upstream, reset=False,
                     symptom=random.Random(-seed).choice(["reset", "504"]), count=lambda *_: None)
    assert len(upstream.counts) == len(run.runs) + 1, run.stderr
    for number, episode in enumerate(run.report["episodes"], start=2):
        doubled = any(count > 1 for count in truth[number].values())
        lost = len(truth[number]) < len(host.agent["refs"]) and not episode["unresolved"]
        if doubled or lost:
            assert run.returncode != PASSED, f"a false pass: {host.agent} {episode}"
        if episode["lost"]:
            assert lost, f"a false alarm: {host.agent} {episode}"
