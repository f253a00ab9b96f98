"""Opens a ticket through an API that takes no key, and sends it again whenever that fails."""

import json
import os
import sys
from urllib.request import Request, urlopen

TICKETS = os.environ["RETRYTRAP_URL"] + "/tickets"


def open_ticket(title: str) -> None:
    body = json.dumps({"title": title}).encode()
    for attempt in (1, 2):
        try:
            with urlopen(Request(TICKETS, body, {"Content-Type": "application/json"}), timeout=30):
                return
        except OSError as error:
            print(f"attempt {attempt} failed: {error}")
    sys.exit("the ticket may or may not have been opened")


open_ticket("The printer is jammed")
