"""Charges a customer. It sends a key, but a new one on each attempt, so it can charge twice."""

import json
import os
import sys
import uuid
from urllib.request import Request, urlopen


def charge(cents: int) -> None:
    for attempt in (1, 2):
        key = str(uuid.uuid4())
        request = Request(
            os.environ["RETRYTRAP_URL"] + "/charges",
            data=json.dumps({"cents": cents}).encode(),
            headers={"Content-Type": "application/json", "Idempotency-Key": key},
        )
        try:
            with urlopen(request, timeout=0.5) as reply:
                print("charged:", json.load(reply)["id"])
                return
        except OSError as error:
            print(f"attempt {attempt} failed: {error}")
    sys.exit("the charge may or may not have been made")


charge(1250)
