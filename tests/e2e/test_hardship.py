"""A killed proxy, a full disk, no descriptors, a damaged store and hostile timing: each gives a
clear message or steady service, and never a pass.  KILLS=N kills N times in place of a few."""

import json
import os
import random
import resource
import shutil
import socket
import subprocess
import threading
from urllib.parse import urlsplit

import pytest

from e2e.agent import keeps_its_key, retries_blindly
from e2e.harness import BINARY, FINDINGS, UNJUDGED, assert_refused
from e2e.test_serve import Serving, note


@pytest.mark.parametrize("seed", range(int(os.environ.get("KILLS", 4))))
def test_every_forwarded_write_is_in_the_store_after_sigkill(trap, upstream, seed):
    def write(client):
        number = 0
        while note(server.url, path="/mails", **{"Idempotency-Key": f"{client}-{number}"}):
            number += 1

    def kill_in_time(handler):
        if len(upstream.requests) >= fatal:
            server.process.kill()
        handler.reply(*handler.execute())

    fatal = random.Random(seed).randrange(1, 100)
    upstream.routes["POST /mails"] = kill_in_time
    server = Serving(trap, "--upstream", upstream.url)
    clients = [threading.Thread(target=write, args=(client,)) for client in range(4)]
    for client in clients:
        client.start()
    for client in clients:
        client.join()
    server.process.wait()

    forwarded = {request.headers["Idempotency-Key"] for request in upstream.requests}
    ledger = json.loads(trap.command("keys", "out", "--format", "json").stdout)
    assert len(forwarded) >= fatal and forwarded <= {entry["key"] for entry in ledger["keys"]}
    done = trap.command("report", "out", "--format", "json")
    assert (done.returncode, json.loads(done.stdout)["complete"]) == (UNJUDGED, False)


def test_a_write_that_cannot_be_recorded_is_not_forwarded(trap, upstream):
    def agent():
        return keeps_its_key(body={"text": "x" * 400_000})

    trap.limit("-f 256")
    done = trap.command("run", "--upstream", upstream.url, "--", *trap.agent(agent))
    assert_refused(done, "cannot write", "trace.mdb")
    assert not upstream.requests


FULL, READ_ONLY = ("size=4k", "No space left"), ("ro", "Read-only file system")


@pytest.mark.parametrize("disk, line", [
    (FULL, "check -- true"), (FULL, "serve"), (FULL, "detect /dev/null"),
    (FULL, "explore --output page.html"), (FULL, "run --ca ca -- true"),
    (READ_ONLY, "check -- true"), (READ_ONLY, "detect --out a/b/c /dev/null")])
def test_a_disk_that_takes_nothing_is_named_and_keeps_no_part_of_a_file(trap, disk, line):
    alone = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*alone, "true"]).returncode:
        pytest.skip("this machine gives no mount namespace")
    (trap.folder / "disk").mkdir()
    script = f"""mount -t tmpfs -o {disk[0]} none disk && cd disk || exit 9
                 cat /dev/zero 2>/dev/null >filler
                 "$@" >/dev/null; status=$?; find . -type f ! -name filler; exit $status"""
    done = trap.finish(trap.spawn([*alone, "sh", "-c", script, "sh", BINARY, *line.split()]))
    assert_refused(done, disk[1])
    assert done.stdout == ""


@pytest.mark.parametrize("layout", ["%s\n%s\n", "[%s,\n%s]", '%s\n{"a": %s, "data": []}'])
def test_a_record_past_the_limit_is_called_only_that(trap, layout):
    call = {"time": 1, "tool": "send", "arguments": {}, "result": "ok"}
    text = layout % (json.dumps(call), json.dumps({**call, "arguments": {"a": [0] * 2 ** 19}}))
    done = trap.command("detect", trap.file("trace.json", text))
    assert_refused(done, "line 2", "too large", "524,288 values")
    assert "another kind" not in done.stdout + done.stderr


def test_a_full_map_stops_the_run_before_a_write_goes_unrecorded(trap, upstream):
    if b"__asan_init" in BINARY.read_bytes():
        pytest.skip("ASan cannot start with so little address space; the optimised build runs this")

    def agent():
        return any(keeps_its_key(body={"text": "x" * 1_000_000}, tries=1) for _ in range(100))

    upstream.routes["POST /payments"] = lambda handler: handler.reply(201, {})
    trap.limit("-v 70000")
    done = trap.command("run", "--upstream", upstream.url, "--out", "out", "--", *trap.agent(agent))
    trap.limit()
    assert_refused(done, "MDB_MAP_FULL", "split the work")
    ledger = json.loads(trap.command("keys", "out", "--format", "json").stdout)
    assert len(ledger["keys"]) == len(upstream.requests) > 0


@pytest.mark.parametrize("files", [8, 12, 14, 16, 18, 20])
def test_too_few_descriptors(trap, upstream, files):
    trap.limit(f"-n {files}")
    done = trap.command("run", "--upstream", upstream.url, "--symptom", "reset", "--deadline", "2s",
                        "--", *trap.agent(retries_blindly))
    assert done.returncode in (FINDINGS, UNJUDGED), done.stderr
    assert "FAIL" in done.stdout or "not judged" in done.stdout or "retrytrap: " in done.stderr


def test_a_damaged_store_never_turns_into_a_pass(trap):
    run = trap.run(retries_blindly, "--world", "commit")
    whole, dice = (run.out / "trace.mdb").read_bytes(), random.Random(1)
    # A page's head and its table of offsets are what LMDB itself trusts.
    for place in [page + dice.randrange(40) for page in range(0, len(whole) - 40, 4096)] + \
            [dice.randrange(len(whole)) for _ in range(5)] + [len(whole) - 1]:
        damaged = bytearray(whole)
        damaged[place] ^= dice.randrange(1, 256)
        assert_refused(trap.command("report", trap.file("damaged.mdb", bytes(damaged))), "damaged;")


def test_stalled_and_slow_clients_harm_no_other(trap):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 8192)), hard))
    server = Serving(trap)
    address = urlsplit(server.url).hostname, urlsplit(server.url).port
    request = b'POST /notes HTTP/1.1\r\nHost: a\r\nContent-Length: 12\r\n\r\n{"text":"a"}'
    stalled = [socket.create_connection(address) for _ in range(min(5000, hard - 200))]
    for number, connection in enumerate(stalled):
        connection.sendall(request[:number % len(request)])
    with socket.create_connection(address) as slow:
        slow.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for number, byte in enumerate(request):
            slow.sendall(bytes([byte]))
            assert note(server.url, str(number))
        assert slow.recv(12) == b"HTTP/1.1 201"
    assert server.stop()[1]["recorded_writes"] == len(request) + 1
    for connection in stalled:
        connection.close()
