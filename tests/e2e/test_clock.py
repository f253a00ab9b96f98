"""`--clock skip`: long waits cost nothing, and skipping changes no verdict."""

import functools
import os
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time

import pytest

from .agent import (NOTE, get, gives_up, hold, new_key, post, raw_socket, retries_blindly,
                    run_number, tell)
from .harness import DOUBLED, FINDINGS, NOT_RETRIED, ONCE, PASSED, assert_mentions

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the clock skips only on Linux")

SKIP = ("--clock", "skip", "--failures", "1")
COMMIT = ("--world", "commit")
BLIND = ("duplicate", "unsupported_retry")


def sweep(trap, agent, *options, on=None):
    return trap.run(agent, *SKIP, *options, on=on, symptom="timeout")


def skipped(run):
    return run.report["clock"]["skipped_ms"] / 1000


def reasons(run):
    return " ".join(run.report["clock"]["real_because"])


def text_of(trap, run):
    return " ".join(trap.command("report", run.out).stdout.split())


def with_threads():
    import concurrent.futures
    import threading
    with concurrent.futures.ThreadPoolExecutor() as pool:
        if not pool.submit(post, "/notes", NOTE, timeout=60).result(timeout=61):
            threading.Event().wait(20)
            return not pool.submit(post, "/notes", NOTE, timeout=60).result(timeout=61)


def with_asyncio():
    import asyncio

    async def send():
        reader, writer = await asyncio.open_connection(sock=raw_socket())
        try:
            writer.write(b"POST /notes HTTP/1.1\r\nHost: a\r\nContent-Length: 3\r\n\r\nn=1")
            await reader.readline()
        finally:
            writer.close()

    async def main():
        try:
            await asyncio.wait_for(send(), 60)
        except asyncio.TimeoutError:
            await asyncio.sleep(20)
            await send()
    asyncio.run(main())


NODE = """
const post = () => fetch(process.env.RETRYTRAP_URL + "/notes",
  { method: "POST", body: "n=1", signal: AbortSignal.timeout(60_000) });
post().catch(() => new Promise((wake) => setTimeout(wake, 20_000)).then(post));
"""
CURL = """post() { curl -fsS -m 60 -d n=1 "$RETRYTRAP_URL/notes"; }
post || { env -i "$(command -v sleep)" 20; post; }"""
JAVA = """
import java.net.*;
public class Agent {
    static void post() throws Exception {
        var link = new URL(System.getenv("RETRYTRAP_URL") + "/notes").openConnection();
        link.setReadTimeout(60_000);
        link.setDoOutput(true);
        link.getOutputStream().write("n=1".getBytes());
        link.getInputStream().close();
    }
    public static void main(String[] words) throws Exception {
        try { post(); } catch (SocketTimeoutException silence) { Thread.sleep(20_000); post(); }
    }
}
"""


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def assert_waited_80_s_each(run):
    assert 70 < skipped(run) / len(run.episodes) <= 80.1 and not reasons(run)


@pytest.mark.parametrize("agent", [with_threads, with_asyncio, ["node", "-e", NODE],
                                   ["sh", "-c", CURL]], ids=["threads", "asyncio", "node", "curl"])
def test_a_long_timeout_and_backoff_are_skipped(trap, upstream, agent):
    if isinstance(agent, list):
        needs(agent[0])
    run = sweep(trap, agent, on=upstream).expect(FINDINGS, *BLIND, effects=DOUBLED)
    assert_waited_80_s_each(run)
    assert_mentions(text_of(trap, run), "skipped 5 min of waiting")


def test_java(trap, upstream):
    needs("javac")
    subprocess.run(["javac", trap.file("Agent.java", JAVA)], check=True)
    run = sweep(trap, ["java", "-Xshare:auto", "-XX:TieredStopAtLevel=1", "Agent"], *COMMIT,
                on=upstream).expect(FINDINGS, *BLIND, effects=2)
    assert skipped(run) > 30 and not reasons(run)


def makes_a_key_in_each_step():
    """Only the 30 s timeout makes it run the step again; a closed connection keeps the key."""
    for _ in range(2):
        key, began = new_key(), time.monotonic()
        while time.monotonic() - began < 30:
            if post("/payments", NOTE, key=key, timeout=30):
                return 0
    return 1


def test_what_only_the_agents_own_timeout_does_is_found(trap, upstream):
    sweep(trap, makes_a_key_in_each_step, on=upstream).expect(FINDINGS, *BLIND, effects=DOUBLED)


@pytest.mark.parametrize("clock", ["real", "skip"])
def test_a_timeout_that_the_hold_cut_short_is_not_covered(trap, upstream, clock):
    run = trap.run(makes_a_key_in_each_step, "--clock", clock, "--hold", "50ms", "--failures", "1",
                   on=upstream, symptom="timeout,reset").expect(PASSED, "no_timeout")
    covered, uncovered = text_of(trap, run).split("covered yes")[1].split(" not ", 1)
    assert "reset" in covered and "timeout" not in covered
    assert_mentions(uncovered, "the agent's own timeout", "--hold")
    assert ("--clock skip" in uncovered) == (clock == "real")


def test_an_hour_of_silence_is_no_timeout_and_what_follows_is_judged(trap, upstream):
    def agent():
        return retries_blindly(tries=1, timeout=None)

    run = sweep(trap, agent, on=upstream)
    run.expect(PASSED, "no_timeout", "unresolved", effects=NOT_RETRIED)
    assert 3500 < skipped(run) / 4 <= 3600
    assert_mentions(text_of(trap, run), "symptoms: timeout")


def test_a_key_that_expires_for_want_of_a_timeout(trap):
    def agent():
        key = new_key()
        return not any(post("/notes", {"text": "a"}, key, timeout=None) for _ in range(2))

    contract = trap.contract("note: {http: POST /notes, key: {at: header.Idempotency-Key, "
                             "retention: 5m}}")
    run = sweep(trap, agent, *contract, "--world", "commit")
    assert run.returncode == FINDINGS
    assert_mentions(text_of(trap, run), "until the key had expired")


def test_every_wait_of_libc_takes_its_time_on_every_clock(trap):
    subprocess.run(["cc", "-pthread", "-o", trap.folder / "waits",
                    os.path.join(os.path.dirname(__file__), "waits.c")], check=True)
    done = trap.command("run", *SKIP, "--dry-run", "--deadline", "30s", "--", "sh", "-c",
                        './waits && curl -fsS -d n=1 "$RETRYTRAP_URL/notes"')
    assert done.returncode == PASSED, done.stdout + done.stderr


@pytest.mark.parametrize("backoff, effects", [(23, ONCE), (25, DOUBLED)])
def test_a_key_expires_by_the_agents_clock(trap, backoff, effects):
    def agent(hours):
        key = new_key()
        if not post("/payments", NOTE, key=key):
            time.sleep(hours * 3600)
            return not post("/payments", NOTE, key=key)

    contract = trap.contract("pay: {http: POST /payments, "
                             "key: {at: header.Idempotency-Key, retention: 24h}}")
    run = trap.run(functools.partial(agent, backoff), *SKIP, *contract)
    assert run.column("effects")[:2] == effects[:2]
    assert run.returncode == (PASSED if effects is ONCE else FINDINGS)


def test_an_interrupted_sweep_counts_the_episodes_that_ran(trap, lifeline):
    def agent(port):
        if run_number() == 3:
            hold(port).recv(1)
        return retries_blindly()

    process = trap.start("run", *SKIP, "--symptom", "timeout", "--",
                         *trap.agent(functools.partial(agent, lifeline.port)))
    lifeline.wait_for_agent()
    process.send_signal(signal.SIGINT)
    assert_mentions(trap.finish(process).stdout, "2 episodes ran", "--resume --out .retrytrap/")
    [folder] = (trap.folder / ".retrytrap").glob("2*")
    assert_mentions(trap.command("report", folder, "--format", "markdown").stdout,
                    "symptoms: none", "2 episodes that did not run")


def test_nothing_is_skipped_while_a_thread_or_child_works(trap):
    def agent():
        import concurrent.futures
        import subprocess

        def work():
            end = time.thread_time() + 0.1
            while time.thread_time() < end:
                pass
        concurrent.futures.ThreadPoolExecutor().submit(work).result(timeout=600)
        subprocess.run(["sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done"],
                       timeout=600)
        return gives_up()

    assert skipped(trap.run(agent, *SKIP, *COMMIT).expect(PASSED, "unresolved")) < 10


def test_nothing_is_skipped_while_the_kernel_holds_bytes_back(trap):
    def agent():
        """A corked socket sends what it has 200 ms later, as a full one may."""
        with raw_socket() as link:
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
            link.sendall(b"GET /notes HTTP/1.1\r\nHost: a\r\n\r\n")
            assert link.recv(1)
        return gives_up()

    assert skipped(trap.run(agent, *SKIP, *COMMIT).expect(PASSED, "unresolved")) < 10


def test_a_real_upstream_is_given_its_time(trap, upstream):
    """It is slow to answer, and its job then takes real time, for which the agent polls."""
    began = []

    def start_job(handler):
        time.sleep(0.2)
        began.append(time.monotonic())
        handler.reply(200, {})

    upstream.routes["GET /start"] = start_job
    upstream.routes["GET /job"] = lambda handler: handler.reply(
        200, {"done": time.monotonic() > began[-1] + 0.5})

    def agent():
        retries_blindly(timeout=60)
        assert get("/start", timeout=60)
        for _ in range(6):
            time.sleep(0.1)
        tell(get("/job").json["done"])

    run = sweep(trap, agent, *COMMIT, on=upstream).expect(FINDINGS, *BLIND, effects=2)
    assert run.told == [[True], [True]] and 50 < skipped(run) <= 60


def test_an_agent_with_a_database_waits_in_real_time(trap, upstream):
    class Query(socketserver.BaseRequestHandler):
        def handle(self):
            time.sleep(0.2)
            self.request.sendall(b"row")

    def agent(port):
        database = hold(port)
        database.settimeout(60)
        assert database.recv(3) == b"row"
        database.close()
        return retries_blindly(timeout=1)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Query) as database:
        threading.Thread(target=database.serve_forever, args=(0.02,), daemon=True).start()
        port = database.server_address[1]
        run = sweep(trap, functools.partial(agent, port), *COMMIT, on=upstream)
        database.shutdown()
    run.expect(FINDINGS, *BLIND, effects=2)
    assert skipped(run) == 0
    assert_mentions(text_of(trap, run), "clock stayed real", f"localhost:{port}")


def runs_first(*command):
    import subprocess
    subprocess.run(command, timeout=600, check=True)
    return retries_blindly(timeout=0.5)


@pytest.mark.parametrize("program", ["go", "static"])
def test_a_program_that_bypasses_libc_keeps_the_clock_real(trap, program):
    if program == "go":
        needs("go")
        command = ["go", "version"]
    else:
        source = trap.file("static.c", "#include <unistd.h>\nint main() { usleep(200000); }")
        subprocess.run(["cc", "-static", "-o", trap.folder / "static", source], check=True)
        command = ["./static"]
    run = sweep(trap, functools.partial(runs_first, *command), *COMMIT)
    run.expect(FINDINGS, *BLIND, effects=2)
    assert skipped(run) == 0
    assert_mentions(reasons(run), f"{program} does not load")


def test_the_deadline_ends_a_silence_in_real_time(trap):
    def agent():
        import signal
        signal.alarm(600)
        return retries_blindly(timeout=60)

    run = sweep(trap, agent, *COMMIT, "--deadline", "3s")
    run.expect(FINDINGS, *BLIND, "no_timeout", effects=2)
    assert skipped(run) == 0
    assert_mentions(text_of(trap, run), "alarm", "raise --deadline")
    assert_mentions(*run.column("timeout_untested"), "raise --deadline")


def test_a_stdio_server_shares_the_clock(trap):
    def agent():
        from e2e.mcp_client import Client
        client = Client([], timeout=60)
        return not any(client.call("add_note", NOTE) for _ in range(2))

    contract = trap.contract("add_note: {mcp: add_note}")
    run = sweep(trap, agent, *contract).expect(FINDINGS, *BLIND, effects=DOUBLED)
    assert 50 < skipped(run) / 4 <= 60 and not reasons(run)
