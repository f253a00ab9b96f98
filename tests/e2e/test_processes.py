"""Nothing outlives a run, however it ends."""

import json
import os
import signal
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pytest

from e2e.agent import gives_up, hold, keeps_its_key, run_number
from e2e.harness import DEADLINE, PASSED, UNJUDGED, Run, assert_mentions

NEW_SESSION = [False, pytest.param(True, marks=pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux can find children that left the process group"))]


def leaves_a_child(port, new_session, stay):
    import signal
    ready, told = os.pipe()
    if os.fork() == 0:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if new_session:
            os.setsid()
        line = hold(port)
        os.write(told, b".")
        line.recv(1)
        os._exit(0)
    os.read(ready, 1)
    if stay:
        hold(port).recv(1)
    return gives_up()


@pytest.mark.parametrize("new_session", NEW_SESSION)
def test_children_end_with_the_run(trap, lifeline, new_session):
    agent = partial(leaves_a_child, lifeline.port, new_session, stay=False)
    run = trap.run(agent, "--world", "fail").expect(PASSED, "unresolved")
    assert_mentions(" ".join(run.report["remarks"]), "still running")
    lifeline.wait_for_agent()
    lifeline.wait_for_agent()
    lifeline.assert_holders_die()


@pytest.mark.parametrize("new_session", NEW_SESSION)
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_children_end_when_retrytrap_is_stopped(trap, lifeline, ending, new_session):
    if ending == "SIGKILL" and new_session:
        pytest.skip("a stated limit: after SIGKILL only the agent's process group is reached")
    agent = partial(leaves_a_child, lifeline.port, new_session, stay=True)
    process = trap.start("run", "--", *trap.agent(agent))
    lifeline.wait_for_agent()
    lifeline.wait_for_agent()
    process.send_signal(getattr(signal, ending))
    lifeline.assert_holders_die()
    assert trap.finish(process).returncode != PASSED


def stalls_in_episode_3(port):
    if run_number() == 3:
        hold(port).recv(1)
    return keeps_its_key()


def stopped_part_way(trap, lifeline, ending):
    process = trap.start("run", "--json", "--out", "out", "--symptom", "reset", "--",
                         *trap.agent(partial(stalls_in_episode_3, lifeline.port)))
    lifeline.wait_for_agent()
    os.killpg(process.pid, ending)  # as a terminal does; the group is this test's own
    return trap.finish(process)


def test_ctrl_c_leaves_an_incomplete_report(trap, lifeline):
    run = Run(stopped_part_way(trap, lifeline, signal.SIGINT), trap.folder / "out", [])
    assert (run.returncode, run.report["complete"]) == (UNJUDGED, False)
    assert run.column("exact")[:2] == [True, True]
    assert not any(run.column("exact")[2:])
    trap.assert_stored(run)
    text = trap.command("report", "out").stdout
    assert_mentions(text, "incomplete")
    assert "PASS" not in text


def test_the_trace_survives_sigkill(trap, lifeline):
    stopped_part_way(trap, lifeline, signal.SIGKILL)
    done = trap.command("report", "out", "--format", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["complete"]) == (UNJUDGED, False)
    assert report["episodes"][0]["exact"]


def test_the_next_run_removes_only_the_folders_of_a_killed_one(trap, lifeline):
    def folders_of_a_stalled_run():
        before = set(temporary.iterdir())
        process = trap.start("check", "--", *trap.agent(partial(stalls, lifeline.port)))
        lifeline.wait_for_agent()
        return process, set(temporary.iterdir()) - before

    def stalls(port):
        hold(port).recv(1)

    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # short enough to be used
        trap.env["TMPDIR"] = temporary = Path(name)
        result = temporary / "retrytrap-result"
        result.mkdir()
        living, in_use = folders_of_a_stalled_run()
        killed, abandoned = folders_of_a_stalled_run()
        assert len(in_use) == len(abandoned) == 2  # the agent's, and the certificates'
        killed.kill()
        trap.finish(killed)
        deadline = time.monotonic() + DEADLINE
        # The process that ends a killed run's agents holds its locks for a moment longer.
        while any(folder.exists() for folder in abandoned) and time.monotonic() < deadline:
            trap.command("check", "--", "true")
        assert set(temporary.iterdir()) == {result, *in_use}
        living.terminate()
        trap.finish(living)
        assert set(temporary.iterdir()) == {result}


def test_an_agent_that_dies_of_a_signal_claims_nothing(trap):
    def agent():
        if gives_up():
            os.kill(os.getpid(), 9)

    trap.run(agent).expect(PASSED, "unresolved", decision="unresolved")


def test_an_agent_with_endless_things_to_say(trap):
    def agent():
        sys.stdout.write("chatter\n" * 1_000_000)
        print("The last word")
        return keeps_its_key()

    trap.run(agent, "--world", "fail", "--done-when", "The last word").expect(PASSED, exact=True)


@pytest.mark.parametrize("folder", ["", "relative", "/a:b", "/" + "long" * 20])
def test_a_tmpdir_that_cannot_hold_the_socket_is_passed_over(trap, folder):
    trap.env["TMPDIR"] = folder
    trap.run(keeps_its_key, "--world", "commit").expect(PASSED)


def test_a_missing_tmpdir_is_named(trap):
    trap.env["TMPDIR"] = "/no/such/folder"
    done = trap.command("run", "--", "true")
    assert done.returncode == UNJUDGED
    assert_mentions(done.stdout + done.stderr, "/no/such/folder", "TMPDIR")
