"""Charges a customer, with the same idempotency key on every try."""

import json
import sys
import time
from urllib.request import Request, urlopen


def charge(order: str, cents: int) -> None:
    body = json.dumps({"order": order, "cents": cents}).encode()
    headers = {"Content-Type": "application/json", "Idempotency-Key": f"charge-{order}"}
    for attempt in range(3):
        try:
            with urlopen(Request("https://api.shop.test/charges", body, headers), timeout=30):
                return
        except OSError as error:
            print(f"the charge failed: {error}")
            time.sleep(2 ** attempt)
    sys.exit(f"order {order} may or may not have been charged")


charge("order-7", 1250)
