"""`retrytrap check -- python agent.py`, with no other word."""

import os
import shutil
from pathlib import Path

import pytest

from e2e.harness import DEADLINE, FINDINGS, PASSED, assert_mentions

HOSTS = "api.stripe.com", "api.twilio.com", "slack.com"


@pytest.mark.parametrize("safe", [False, True], ids=["unsafe", "safe"])
def test_the_verdict_is_right_and_nothing_leaves(trap, internet, python, safe):
    reached = [internet.server(host, 443) for host in HOSTS]
    shutil.copy(Path(__file__).with_name("agent.py"), trap.folder)
    trap.env.update(PATH=f"{python.parent}{os.pathsep}{trap.env['PATH']}", SAFE="1" * safe)
    process = trap.start("check", "--", "python", "agent.py")
    process.wait(5 * DEADLINE)  # each episode imports the SDKs anew
    done = trap.finish(process)
    assert done.returncode == (PASSED if safe else FINDINGS), done.stdout + done.stderr
    if not safe:
        assert_mentions(done.stdout, "stripe_create_charge took effect twice")
    assert not any(reached)
