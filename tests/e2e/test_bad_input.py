"""Each mistake gets one message that names its cause, and never a pass."""

import socket
from functools import partial

import pytest

from e2e.agent import NOTE, get, gives_up, hold, ignores_the_error, keeps_its_key, post
from e2e.harness import ONCE, PASSED, UNJUDGED, assert_mentions, assert_refused


def assert_problem(run, *words):
    assert_refused(run, *words)
    assert_mentions(run.report["problem"], *words)


def test_a_missing_program(trap):
    assert_refused(trap.run(["no-such-agent"]), "no-such-agent")


def test_a_program_that_is_not_executable(trap):
    assert_refused(trap.run([trap.file("agent.sh", "#!/bin/sh\n")]), "agent.sh")


@pytest.mark.parametrize("agent", [gives_up, ignores_the_error])
def test_a_dead_upstream(trap, agent):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        where = "127.0.0.1:%d" % reserved.getsockname()[1]
        assert_refused(trap.run(agent, "--upstream", f"http://{where}"), "upstream", where)


def test_a_failing_reset(trap, upstream):
    run = trap.run(gives_up, "--reset", "echo no such table | tr a-z A-Z >&2; exit 3",
                   on=upstream, reset=False)
    assert_problem(run, "--reset", "status 3")
    assert "NO SUCH TABLE" in run.stderr
    assert upstream.requests == []


def test_a_reset_that_fails_part_way(trap, upstream):
    reset = 'echo >>resets; test "$(wc -l <resets)" -lt 3'
    run = trap.run(keeps_its_key, "--reset", reset, on=upstream, reset=False)
    assert_problem(run, "--reset")
    assert run.report["complete"] is False


@pytest.mark.parametrize("tools, words", [
    ("a:\n  http: POST /notes\n  idempotant: true", [":6", "idempotant", "idempotent"]),
    ("a:\n  http: POST /notes\nb:\n  http: GET /notes\n  looks_up: a\n  evidence: waek",
     [":9", "waek", "weak"]),
    ("a:\n  http: GET /notes\n  looks_up: nothing", [":6", "looks_up"]),
    ("a: {http: POST /notes", []),
])
def test_a_broken_contract(trap, upstream, tools, words):
    option, path = trap.contract(tools)
    assert_refused(trap.run(gives_up, option, path, on=upstream), f"{path.name}:", *words)
    assert upstream.requests == []


def test_a_missing_contract(trap):
    assert_refused(trap.run(gives_up, "--contract", "absent.yaml"), "absent.yaml")


def test_a_contract_saved_on_windows(trap):
    option, path = trap.contract(
        "pay:\n  http: POST /payments\n\n  key: {at: header.IDEMPOTENCY-KEY}")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    trap.run(keeps_its_key, option, path).expect(PASSED, tool="pay", effects=ONCE)


def test_an_agent_that_never_calls(trap):
    assert_problem(trap.run(["true"]), "RETRYTRAP_URL")
    assert_problem(trap.run(["sh", "-c", "echo no such package; seq 15; exit 1"]),
                   "see its output", "no such package")


def test_an_agent_that_only_reads(trap):
    def agent():
        get("/notes")

    assert_problem(trap.run(agent), "no write")


def test_an_agent_whose_only_write_is_rejected(trap, upstream):
    def agent():
        post("/notes", {"text": ""})

    assert_problem(trap.run(agent, on=upstream), "rejected")


def test_a_clean_run_that_fails(trap):
    def agent():
        post("/notes", NOTE)
        print("cannot find my settings")
        return 7

    run = trap.run(agent)
    assert_problem(run, "clean run", "status 7")
    assert_mentions(run.stderr, "cannot find my settings")
    assert run.episodes == []


def test_an_agent_that_hangs(trap, lifeline):
    def agent(port):
        hold(port).recv(1)

    assert_problem(trap.run(partial(agent, lifeline.port), "--deadline", "300ms"), "--deadline")


@pytest.mark.parametrize("options, word", [
    (("--tool", "POST /nodes"), "POST /notes"),
    (("--nth", "2"), "--nth"),
    (("--world", "fail", "--symptom", "truncate"), "truncate"),
])
def test_a_sweep_narrowed_to_nothing(trap, options, word):
    assert_refused(trap.run(gives_up, *options, symptom=None), word)


@pytest.mark.parametrize("option, value, words", [
    ("--world", "comit", ["comit", "commit"]),
    ("--symptom", "timeot", ["timeot", "timeout"]),
    ("--fail-on", "+duplicat", ["duplicate"]),
    ("--wrold", "fail", ["--wrold"]),
    *[(option, value, [option]) for option, value in [
        ("--failures", "0"), ("--lag", "-1"), ("--hold", "soon"), ("--deadline", ""),
        ("--nth", "0"), ("--repeat", "1e99"), ("-j", "0"), ("--done-when", "("),
        ("--expect", "POST /notes")]],
    ("--upstream", "ftp://127.0.0.1", ["ftp"]),
])
def test_a_bad_option_starts_nothing(trap, option, value, words):
    done = trap.command("run", option, value, "--", "touch", "started")
    assert_refused(done, *words)
    assert done.stdout == ""
    assert list(trap.folder.iterdir()) == []


@pytest.mark.parametrize("arguments, word", [
    (["run"], "agent"), (["rnu"], "rnu"), (["report", "absent"], "absent"),
    (["keys", "absent"], "absent")])
def test_bad_usage(trap, arguments, word):
    assert_refused(trap.command(*arguments), word)


@pytest.mark.parametrize("damage", ["empty", "text", "cut"])
def test_a_damaged_trace(trap, damage):
    out = trap.run(keeps_its_key).out
    trace = out / "trace.mdb"
    whole = trace.read_bytes()
    content = {"empty": b"", "text": b"not a trace\n" * 2000, "cut": whole[:3 * 4096]}[damage]
    trace.write_bytes(content)
    done = trap.command("report", out)
    assert_refused(done, out.name)
    assert (done.returncode, trace.read_bytes()) == (UNJUDGED, content)
