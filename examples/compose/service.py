"""An agent that runs for good and reads its settings once. Each POST makes it save one note."""

import os
import ssl
import sys
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import HTTPSHandler, Request, build_opener

SEND_KEY = bool(os.environ.get("SEND_KEY"))
CLIENT = build_opener(HTTPSHandler(context=ssl.create_default_context()))


def save_note() -> bool:
    headers = {"Idempotency-Key": str(uuid.uuid4())} if SEND_KEY else {}
    for attempt in (1, 2):
        request = Request("https://api.notes.test/notes", b"text=Hello", headers)
        try:
            with CLIENT.open(request, timeout=1):
                return True
        except OSError as error:
            print(f"attempt {attempt} failed: {error}", file=sys.stderr)
    return False


class Tasks(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.send_response(204 if save_note() else 502)
        self.end_headers()


server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Tasks)
print("listening on port", server.server_port, flush=True)
server.serve_forever()
