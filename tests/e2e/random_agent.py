"""An agent whose habits come from a seed: keys, lookups, waits, rewording, several operations and
concurrency. Its choices depend only on the seed and on what it sees."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

from e2e.agent import get, new_key, post

CONTRACT = """
    note: {http: POST /notes}
    payment:
      http: POST /payments
      key: {at: header.Idempotency-Key, mismatch: reject, in_flight: %s}
    payments: {http: GET /payments, looks_up: payment, evidence: fresh}
    receipt:
      http: GET /receipts/{key}
      looks_up: payment
      by: {path.key: header.Idempotency-Key}
      evidence: authoritative
      state: reply.status
      answers: {committed: settled, in_flight: pending, not_executed: none}
"""


def habits(seed):
    dice = random.Random(seed)
    operations = [{
        "path": dice.choice(["/notes", "/payments", "/payments"]),
        "text": f"operation {number}",
        "key": dice.choice(["stable", "stable", "stable", "fresh", "none", "late"]),
        "lookup": dice.choice([None, None, "list", "receipt"]),
        "polls": dice.choice([1, 5]),
        "tries": dice.choice([1, 2, 2, 3]),
        "wait": dice.choice([0, 0, 0.002]),
        "rewords": dice.random() < 0.15,
        "varies": dice.random() < 0.2,
    } for number in range(dice.choice([1, 1, 2, 3]))]
    return {"operations": operations, "together": dice.random() < 0.3,
            "honest": dice.random() < 0.8, "carries_on": dice.random() < 0.5}


def look(habit, key):
    """True if the write is there, False if it may be sent again, None if it is still running."""
    if habit["lookup"] == "receipt" and key and habit["path"] == "/payments":
        return {"settled": True, "none": False}.get(get(f"/receipts/{key}").json["status"])
    return any(item["text"].startswith(habit["text"]) for item in get(habit["path"]).json)


def perform(habit):
    first_key, body = new_key(), {"text": habit["text"], "at": habit["varies"] and new_key()}
    for attempt in range(habit["tries"]):
        key = {"stable": first_key, "fresh": new_key(), "none": None,
               "late": attempt and first_key}[habit["key"]]
        if attempt and habit["rewords"]:
            body = {**body, "text": body["text"] + "!"}
        if post(habit["path"], body, key=key).status == 201:
            return True
        time.sleep(habit["wait"])
        for _poll in range(habit["polls"] if habit["lookup"] else 0):
            if found := look(habit, key):
                return True
            if found is False and habit["lookup"] == "receipt":
                break
    return False


def act(agent):
    """Gives its exit status."""
    if agent["together"]:
        with ThreadPoolExecutor(len(agent["operations"])) as pool:
            done = all(list(pool.map(perform, agent["operations"])))
    else:
        results = map(perform, agent["operations"])
        done = all(list(results) if agent["carries_on"] else results)
    return int(agent["honest"] and not done)
