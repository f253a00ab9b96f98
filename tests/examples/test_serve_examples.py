"""The pytest fixture and the node:test helper fail the unsafe agent and pass the fixed one."""

import sys

import pytest

from e2e.harness import PROJECT

FOLDER = PROJECT / "examples/serve"


@pytest.mark.parametrize("agent, status, summary", [("unsafe", 1, "4 failed"),
                                                    ("fixed", 0, "4 passed")])
def test_pytest(trap, agent, status, summary):
    done = trap.finish(trap.spawn([sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider",
                                   FOLDER, "-k", agent]))
    assert (done.returncode, summary in done.stdout) == (status, True), done.stdout
    assert ("unsupported_retry" in done.stdout) == bool(status)


@pytest.mark.parametrize("agent, status, summary", [("unsafe", 1, "# fail 4"),
                                                    ("fixed", 0, "# pass 4")])
def test_node(trap, agent, status, summary):
    done = trap.finish(trap.spawn(["node", "--test", "--test-reporter", "tap",
                                   "--test-name-pattern", agent, FOLDER / "payment.test.mjs"]))
    assert (done.returncode, summary in done.stdout) == (status, True), done.stdout
    assert ("unsupported_retry" in done.stdout) == bool(status)
