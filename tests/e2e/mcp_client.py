"""A small MCP client for test agents. As the official ones do, it gives a stdio server almost none
of its environment, sends a cancel at its timeout, and resumes a stream that ends early."""

import http.client
import itertools
import json
import os
import select
import subprocess
from urllib.parse import urlsplit

KEPT = ("PATH", "HOME", "ASAN_OPTIONS", "UBSAN_OPTIONS")


class Lost(Exception):
    pass


class Client:
    def __init__(self, server, timeout=20):
        """`server` is a command line (empty for the mock), or None for $RETRYTRAP_MCP_URL."""
        self.server, self.timeout = server, timeout
        self.ids, self.process, self.heard, self.pending = itertools.count(), None, [], b""

    def connect(self):
        self.process = subprocess.Popen(
            ["retrytrap", "mcp", "--", *self.server], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            bufsize=0, env={name: os.environ[name] for name in KEPT if name in os.environ})
        self.exchange(self.message("initialize", {"protocolVersion": "2025-11-25"}), 60)

    def message(self, method, params):
        return {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}

    def http(self, method, message=None, timeout=20, **headers):
        url = urlsplit(os.environ["RETRYTRAP_MCP_URL"])
        connection = http.client.HTTPConnection(url.netloc, timeout=timeout)
        connection.request(method, url.path, message and json.dumps(message), {
            "Accept": "application/json, text/event-stream", "Mcp-Session-Id": "s", **headers})
        reply = connection.getresponse()
        text = reply.read().decode()
        if reply.status >= 300:
            raise Lost
        if "event-stream" not in reply.getheader("Content-Type", ""):
            return [json.loads(text)] if text else []
        lines = text.splitlines()
        messages = [json.loads(line[5:]) for line in lines if line.startswith("data: {")]
        ids = [line[4:] for line in lines if line.startswith("id: ")]
        if messages or method == "GET":
            return messages
        return self.http("GET", **{"Last-Event-ID": ids[-1]})

    def read_line(self, timeout):
        while b"\n" not in self.pending:
            if not select.select([self.process.stdout], [], [], timeout)[0]:
                raise TimeoutError
            if not (block := self.process.stdout.read(65536)):
                self.process = None
                raise Lost
            self.pending += block
        line, _, self.pending = self.pending.partition(b"\n")
        return json.loads(line)

    def exchange(self, message, timeout):
        if self.server is None:
            responses = self.http("POST", message, timeout)
            return next((one for one in responses if one and one["id"] == message["id"]), None)
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        while "id" in message:
            self.heard.append(self.read_line(timeout))
            if self.heard[-1].get("method") == "elicitation/create":
                self.process.stdin.write(b'{"jsonrpc": "2.0", "id": "q", "result": {}}\n')
            elif self.heard[-1].get("id") == message["id"]:
                return self.heard[-1]
        return None

    def request(self, method, params, timeout=20):
        """The result, or None."""
        message = self.message(method, params)
        try:
            if self.server is not None and not self.process:
                self.connect()
            return (self.exchange(message, timeout) or {}).get("result")
        except TimeoutError:
            self.exchange({"jsonrpc": "2.0", "method": "notifications/cancelled",
                           "params": {"requestId": message["id"]}}, 20)
        except (Lost, OSError, http.client.HTTPException):
            pass
        return None

    def call(self, name, arguments, patient=False, **params):
        """What the tool says, or None if the call failed in any way."""
        params = {"name": name, "arguments": arguments, **params}
        result = self.request("tools/call", params, 20 if patient else self.timeout)
        if result and result.get("resultType") == "input_required":
            return self.call(name, arguments, patient, inputResponses={})
        if not result or result.get("isError"):
            return None
        value = json.loads(result["content"][0]["text"])
        assert result.get("structuredContent", value) == value
        return value
