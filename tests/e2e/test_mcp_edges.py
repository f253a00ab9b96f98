"""What MCP, JSON-RPC and server-sent events allow beyond the usual: no write may go unseen, no
withheld reply be seen, and no conforming peer break."""

import json
import time
import threading
from functools import partial

import pytest

from e2e import mcp_server
from e2e.agent import call, connect, post, raw_socket, tell
from e2e.harness import DUPLICATED, FINDINGS, PASSED, UNJUDGED, assert_mentions, assert_refused
from e2e.test_mcp import Server, retries_once

COMMIT = ("--world", "commit", "--failures", "1")


@pytest.fixture
def stdio(trap, upstream):
    return Server(trap, upstream, "stdio")


def serve(trap, upstream, *quirks):
    """Gives the options that lead to the HTTP server, whose routes a test may then change."""
    ledger = trap.file("ledger", "")
    mcp_server.serve_http(upstream, mcp_server.Tools(ledger, quirks))
    return "--upstream", upstream.url + "/rpc", "--reset", f"echo reset >> '{ledger}'"


def send_events(handler, text):
    handler.begin(200, {"Content-Type": "text/event-stream", "Content-Length": len(text)})
    handler.wfile.write(text.encode())


def test_a_refused_resume_does_not_say_that_the_call_never_ran(trap, upstream):
    def resume(handler):
        if len(upstream.received("GET", "/rpc")) == 2:  # retrytrap's own, after the clean run's
            return handler.reply(404, {})
        return replay(handler)

    options = serve(trap, upstream, "sse", "breaks")
    replay, upstream.routes["GET /rpc"] = upstream.routes["GET /rpc"], resume
    run = trap.run(partial(retries_once, None, keyed=True), *options, *COMMIT)
    assert_mentions(run.expect(UNJUDGED).episodes[0]["unknown"], "would not resume")


def test_a_stream_that_is_cut_in_an_event_is_resumed_before_that_event(trap, upstream):
    def cut(handler):
        if len(upstream.received("GET", "/rpc")) == 2:
            return send_events(handler, "id: 99\ndata: {")
        return replay(handler)

    options = serve(trap, upstream, "sse", "breaks")
    replay, upstream.routes["GET /rpc"] = upstream.routes["GET /rpc"], cut
    trap.run(partial(retries_once, None), *options, *COMMIT).expect(
        FINDINGS, *DUPLICATED, effects=2)


@pytest.mark.parametrize("headers", [{"Accept": "text/event-stream"}, {}], ids=["accept", "bare"])
def test_no_resume_at_any_endpoint_fetches_a_withheld_reply(trap, upstream, headers):
    def agent(headers):
        params = {"name": "create_note", "arguments": {"title": "a"}}
        done = post("/rpc", {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params})
        replayed = call("GET", "/rpc", headers={"Last-Event-ID": "-1", **headers})
        tell([replayed.status, b"structuredContent" in replayed.body])
        return not done

    options = list(serve(trap, upstream, "sse"))
    options[1] = upstream.url
    run = trap.run(partial(agent, headers), *options, *COMMIT)
    assert run.told == [[[200, True]], [[200, False]]]


def test_an_agent_that_loses_a_stream_by_itself_can_resume_it(trap, upstream):
    resumed = threading.Event()

    def prime(handler):
        if json.loads(handler.received.body)["method"] != "tools/call":
            return handler.reply(404, {})
        handler.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        handler.chunk(b"id: 1\ndata:\n\n")
        return resumed.wait(60)

    def agent():
        import json
        connection = connect()
        connection.request("POST", "/mcp", json.dumps(
            {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "note"}}))
        connection.getresponse().close()
        connection.close()
        resume = {"Accept": "text/event-stream", "Last-Event-ID": "1"}
        return b"result" not in call("GET", "/mcp", headers=resume).body

    event = 'data: {"jsonrpc": "2.0", "id": 1, "result": {}}\n\n'
    upstream.routes.update({"POST /mcp": prime,
                            "GET /mcp": lambda handler: send_events(handler, event)})
    done = trap.command("run", "--upstream", upstream.url, "--dry-run", "--", *trap.agent(agent))
    resumed.set()
    assert done.returncode == PASSED, done.stderr


def test_an_endpoint_that_redirects_to_a_final_slash(trap, upstream):
    def agent():
        import json
        from urllib.parse import urlsplit
        for name in ("list_notes", "create_note"):
            body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call",
                               "params": {"name": name, "arguments": {}}})
            connection = connect()
            connection.request("POST", "/mcp", body)
            reply = post(urlsplit(connection.getresponse().headers["Location"]).path, body)
        return reply.status != 200

    options = serve(trap, upstream)
    upstream.routes["POST /rpc/"] = upstream.routes["POST /rpc"]
    upstream.routes["POST /rpc"] = lambda handler: handler.reply(
        307, {}, {"Location": f"{upstream.url}/rpc/"}, body_delay=0.1)
    trap.run(agent, *options, *COMMIT).expect(PASSED, "unresolved", tool=["create_note"], effects=1)


@pytest.mark.parametrize("method, path, body", [
    ("DELETE", "/notes/7", None),
    ("POST", "/api", {"jsonrpc": "2.0", "id": 1, "method": "resources/create"}),
    ("POST", "/api", {"jsonrpc": "2.0", "id": 1, "result": "done"}),
    ("POST", "/api", json.dumps([{"jsonrpc": "2.0", "id": 1, "method": name}
                                 for name in ("ping", "pay")])),
], ids=["delete", "method", "callback", "batch"])
def test_a_write_that_only_looks_like_mcp_is_swept(trap, upstream, method, path, body):
    def agent(*request):
        return not call(*request, headers={"Mcp-Session-Id": "passed on"})

    run = trap.run(partial(agent, method, path, body), *COMMIT, on=upstream)
    may_retry = ["missed_progress"] if method == "DELETE" else []
    run.expect(PASSED, "unresolved", *may_retry, effects=1)


def test_what_cannot_be_judged_is_named(stdio):
    def agent(server):
        from e2e.mcp_client import Client
        client = Client(server)
        client.request("notes/purge", {})
        client.exchange({"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "pay"}}, 20)
        return not client.call("create_note", {"title": "a"})

    run = stdio.run(agent, *COMMIT, counted=False)
    assert_refused(run, "no id")
    assert_mentions(str(run.report["remarks"]), "notes/purge")


def test_a_call_is_seen_although_the_agent_ends_before_the_tools_are_listed(trap, upstream):
    def agent():
        import json
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call",
                           "params": {"name": "create_note", "arguments": {}}})
        raw_socket().sendall(
            f"POST /mcp HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())

    run = trap.run(agent, *serve(trap, upstream, "slow_list"), *COMMIT, "--tool", "create_note")
    run.expect(PASSED, effects=1)


def test_one_servers_annotation_does_not_cover_anothers_write(trap, stdio):
    def agent(reader, writer):
        from e2e.mcp_client import Client
        Client(writer).call("set_title", {"title": "a"})
        for server in (reader, writer):
            Client(server).call("create_note", {"title": "b"})

    run = trap.run(partial(agent, stdio.command("reads_only"), stdio.command()), *COMMIT)
    assert_refused(run, "create_note", "two ways")


@pytest.mark.parametrize("transport", ["stdio", "sse"])
def test_text_that_was_cut_in_an_emoji(trap, upstream, transport):
    def agent(server):
        from e2e.mcp_client import Client
        client, note = Client(server, 5), {"title": "\U0001f600 \\ud83d \ud83d"}
        made = client.call("create_note", note) or client.call("create_note", note)
        return made["title"] != note["title"]

    Server(trap, upstream, transport).run(agent, *COMMIT).expect(
        FINDINGS, *DUPLICATED, effects=2, effects_source="observed", link="payload")


def test_a_stale_list_keeps_one_block_for_each_item(stdio):
    def agent(server):
        from e2e.mcp_client import Client
        client = Client(server)
        done = client.call("create_note", {"title": "a"})
        tell(len(client.request("tools/call", {"name": "list_notes", "arguments": {}})["content"]))
        return not done

    assert stdio.run(agent, "--world", "stale", quirks=["itemises"]).told == [[1], [0]]


def test_a_late_write_that_needs_an_answer_from_a_gone_agent_is_unknown(stdio):
    run = stdio.run(partial(retries_once, keyed=True), "--world", "late", "--failures", "1",
                    quirks=["asks"], symptom="reset", counted=False)
    assert_mentions(run.expect(UNJUDGED).episodes[0]["unknown"], "asked the agent a question")


def test_an_open_subscription_does_not_keep_the_clock_real(trap, upstream):
    def agent():
        listening = connect()
        listening.request("POST", "/rpc", '{"jsonrpc": "2.0", "id": 1, "method": '
                          '"subscriptions/listen"}', {"Mcp-Method": "subscriptions/listen"})
        stream = listening.getresponse()
        params = {"name": "create_note", "arguments": {"title": "a"}}
        done = post("/rpc", {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params})
        return not (done and stream.status == 200)

    def listen(handler):
        if b"subscriptions/listen" not in handler.received.body:
            return respond(handler)
        time.sleep(0.3)  # The clock must not skip this wait.
        handler.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        return handler.chunk(b":\n\n")

    options = list(serve(trap, upstream))
    options[1] = upstream.url
    respond, upstream.routes["POST /rpc"] = upstream.routes["POST /rpc"], listen
    run = trap.check(agent, *options, "--faults", "slow", "--hold", "5s").expect(PASSED)
    assert run.report["clock"]["skipped_ms"] > 0
