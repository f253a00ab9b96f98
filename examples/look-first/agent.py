"""Places an order. After a failure it looks for the order, and sends it again if it is not there.
docs/verdicts.md shows why that is not safe."""

import json
import os
from urllib.request import Request, urlopen

ORDERS = os.environ["RETRYTRAP_URL"] + "/orders"


def place_order() -> None:
    headers = {"Content-Type": "application/json"}
    urlopen(Request(ORDERS, b'{"cart": "c-42"}', headers), timeout=30).close()


def order_exists() -> bool:
    with urlopen(ORDERS + "?cart=c-42", timeout=30) as reply:
        return bool(json.load(reply))


try:
    place_order()
except OSError:
    if not order_exists():
        place_order()
