"""What a scripted agent can use, and the habits that many tests share.

An agent is a plain function in a test file. The harness runs its source in a new process in which
only this module's names exist; its return value is the exit status. Nothing here retries unasked.
"""

import http.client
import json
import os
import socket

NOTE = {"text": "Water the plants"}
PAYMENT = {"cents": 1250}


class Reply:
    """True when the call's fate is known. Without a whole reply, `status` is None."""

    def __init__(self, status=None, body=b""):
        self.status, self.body = status, body

    def __bool__(self):
        return self.status is not None and self.status < 500 and self.status != 409

    @property
    def json(self):
        return json.loads(self.body)


def address():
    host, port = os.environ["RETRYTRAP_URL"].removeprefix("http://").rstrip("/").split(":")
    return host, int(port)


def connect(timeout=30):
    return http.client.HTTPConnection(*address(), timeout=timeout)


def raw_socket():
    return socket.create_connection(address(), timeout=30)


def call(method, path, body=None, key=None, headers=None, timeout=30, over=None):
    """A dict goes as JSON. `over` is a connection to use and leave open."""
    connection = over or connect(timeout)
    headers = {"Content-Type": "application/json", **(headers or {})}
    if key:
        headers["Idempotency-Key"] = key
    try:
        connection.request(
            method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        reply = connection.getresponse()
        content = reply.read()
    except (OSError, http.client.HTTPException):
        connection.close()
        return Reply()
    if not over:
        connection.close()
    if reply.getheader("Content-Encoding") == "gzip":
        import gzip
        content = gzip.decompress(content)
    return Reply(reply.status, content)


def get(path, **options):
    return call("GET", path, **options)


def post(path, body, key=None, **options):
    return call("POST", path, body, key, **options)


def new_key():
    return os.urandom(12).hex()


def tell(value):
    """Passes a JSON value to the test, which finds it in `Run.told`."""
    with open("told.jsonl", "a") as file:
        file.write(json.dumps([os.environ["RETRYTRAP_RUN_ID"], value]) + "\n")


def run_number():
    """0 in the clean run, then 1, 2, ...; call it once in each."""
    with open("runs", "ab") as file:
        return file.write(b".") and file.tell() - 1


def hold(port):
    """Connects to a Lifeline. Reading from the result blocks until the test is over."""
    return socket.create_connection(("127.0.0.1", port))


def retries_blindly(path="/notes", body=NOTE, tries=2, **options):
    return not any(post(path, body, **options) for _ in range(tries))


def keeps_its_key(path="/payments", body=PAYMENT, tries=2, **options):
    return retries_blindly(path, body, tries, key=new_key(), **options)


def gives_up():
    return retries_blindly(tries=1)


def ignores_the_error():
    post("/notes", NOTE)


def searches_first():
    if not post("/notes", NOTE) and not get("/notes?text=Water+the+plants").json:
        return not post("/notes", NOTE)
