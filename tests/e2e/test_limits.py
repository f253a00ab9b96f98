"""The limits of docs/limits.md, passed under a cap on processor time and memory. ASan cannot start
under that cap, so scripts/stress runs this file and scripts/test does not."""

import functools
import json
import socket
import sys
from urllib.parse import urlsplit

import pytest

from e2e.agent import call, gives_up
from e2e.harness import (BINARY, DUPLICATED, FINDINGS, PASSED, UNJUDGED, assert_mentions,
                         assert_refused)
from e2e.test_serve import Serving, note, send

KIB, MIB = 1 << 10, 1 << 20
TOOL = "contract: 1\ntools:\n"
CONTRACT = ("run", "--contract", "input", "--", "true")
PROJECT = ("run", "--project", "input")
AGENT = ("--", "sh", "-c", 'curl -fs -d a=1 "$RETRYTRAP_URL/notes"')
LAUGHS = "x0: &x0 [a, a]\n" + "".join(f"x{n}: &x{n} [*x{n - 1}, *x{n - 1}]\n" for n in range(1, 60))


@pytest.fixture(autouse=True)
def capped(trap):
    trap.limit("-t 20", "-d 400000")


def lines(count, form):
    return "".join(form % {"n": number} for number in range(count))


@pytest.mark.parametrize("limit, command", [
    (1 * MIB, CONTRACT), (256 * KIB, PROJECT), (64 * MIB, ("init", "input")),
    (8 * MIB, ("run", "--seed", "input", *AGENT)),
    (256 * MIB, ("run", "--baseline", "input", *AGENT)),
    (64 * MIB, ("bench", "score", "--predictions", "input", "--model", "m", "--output-dir", "o")),
])
def test_a_file_too_large(trap, limit, command):
    with open(trap.folder / "input", "wb") as file:
        file.truncate(100_000 * MIB)
    done = trap.command(*command)
    assert done.returncode == (1 if "bench" in command else UNJUDGED)  # 1 is RetryBench's status
    assert_mentions(done.stderr, "input", f"limit of {limit} bytes")


@pytest.mark.parametrize("command, text, words", [
    (CONTRACT, lambda: TOOL + lines(2001, "  t%(n)d: {http: POST /%(n)d}\n"), "2000"),
    (CONTRACT, lambda: TOOL + "  t: " + "[" * 500_000, "100 levels"),
    (CONTRACT, lambda: LAUGHS, "alias"),
    (CONTRACT, lambda: TOOL + "  t: {http: POST /%s}" % ("a" * 1025), "1024"),
    (CONTRACT, lambda: TOOL + "  %s: {http: POST /a}" % ("t" * 129), "128"),
    (PROJECT, lambda: "retrytrap: 1\nagents:\n" + lines(257, "  a%(n)d: {command: x}\n"), "256"),
    (("init", "input"), lambda: "openapi: 3.0.0\n" + LAUGHS, "alias"),
    (("init", "input"), lambda: json.dumps({"openapi": "3.0.0", "paths": {
        f"/{n}": {"get": {}} for n in range(100_100)}}), "100000"),
    (("detect", "input"), lambda: '{"log": {"entries": [' + "[" * MIB, "200 deep"),
])
def test_a_file_with_too_much_in_it(trap, command, text, words):
    trap.file("input", text())
    done = trap.command(*command)
    assert done.returncode == UNJUDGED
    assert_mentions(done.stdout + done.stderr, "input", words)


def first_line(url, request):
    with socket.create_connection((urlsplit(url).hostname, urlsplit(url).port)) as connection:
        connection.sendall(request.encode())
        return connection.makefile().readline()


@pytest.mark.parametrize("status, rest", [
    (431, "X: " + "x" * 80 * KIB), (413, f"Content-Length: {64 * MIB + 1}"),
    (400, "Content-Length: 1\r\nContent-Length: 2"), (400, "Content-Length : 1"),
    (400, "Content-Length: 1\r\nTransfer-Encoding: chunked"), (400, "Transfer-Encoding: gzip"),
], ids=lambda value: str(value)[:20])
def test_a_request_too_large_or_ambiguous(trap, upstream, status, rest):
    server = Serving(trap, "--upstream", upstream.url)
    assert f" {status} " in first_line(server.url, f"POST /notes HTTP/1.1\r\n{rest}\r\n\r\n")
    assert not upstream.requests
    assert note(server.url)
    assert "refused a request" in json.dumps(server.stop()[1])


@pytest.mark.parametrize("kind, start, part", [
    ("json", "", "["), ("json", '{"query": "mutation ', "{a"),
    ("x-www-form-urlencoded", "", "a=1&"), ("x-www-form-urlencoded", "a", "[a]"),
])
def test_a_body_too_deep_or_wide_to_read_is_still_judged(trap, kind, start, part):
    def agent(kind, start, part):
        def write():
            return call("POST", "/notes", start + part * 110_000 + '"}',
                        headers={"Content-Type": f"application/{kind}"})
        return not (write() or write())

    trap.run(functools.partial(agent, kind, start, part), "--world", "commit").expect(
        FINDINGS, *DUPLICATED)


def test_a_large_body_is_held_only_a_few_times_over(trap):
    def agent():
        def write():
            return call("POST", "/notes", {"items": [{"text": "x" * 1000, "n": [n, 1, 2, 3]}
                                                     for n in range(10_000)]})
        return not (write() or write())

    trap.limit("-d 90000")
    trap.run(agent, "--world", "commit").expect(FINDINGS, *DUPLICATED)


def test_a_large_seed_is_read_one_record_at_a_time(trap):
    records = [{"id": n, "name": f"c{n}"} for n in range(20_000)]
    trap.file("seed.json", json.dumps({"/customers": records}))
    trap.limit("-d 25000")
    done = trap.command("run", "--dry-run", "--seed", "seed.json", "--", "sh", "-c",
                        f'curl -fs "$RETRYTRAP_URL/customers/19999" && {AGENT[-1]}')
    assert done.returncode == PASSED, done.stderr


def peak(trap, *arguments):
    """The most bytes that retrytrap had in memory, and that includes mapped pages of its store."""
    # A process starts with its parent's peak, so the parent has to be smaller than pytest.
    parent = ("import os, sys; pid = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]); "
              "print(os.wait4(pid, 0)[2].ru_maxrss, file=sys.stderr)")
    done = trap.finish(trap.spawn([sys.executable, "-S", "-c", parent, BINARY, *arguments]))
    return int(done.stderr.split()[-1]) * KIB, json.loads(done.stdout)


def test_memory_does_not_grow_with_episodes_times_writes(trap):
    def sweep(repeat):
        return peak(trap, "run", "--json", "--quick", "--nth", 1, "--symptom", 500, "--failures", 1,
                    "--repeat", repeat, "--", "sh", "-c",
                    'exec curl -s -d a=1 "$RETRYTRAP_URL/notes?n=[1-200]"')

    (few, _), (many, report) = sweep(1), sweep(15)
    assert sum(len(episode["operations"]) for episode in report["episodes"]) == 60 * 200
    assert many - few < 3 * MIB


def test_a_large_store_is_not_held_in_memory(trap):
    trap.file("page", "x" * MIB)
    most, report = peak(trap, "run", "--json", "--out", "out", "--nth", 1, "--world", "fail",
                        "--symptom", 500, "--failures", 1, "--", "sh", "-c",
                        'exec curl -s -o /dev/null -T page -X POST "$RETRYTRAP_URL/notes?n=[1-20]"')
    assert report["complete"]
    assert most < (trap.folder / "out/trace.mdb").stat().st_size * 0.7


def test_every_item_of_a_large_batch_is_sought_in_one_long_list(trap):
    def agent():
        def write():
            return call("POST", "/notes", {"items": [{"n": n, "m": "x" * 99} for n in range(3000)]})
        return not (write() or call("GET", "/notes").json or write())

    contract = trap.contract("""
        many: {http: POST /notes, batch: {items: body.items, results: reply.results}}
        list: {http: GET /notes, looks_up: many}""")
    run = trap.run(agent, *contract, "--world", "stale").expect(FINDINGS, *DUPLICATED)
    assert run.effects == [3000, 6000]


def test_a_reply_too_large_to_record(trap, upstream):
    upstream.routes["POST /notes"] = lambda handler: handler.reply(201, {"text": "x" * 64 * MIB})
    done = trap.command("run", "--upstream", upstream.url, "--", *trap.agent(gives_up))
    assert done.returncode == UNJUDGED
    assert_mentions(done.stdout + done.stderr, "64 MiB")


def test_a_line_too_long_for_mcp(trap):
    done = trap.command("run", "--", "sh", "-c", "retrytrap mcp -- cat </dev/zero")
    assert done.returncode == UNJUDGED
    assert_mentions(done.stdout + done.stderr, "64 MiB")


def test_an_agent_that_prints_without_end(trap):
    run = trap.run(["sh", "-c", f"head -c {40 * MIB} /dev/zero; {AGENT[-1]}"], "--world", "fail")
    assert run.episodes and (run.out / "trace.mdb").stat().st_size < 20 * MIB


def test_a_plan_too_large(trap):
    def agent():
        return not all(call("POST", "/notes", {"n": n}) for n in range(1000))

    assert_refused(trap.command("run", "--repeat", 10000, "--", *trap.agent(agent)), "1000000")


def test_too_many_open_episodes(trap):
    server = Serving(trap)
    answers = [send(server.control, "POST", "/episodes", {"world": "fail"}) for _ in range(1001)]
    assert [status for status, _ in answers[-2:]] == [201, 429], answers[-1]
    assert send(server.control, "POST", "/episodes", {"name": "x" * 64 * KIB})[0] == 400
