"""Every way to connect, and every process of the agent, leads to retrytrap."""

import errno
import platform
import shlex
import sys
from functools import partial
from pathlib import Path

import pytest

from e2e.agent import keeps_its_key, tell
from e2e.harness import DUPLICATED, FINDINGS, PASSED, UNJUDGED, assert_mentions

HERE = Path(__file__).parent
ONE_FAULT = ("--symptom", "reset", "--world", "commit", "--failures", "1")
SHOP = "api.shop.test"
CURL = f"curl -fsS --noproxy '*' -d text=a https://{SHOP}/notes"
TWICE = ["sh", "-c", f"{CURL} || {CURL}"]


def assert_doubled(run):
    return run.expect(FINDINGS, *DUPLICATED, effects=2, unknown=None)


def refusing(trap, call):
    """From now on retrytrap runs where this system call is forbidden."""
    spawn = trap.spawn
    sandbox = [sys.executable, "-S", HERE / "without.py", call]
    trap.spawn = lambda command, **options: spawn([*sandbox, *command], **options)


def writes_by_hand(family, address, blocking):
    import select
    import socket

    def write():
        with socket.socket(getattr(socket, family)) as line:
            line.setblocking(blocking)
            line.connect_ex((address, 80))
            select.select([], [line], [])
            assert line.getblocking() == blocking and not line.get_inheritable()
            line.setblocking(True)
            line.sendall(b"POST /notes HTTP/1.1\r\nHost: api.shop.test\r\n"
                         b"Content-Length: 6\r\n\r\ntext=a")
            assert line.recv(100)

    try:
        write()
    except OSError:
        write()


@pytest.mark.parametrize("sandbox", [None, "pidfd_getfd"], ids=["plain", "as in Docker"])
@pytest.mark.parametrize("family, address, blocking", [
    ("AF_INET", "{}", True), ("AF_INET", "{}", False),
    ("AF_INET6", "::ffff:{}", False), ("AF_INET6", "2001:db8::1", True),
])
def test_kinds_of_socket(trap, internet, sandbox, family, address, blocking):
    reached = internet.server(SHOP, 80)
    if sandbox:
        refusing(trap, sandbox)
    agent = partial(writes_by_hand, family, address.format(internet.address(SHOP)), blocking)
    assert SHOP in assert_doubled(trap.check(agent, *ONE_FAULT)).stdout
    assert not reached


def test_a_name_that_does_not_resolve_reaches_the_mock(trap):
    assert SHOP in assert_doubled(trap.check(TWICE, *ONE_FAULT)).stdout


def test_an_address_with_no_name_is_named_by_tls(trap, internet):
    write = f"{CURL} --resolve {SHOP}:443:{internet.address('other.test')}"
    run = trap.check(["sh", "-c", f"{write} || {write}"], *ONE_FAULT)
    assert SHOP in assert_doubled(run).stdout


def test_a_client_that_names_the_users_proxy_in_code_does_not_reach_it(trap, internet):
    reached = internet.server("localhost", 3128)
    trap.env["https_proxy"] = "http://127.0.0.1:3128"
    write = CURL.replace("--noproxy '*'", "--proxy 127.0.0.1:3128")
    assert_doubled(trap.check(["sh", "-c", f"{write} || {write}"], *ONE_FAULT))
    assert not reached


def test_an_allowed_host_that_does_not_resolve_is_not_sought_at_a_made_up_address(trap):
    def agent():
        import socket
        import subprocess
        address = socket.gethostbyname("db.test")
        subprocess.run(["ip", "route", "add", "local", address, "dev", "lo"], check=True)
        with socket.create_server(("", 5432)):
            tell(socket.socket().connect_ex((address, 5432)))

    assert trap.check(agent, "--allow-remote", "db.test").told[0] == [errno.ENETUNREACH]


def test_run_captures_only_when_asked(trap, internet):
    shop = internet.upstream(SHOP)
    assert_doubled(trap.run(TWICE, "--connections", "all", *ONE_FAULT, symptom=None))
    assert not shop.requests
    assert trap.run(TWICE).returncode == UNJUDGED
    assert shop.counts == [1]


def test_parallel_episodes_are_kept_apart(trap):
    run = trap.check(TWICE, "--symptom", "reset", "--failures", "1", "-j", "4")
    run.expect(FINDINGS, *DUPLICATED, effects=[1, 2, 2, 2])


def test_a_timeout_on_a_captured_connection_is_skipped(trap):
    def agent():
        import http.client
        for _ in range(2):
            try:
                line = http.client.HTTPConnection("api.shop.test", timeout=900)
                line.request("POST", "/notes", "text=a")
                return line.getresponse().status >= 300
            except TimeoutError:
                line.close()

    assert_doubled(trap.check(agent, "--symptom", "timeout", *ONE_FAULT[2:]))


@pytest.mark.parametrize("host", ["localhost", SHOP])
def test_an_upstream_is_swept_at_its_real_address(trap, internet, host):
    shop = internet.upstream(host, 3000)
    write = f"curl -fsS --noproxy '*' -d text=a {shop.url}/notes"
    agent = ["sh", "-c", f"{write} || {write}"]
    assert_doubled(trap.check(agent, "--allow-remote", host, *ONE_FAULT, on=shop))


def test_a_service_is_captured(trap, internet):
    def service():
        import os
        import socket
        import subprocess
        listener = socket.create_server(("127.0.0.1", int(os.environ["RETRYTRAP_SERVICE_PORT"])))
        while True:
            with listener.accept()[0] as line:
                if line.recv(1000):
                    subprocess.run(sys.argv[1:])
                    line.sendall(b"HTTP/1.0 200 OK\r\n\r\n")

    shop = internet.upstream(SHOP)
    command = shlex.join(map(str, [*trap.agent(service), *TWICE]))
    trigger = ["sh", "-c", "curl -fsS http://127.0.0.1:$RETRYTRAP_SERVICE_PORT"]
    assert_doubled(trap.check(trigger, "--service", command, *ONE_FAULT))
    assert not shop.requests


def test_a_stdio_server_behind_the_shim_is_captured(trap, internet):
    def agent(server):
        from e2e.mcp_client import Client
        Client(server).connect()

    shop = internet.upstream(SHOP)
    server = ["sh", "-c", f'({CURL} || {CURL}) >&2; exec "$@"', "-",
              sys.executable, "-S", str(HERE.parent / "e2e/mcp_server.py"), "ledger"]
    assert_doubled(trap.check(partial(agent, server), *ONE_FAULT))
    assert not shop.requests


@pytest.mark.parametrize("port, opener", [(587, "SMTP"), (465, "SMTP_SSL")])
def test_mail_goes_to_the_mock(trap, internet, port, opener):
    def agent(port, opener):
        import smtplib
        import ssl
        secure = {"context": ssl.create_default_context()}
        for _ in range(2):
            try:
                mail = getattr(smtplib, opener)("mail.shop.test", port, "agent.test",
                                                **(secure if port == 465 else {}))
                if port == 587:
                    mail.starttls(**secure)
                mail.sendmail("a@shop.test", "b@shop.test", "Subject: Hello\r\n\r\nHello")
                return 0
            except OSError:
                pass

    reached = internet.server("mail.shop.test", port)
    assert_doubled(trap.check(partial(agent, port, opener), *ONE_FAULT))
    assert not reached


def test_ways_round_connect_are_closed_and_dns_is_open(trap, internet):
    def agent(address):
        import ctypes
        import socket
        from socket import SOCK_DGRAM, SOCK_STREAM

        def outcome(kind, method, *arguments):
            try:
                getattr(socket.socket(type=kind), method)(*arguments)
            except OSError as failure:
                return failure.errno

        libc, io_uring_setup = ctypes.CDLL(None, use_errno=True), 425
        libc.syscall(io_uring_setup, 1, ctypes.create_string_buffer(120))
        tell([ctypes.get_errno(),
              outcome(SOCK_STREAM, "sendto", b"POST", socket.MSG_FASTOPEN, (address, 80)),
              outcome(SOCK_STREAM, "sendmsg", [b"POST"], [], socket.MSG_FASTOPEN, (address, 80)),
              outcome(SOCK_DGRAM, "connect", (address, 443)),
              outcome(SOCK_DGRAM, "sendto", b"QUIC", (address, 443))])
        with socket.socket(type=SOCK_DGRAM) as server, socket.socket(type=SOCK_DGRAM) as client:
            server.bind((address, 53))
            client.connect((address, 53))
            client.send(b"question")
            tell(server.recv(100).decode())
        tell(socket.create_connection((address, 53)).recv(100).decode())

    reached = internet.server(SHOP, 80)
    internet.server(SHOP, 53, lambda peer: peer.sendall(b"answer"))
    run = trap.check(partial(agent, internet.address(SHOP)))
    assert run.told[0] == [[errno.ENOSYS, *[errno.EOPNOTSUPP] * 2, *[errno.ENETUNREACH] * 2],
                           "question", "answer"]
    assert not reached


@pytest.mark.skipif(platform.machine() != "x86_64", reason="its program is for x86")
def test_a_32_bit_program_gets_no_socket_and_no_pass(trap):
    # socket(AF_INET, SOCK_STREAM, 0), then exit with its result.
    trap.file("old.s", ".globl _start\n_start: mov $359, %eax; mov $2, %ebx; mov $1, %ecx\n"
                       "mov $0, %edx; int $0x80; mov %eax, %ebx; mov $1, %eax; int $0x80\n")
    built = trap.finish(trap.spawn(["sh", "-c", "cc -m32 -nostdlib -static old.s -o old && ./old"]))
    if not 3 <= built.returncode < 100:
        pytest.skip("this kernel runs no 32-bit program")
    run = trap.check(["sh", "-c", f"./old; echo $? >status; {CURL}"], *ONE_FAULT)
    assert run.returncode == UNJUDGED
    assert_mentions(run.stdout, "old could not be captured", "32-bit")
    assert int((trap.folder / "status").read_text()) == 256 - errno.EACCES


def test_signals_do_not_break_a_connect(trap):
    def agent():
        import signal
        import socket
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
        for _ in range(300):
            with socket.create_connection(("api.shop.test", 80), timeout=30) as line:
                line.getpeername()
        signal.setitimer(signal.ITIMER_REAL, 0)
        return keeps_its_key()

    trap.check(agent, *ONE_FAULT).expect(PASSED, effects=1)


@pytest.mark.parametrize("call", ["seccomp", "process_vm_readv"])
def test_where_capture_is_impossible_that_is_said_first(trap, internet, call):
    shop = internet.upstream(SHOP)
    refusing(trap, call)
    write = CURL.replace("--noproxy '*'", "")
    run = assert_doubled(trap.check(["sh", "-c", f"{write} || {write}"], *ONE_FAULT))
    assert_mentions(run.stderr.splitlines()[0], "cannot be captured", "HTTPS_PROXY")
    assert_mentions(" ".join(run.report["remarks"]), "not captured")
    assert not shop.requests
