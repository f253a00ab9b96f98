"""Runs a random agent in the test's process, since starting Python would cost most of an episode.
The swept command only hands over its variables, and exits with the status that it gets back."""

import os
import socketserver
import threading

from e2e import random_agent
from e2e.upstream import Request

SEEDS = range(int(os.environ.get("RANDOM_AGENTS", 20)))
VARIABLES = "RETRYTRAP_URL", "RETRYTRAP_URL_MAIL", "RETRYTRAP_RUN_ID"


class Host(socketserver.TCPServer):
    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), None)
        self.upstream, self.agent, self.errors = upstream, None, []
        self.act = random_agent.act
        self.command = ["bash", "-c", f"exec 3<>/dev/tcp/127.0.0.1/{self.server_address[1]} && "
                        f"echo ${' $'.join(VARIABLES)} >&3 && read status <&3 && exit $status"]
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()
        for name in VARIABLES:
            os.environ.pop(name, None)

    def finish_request(self, request, address):
        given = dict(zip(VARIABLES, request.makefile().readline().split()))
        if os.environ.get("RETRYTRAP_RUN_ID") != given["RETRYTRAP_RUN_ID"]:
            self.upstream.answer(Request("POST", "/_reset", {}, b"", address))
        os.environ.update(given)
        request.sendall(b"%d\n" % self.act(self.agent))

    def handle_error(self, request, address):
        self.errors.append(address)
        super().handle_error(request, address)
