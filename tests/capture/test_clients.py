"""Real clients that use no proxy are swept with no flag, and never reach the host they name."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from e2e.harness import DUPLICATED, FINDINGS
from e2e.upstream import certificate

HERE = Path(__file__).parent
ONE_FAULT = ("--symptom", "reset", "--world", "commit", "--failures", "1")
SHOP = "api.shop.test"


def assert_swept(trap, internet, agent, host=SHOP, port=443):
    """The real host counts connections, as a client with its own roots would send it nothing."""
    reached = internet.server(host, port)
    run = trap.check(agent, *ONE_FAULT)
    run.expect(FINDINGS, *DUPLICATED, effects=2, unknown=None)
    assert not reached
    return run


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


@pytest.mark.parametrize("client, host", [
    ("http_client", SHOP), ("urllib3", SHOP), ("httpx", SHOP), ("aiohttp", SHOP),
    ("stripe", "api.stripe.com"), ("twilio", "api.twilio.com"),
])
def test_python(trap, internet, python, client, host):
    assert_swept(trap, internet, [python, HERE / "clients.py", client], host)


def test_without_capture_such_a_client_does_reach_the_host(trap, internet, python):
    reached = internet.server(SHOP, 443)
    trap.check([python, HERE / "clients.py", "http_client"], "--connections", "proxied")
    assert reached


def test_ruby_with_roots_of_its_own(trap, internet):
    roots = certificate(trap.folder, "own").path.rename(trap.folder / "ca-certificates.crt")
    assert_swept(trap, internet, [program("ruby"), HERE / "agent.rb", roots])


def test_a_static_go_program(trap, internet):
    subprocess.run([program("go"), "build", "-gcflags=all=-N -l", "-o", trap.folder / "agent",
                    HERE / "agent.go"], env={**os.environ, "CGO_ENABLED": "0"}, check=True)
    run = assert_swept(trap, internet, ["./agent"], port=80)
    assert SHOP in run.stdout


def test_apache_httpclient_with_a_cleared_environment(trap, internet):
    path = ":".join(f"/usr/share/java/{jar}.jar"
                    for jar in ("httpclient", "httpcore", "commons-logging", "commons-codec"))
    subprocess.run([program("javac"), "-J-XX:TieredStopAtLevel=1", "-cp", path, "-d", trap.folder,
                    HERE / "Agent.java"], check=True)
    java = [program("java"), "-XX:TieredStopAtLevel=1", "-cp", f"{path}:.", "Agent"]
    assert_swept(trap, internet, ["env", "-i", *java])


def test_node_with_a_cleared_environment(trap, internet):
    assert_swept(trap, internet, ["env", "-i", program("node"), HERE.parent / "https/agent.mjs",
                                  "fetch", f"https://{SHOP}/notes"])
