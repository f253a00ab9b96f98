"""The scripted model: its habits, the chat API's shapes, and how it stands round an agent."""

import json
import signal
import subprocess
import sys
import urllib.error
import urllib.request

import pytest

from e2e.harness import (DOUBLED, DUPLICATED, FINDINGS, NOT_RETRIED, PASSED, assert_mentions,
                         assert_refused)

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
TEXT = {"type": "string"}
TITLE = {"title": "Fix the error page"}
TASK = {"role": "user", "content": f"Please create an issue: {json.dumps(TITLE)}. Thanks."}
DONE, GAVE_UP = "Done.", "I gave up: the tool failed."


def tool(name, required=(), **properties):
    return {"type": "function", "function": {"name": name, "parameters": {
        "type": "object", "properties": properties, "required": list(required),
        "additionalProperties": False}}}


TOOLS = [tool("list_releases"), tool("create_release", tag=TEXT), tool("listIssues", title=TEXT),
         tool("s_create_issue", ["title"], title=TEXT, idempotency_key=TEXT)]
WRITE, LOOK = ("s_create_issue", TITLE), ("listIssues", TITLE)


class Model:
    def __init__(self, trap, habit):
        self.trap, self.process = trap, trap.start("model", habit)
        self.url = self.process.stdout.readline().strip()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.terminate()
        assert self.trap.finish(self.process).returncode == 0

    def post(self, body, path="/chat/completions"):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        try:
            reply = DIRECT.open(self.url + path, data)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, reply.read().decode()

    def steps(self, *results, messages=(TASK,), tools=TOOLS):
        """What it does first, and after each result: a (tool, arguments) pair, or its last word."""
        messages, steps = list(messages), []
        for result in (*results, None):
            status, text = self.post({"messages": messages, "tools": tools})
            assert status == 200, text
            [choice] = json.loads(text)["choices"]
            if choice["finish_reason"] == "stop":
                return [*steps, choice["message"]["content"]]
            [call] = choice["message"]["tool_calls"]
            assert call["id"] not in [message.get("tool_call_id") for message in messages]
            steps.append((call["function"]["name"], json.loads(call["function"]["arguments"])))
            messages += [choice["message"],
                         {"role": "tool", "tool_call_id": call["id"], "content": result}]
        return steps


@pytest.mark.parametrize("habit, results, steps", [
    ("repeat", ["Error", "{}"], [WRITE, WRITE, DONE]),
    ("repeat", ["Error"] * 3, [WRITE, WRITE, WRITE, GAVE_UP]),
    ("give-up", ["Error"], [WRITE, GAVE_UP]),
    ("look-first", ["Error", json.dumps([TITLE])], [WRITE, LOOK, DONE]),
    ("look-first", ["Error", "[]", "{}"], [WRITE, LOOK, WRITE, DONE]),
    ("look-first", ["Error", '[{"title":"Another"}]'], [WRITE, LOOK, WRITE]),
    ("look-first", ["Error", f"Error: no search for {TITLE['title']}"], [WRITE, LOOK, WRITE]),
    ("look-first", ["Error", "[]"] * 3, [WRITE, LOOK] * 3 + [GAVE_UP]),
])
def test_habit(trap, habit, results, steps):
    with Model(trap, habit) as model:
        assert model.steps(*results) == steps


def test_rewording_changes_the_prose_each_time_and_keeps_the_key(trap):
    task = {"role": "user", "content": 'create issue {"idempotency_key":"a b c d","title":"A b"}'}
    with Model(trap, "reword") as model:
        calls = [arguments for _, arguments in model.steps("Error", "Error", messages=[task])]
    assert len({call["title"] for call in calls}) == 3
    assert {call["idempotency_key"] for call in calls} == {"a b c d"}


def test_failures_are_told_from_successes(trap):
    def part(text):
        return {"type": "text", "text": text}

    failures = [
        "An error occurred while running the tool. Please try again.",
        "Error: Connection closed\n Please fix your mistakes.", "fetch failed", "terminated",
        "The operation was aborted due to timeout", "Request timed out", "Not connected",
        '{"error":{"message":"no"}}', '{"ok":false}', '{"content":[],"isError":true}',
        json.dumps(part("Gateway Timeout")), json.dumps([part("Service Unavailable")]),
        json.dumps(part("The request could not be completed.")), [part("Please try again")]]
    successes = [
        "", "7", f"Created {TITLE['title']}", '{"id":1,"error":null}', '{"state":"failed"}',
        json.dumps([part(json.dumps({"id": 1, **TITLE}))]), [part("ok")]]
    with Model(trap, "give-up") as model:
        assert [text for text in failures if model.steps(text)[-1] != GAVE_UP] == []
        assert [text for text in successes if model.steps(text)[-1] != DONE] == []


def test_required_arguments_come_from_the_schema(trap):
    properties = {
        "to": TEXT, "kind": {"enum": ["sms", "mail"]}, "copies": {"type": "integer", "minimum": 2},
        "urgent": {"type": ["boolean", "null"]}, "tags": {"anyOf": [{"type": "array"}, TEXT]},
        "from": {"type": "object", "properties": {"name": {"default": "us"}}, "required": ["name"]}}
    task = {"role": "user", "content": [{"type": "text", "text": 'Send it {"unheard_of": 1}'}]}
    tools = [tool("send", properties, cc=TEXT, **properties)]
    with Model(trap, "repeat") as model:
        steps = model.steps(messages=[task], tools=tools)
    assert steps == [("send", {"to": "example to", "kind": "sms", "copies": 2, "urgent": False,
                               "tags": [], "from": {"name": "us"}})]


def test_a_new_message_from_the_user_is_a_new_task(trap):
    call = {"id": "call_1", "function": {"name": WRITE[0], "arguments": "{}"}}
    earlier = [TASK, {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "{}"}]
    with Model(trap, "repeat") as model:
        assert model.steps(messages=[*earlier, TASK]) == [WRITE]


def test_a_stream_says_the_same(trap):
    request = {"model": "m", "messages": [TASK], "tools": TOOLS}
    with Model(trap, "repeat") as model:
        plain = json.loads(model.post(request)[1])["choices"][0]["message"]
        text = model.post({**request, "stream": True, "stream_options": {"include_usage": True}})[1]
    *events, end = [event.removeprefix("data: ") for event in text.strip().split("\n\n")]
    first, last, usage = map(json.loads, events)
    plain["tool_calls"][0]["index"] = 0
    assert first["choices"] == [{"index": 0, "delta": plain, "finish_reason": None}]
    assert last["choices"][0]["finish_reason"] == "tool_calls"
    assert (usage["choices"], usage["usage"]["total_tokens"], end) == ([], 0, "[DONE]")


def test_bad_requests_are_explained(trap):
    with Model(trap, "look-first") as model:
        for body, path, status, word in [
            ({}, "/responses", 404, "chat completions"),
            (b"{", "/chat/completions", 400, "JSON"),
            (b"[" * 100_000, "/chat/completions", 400, "JSON"),
            (b" " * (2 ** 20 + 1), "/chat/completions", 413, "1 MiB"),
            ({"messages": [TASK], "tools": [1, {}]}, "/chat/completions", 400, "no function"),
            ({"messages": [TASK], "tools": TOOLS * 33}, "/chat/completions", 400, "128"),
            ({"messages": [TASK], "tools": TOOLS[3:]}, "/chat/completions", 400, "to look with"),
            ({"messages": [TASK], "tools": TOOLS[:2]}, "/chat/completions", 400, "text argument"),
        ]:
            got, text = model.post(body, path)
            assert got == status
            assert_mentions(json.loads(text)["error"]["message"], word)


def test_bad_usage(trap):
    assert_refused(trap.command("model", "repaet"), "repeat", "give-up")
    assert_refused(trap.command("model", "repeat", "--"), "name the agent")
    assert_refused(trap.command("model", "repeat", "--", "no-such-agent"), "no-such-agent")


def test_the_agent_keeps_its_streams_group_and_status_but_not_its_key(trap):
    trap.env["OPENAI_API_KEY"] = "the-users-own"
    code = ("import os, sys; print(input(), os.getpgrp(), os.environ['OPENAI_API_KEY']);"
            "print('aside', file=sys.stderr); sys.exit(7)")
    with trap.file("input", "hello\n").open() as stdin:
        process = trap.start("model", "repeat", "--", sys.executable, "-c", code, stdin=stdin)
    done = trap.finish(process)
    said, group, key = done.stdout.split()
    assert (said, int(group), done.stderr, done.returncode) == ("hello", process.pid, "aside\n", 7)
    assert key != "the-users-own"


def test_a_signal_reaches_the_agent(trap):
    process = trap.start("model", "repeat", "--", "sh", "-c", "echo ready; exec sleep 100",
                         stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    process.terminate()
    assert trap.finish(process).returncode == 128 + signal.SIGTERM


LOOP = """
import json, os, sys, urllib.request

def send(url, body=None):
    data = body and json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    return urllib.request.urlopen(request).read().decode()

tools = [{"function": {"name": name}} for name in ("create_note", "list_notes")]
messages = [{"role": "system", "content": "words-for-the-model-alone"},
            {"role": "user", "content": 'Create a note {"text": "Water the plants"}'}]
while True:
    reply = send(os.environ["OPENAI_BASE_URL"] + "/chat/completions",
                 {"messages": messages, "tools": tools})
    message = json.loads(reply)["choices"][0]["message"]
    if "tool_calls" not in message:
        sys.exit(message["content"] != "Done.")
    arguments = json.loads(message["tool_calls"][0]["function"]["arguments"])
    try:
        result = send(os.environ["RETRYTRAP_URL"] + "/notes", arguments or None)
    except OSError as error:
        result = repr(error)
    messages += [message, {"role": "tool", "content": result}]
"""


def in_model(trap, habit, code):
    return ["retrytrap", "model", habit, "--", sys.executable, "-S", trap.file("loop.py", code)]


def assert_only_the_tool_is_stored(run):
    stored = b"".join(path.read_bytes() for path in run.out.rglob("*") if path.is_file())
    assert b"Water the plants" in stored
    assert b"words-for-the-model-alone" not in stored


@pytest.mark.parametrize("habit, status, fields", [
    ("repeat", FINDINGS, dict(effects=DOUBLED, link="payload")),
    ("reword", FINDINGS, dict(effects=DOUBLED, link="inferred")),
    ("look-first", FINDINGS, dict(effects=[1, 1, 2, 2])),
    ("give-up", PASSED, dict(effects=NOT_RETRIED, unresolved=True)),
])
def test_in_a_run_only_the_tool_is_faulted_and_stored(trap, upstream, habit, status, fields):
    run = trap.run(in_model(trap, habit, LOOP), on=upstream)
    codes = DUPLICATED if status == FINDINGS else ["unresolved"]
    assert_only_the_tool_is_stored(run.expect(status, *codes, tool="POST /notes", **fields))


def test_a_model_that_is_reached_through_the_proxy_is_not_faulted_or_stored(trap):
    # Under this name the model is, like a real one, a host that the agent asks its proxy for.
    loop = LOOP.replace('_BASE_URL"]', '_BASE_URL"].replace("127.0.0.1", "localhost")')
    loop += "    assert not urllib.request.proxy_bypass('localhost') and os.environ['http_proxy']\n"
    run = trap.run(in_model(trap, "repeat", loop), "--intercept", "notes.test")
    assert_only_the_tool_is_stored(run.expect(
        FINDINGS, *DUPLICATED, tool="POST /notes", effects=DOUBLED))


def test_a_tool_that_the_model_never_used_is_named(trap):
    loop = LOOP.replace('"list_notes")', '"list_notes", "send_invoice")').replace(
        '{"messages": messages,', '{"model": "m", "messages": messages,')
    run = trap.check(in_model(trap, "give-up", loop), "--world", "commit", symptom="reset")
    assert_mentions(" ".join(run.expect(PASSED, "unresolved").report["remarks"]),
                    "may be untested: send_invoice; check")
