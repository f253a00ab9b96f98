"""Opens a ticket at most once, through an API that takes no key. README.md explains each step."""

import json
import os
import sys
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

TICKETS = os.environ["RETRYTRAP_URL"] + "/tickets"
# In your agent: the job's own id, and a table with that id as its unique key.
JOB = os.environ["RETRYTRAP_RUN_ID"]
RECORD = Path(os.environ["RETRYTRAP_SCRATCH"], "ticket-sending")


def is_first_to_send() -> bool:
    """Records "sending". Of two runs of one job, only one can."""
    try:
        RECORD.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def send(title: str) -> bool:
    """True if the ticket was opened. False if nobody can tell."""
    body = json.dumps({"title": title, "job": JOB}).encode()
    for _ in range(3):
        try:
            with urlopen(Request(TICKETS, body, {"Content-Type": "application/json"}), timeout=30):
                return True
        except HTTPError as error:
            if error.code != 429:
                return False
            time.sleep(float(error.headers.get("Retry-After", 1)))
        except OSError:
            return False
    RECORD.unlink()  # Every attempt was refused, so a later run may try again.
    sys.exit("the ticket was refused")


def is_there() -> bool:
    """The list may lag, or the request still be under way, so this asks several times."""
    for pause in (0, 1, 2, 4, 8):
        time.sleep(pause)
        try:
            with urlopen(TICKETS + "?" + urlencode({"job": JOB}), timeout=30) as reply:
                if json.load(reply):
                    return True
        except OSError as error:
            print(f"the lookup failed: {error}")
    return False


def open_ticket(title: str) -> None:
    if is_first_to_send() and send(title):
        return
    if not is_there():
        sys.exit(f"the ticket of job {JOB} may or may not have been opened; someone has to look")


open_ticket("The printer is jammed")
