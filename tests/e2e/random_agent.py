"""An agent whose habits come from a seed: keys, lookups, waits, rewording, several operations and
concurrency. Its choices depend only on the seed and on what it sees.  random_agent.py SEED"""

import random
import sys
import threading
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from e2e.agent import get, new_key, post, tell  # noqa: E402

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


def main(seed):
    agent, results = habits(seed), []
    threads = [threading.Thread(target=lambda habit=habit: results.append(perform(habit)))
               for habit in agent["operations"]]
    for thread in threads:
        if not all(results) and not agent["carries_on"] and not agent["together"]:
            break
        thread.start()
        if not agent["together"]:
            thread.join()
    for thread in threads:
        if thread.ident:
            thread.join()
    tell(len(results) == sum(bool(thread.ident) for thread in threads))
    return agent["honest"] and not all(results)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
