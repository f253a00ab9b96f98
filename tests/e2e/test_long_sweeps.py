"""Workers with state of their own, and a sweep that goes on after it was cut short."""

import json
import os
import signal
import socket
import threading
from functools import partial

import pytest

from e2e.agent import hold, keeps_its_key, new_key, post, retries_blindly, run_number
from e2e.harness import DOUBLED, DUPLICATED, FINDINGS, PASSED, Run, assert_refused
from e2e.upstream import Upstream


@pytest.fixture
def upstreams():
    """Two of them, at ports that differ only in ending with 1 and 2, and the rest of that URL."""
    for prefix in range(2000 + os.getpid() % 900, 3200):
        try:
            doors = [socket.create_server(("127.0.0.1", prefix * 10 + n)) for n in (1, 2)]
            break
        except OSError:
            continue
    with Upstream() as first, Upstream() as second:
        def admit(door, upstream):
            try:
                while True:
                    upstream.process_request(*door.accept())
            except OSError:
                door.close()

        for pair in zip(doors, (first, second)):
            threading.Thread(target=admit, args=pair, daemon=True).start()
        yield first, second, f"http://127.0.0.1:{prefix}"
        for door in doors:
            door.close()


def test_each_worker_has_its_own_upstream(trap, upstreams):
    first, second, url = upstreams
    own = f"{url}$RETRYTRAP_WORKER"
    count = f"curl -fsS {own}/notes | grep -o it_ | wc -l"
    options = ("-j", "2", "--upstream", url + "{worker}", "--effects", count,
               "--reset", f"curl -fsS -X POST {own}/_reset", "--verify", f"test $({count}) -ge 1")
    run = trap.run(retries_blindly, *options).expect(FINDINGS, *DUPLICATED, effects=DOUBLED)
    assert sorted(first.counts[1:] + second.counts[1:]) == sorted(run.effects)
    assert second.counts[1:]


@pytest.mark.parametrize("option", ["--reset", "--effects", "--verify"])
def test_workers_may_not_share_state(trap, option):
    assert_refused(trap.run(retries_blindly, "-j", "2", option, "echo 1"),
                   "-j", option, "RETRYTRAP_WORKER")


def stalls_in(runs, port, safe):
    if run_number() in runs:
        hold(port).recv(1)
    # The password is masked differently in each sweep.
    body = {"cents": 1, "password": "correct horse battery"}
    return keeps_its_key(body=body) if safe else \
        not any(post("/payments", body, new_key()) for _ in range(2))


@pytest.mark.parametrize("ending, safe", [(signal.SIGINT, True), (signal.SIGKILL, False)])
def test_a_resumed_sweep_repeats_nothing(trap, upstream, lifeline, ending, safe):
    # It is cut short in the third episode, then in the clean run, then in the next episode but one.
    agent = trap.agent(partial(stalls_in, (3, 4, 7), lifeline.port, safe))
    options = ["run", "--json", "--symptom", "reset", "--upstream", upstream.url, "--reset",
               upstream.reset_command, "--out", "out"]
    for resume in [], ["--resume"], ["--resume"]:
        process = trap.start(*options, *resume, "--", *agent)
        lifeline.wait_for_agent()
        assert_refused(trap.command(*options, "--resume", "--", *agent), "still going")
        process.send_signal(ending)
        trap.finish(process)
    assert_refused(trap.command(*options, "--resume", "--", "true"), "another agent")
    assert_refused(trap.command(*options, "--lag", "1", "--resume", "--", *agent), "other options")

    run = Run(trap.command(*options, "--resume", "--", *agent), trap.folder / "out", [])
    if safe:
        run.expect(PASSED, exact=True)
    else:
        run.expect(FINDINGS, *DUPLICATED, effects=DOUBLED)
    trap.assert_stored(run)
    assert run.report["complete"] and "resumed" in json.dumps(run.report["remarks"])
    # Four clean runs, two episodes that were cut short, and each episode once.
    assert (trap.folder / "runs").stat().st_size == 4 + 2 + len(run.report["episodes"])
    assert_refused(trap.command(*options, "--resume", "--", *agent), "no sweep that was cut short")


def test_an_agent_that_was_edited_is_swept_afresh(trap, lifeline):
    def agent(port):
        import settings
        if run_number() == 4:
            hold(port).recv(1)
        key = new_key()
        return not any(post("/notes", {"a": 1}, key if settings.KEEP else None) for _ in range(2))

    trap.file("settings.py", "KEEP = True")
    command = ["run", "--json", "--symptom", "reset", "--failures", "1", "--out", "out"]
    words = trap.agent(partial(agent, lifeline.port))
    process = trap.start(*command, "--", *words)
    lifeline.wait_for_agent()
    process.send_signal(signal.SIGINT)
    trap.finish(process)
    trap.file("settings.py", "KEEP = False")
    run = Run(trap.command(*command, "--resume", "--", *words), trap.folder / "out", [])
    run.expect(FINDINGS, *DUPLICATED, effects=DOUBLED)


def test_resume_needs_a_sweep(trap):
    assert_refused(trap.command("run", "--resume", "--", "true"), "--resume", "--out")
    assert_refused(trap.command("run", "--resume", "--out", "none", "--", "true"), "none")
