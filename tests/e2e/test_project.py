"""retrytrap.yaml: several agents in one `retrytrap run`."""

import json
import signal
import sys
import textwrap

import pytest

from e2e.harness import FINDINGS, PASSED, UNJUDGED, assert_mentions, assert_refused

POST = "curl -fsS -d n=1 {url}/notes"
AGENTS = {
    "safe": f"{POST} -H 'Idempotency-Key: k' || {POST} -H 'Idempotency-Key: k'",
    "blind": f"{POST} || {POST}",
    "twin": f"{POST} || {POST}",
    "idle": "true",
}


def project(trap, *names, options=None, own=None, path="retrytrap.yaml"):
    """JSON is YAML. `own` has the options of single agents."""
    agents = {name: {"command": AGENTS[name], "options": (own or {}).get(name, {})}
              for name in names}
    options = {"symptom": "reset", "world": ["commit"], "failures": 1, **(options or {})}
    return trap.file(path, json.dumps({"retrytrap": 1, "options": options, "agents": agents}))


def judged(trap, *arguments):
    done = trap.command(*arguments)
    whole = json.loads(done.stdout)
    assert whole["verdict"] == ["pass", "fail", "unknown"][done.returncode]
    return done.returncode, {agent["name"]: agent for agent in whole["agents"]}


def worlds(agent):
    return [episode["world"].split("_")[0] for episode in agent["report"]["episodes"]]


@pytest.mark.parametrize("names, status", [
    (["safe"], PASSED), (["idle", "safe"], UNJUDGED), (["blind", "safe"], FINDINGS),
    (["blind", "idle"], FINDINGS), (["idle", "blind"], FINDINGS)])
def test_the_status_is_the_worst(trap, names, status):
    project(trap, *names)
    done = trap.command("run")
    assert done.returncode == status, done.stderr
    labels = {"safe": "PASS", "blind": "FAIL", "idle": "UNKNOWN"}
    if len(names) > 1:
        assert [line.split() for line in done.stdout.splitlines()[-2:]] == \
            [[labels[name], name] for name in names]


def test_each_agent_has_its_own_folder_and_files(trap):
    project(trap, "safe", "blind", options={"report": "junit=results/{agent}.xml"})
    _, agents = judged(trap, "run", "--json", "--out", "results")
    for name, failures in ("safe", 0), ("blind", 1):
        saved = trap.folder / "results" / name / "report.json"
        assert json.loads(saved.read_text()) == agents[name]["report"]
        junit = (trap.folder / f"results/{name}.xml").read_text()
        assert f'failures="{failures}"' in junit and f'classname="{name}: POST /' in junit
    page = trap.command("report", "--agent", "blind", "--format", "html", "results").stdout
    assert "<title>blind FAIL" in page
    done = trap.command("report", "results")
    assert done.returncode == UNJUDGED and "--project retrytrap.yaml" in done.stderr


def test_flags_outrank_an_agents_options_which_outrank_the_shared(trap):
    project(trap, "safe", "blind", options={"quick": True, "world": "fail, commit"},
            own={"safe": {"quick": False}, "blind": {"world": "stale", "quick": False}})
    _, agents = judged(trap, "run", "--json")
    assert (worlds(agents["safe"]), worlds(agents["blind"])) == (["fail", "commit"], ["stale"])
    _, agents = judged(trap, "run", "--json", "--world", "fail", "--agent", "blind")
    assert {name: worlds(agent) for name, agent in agents.items()} == {"blind": ["fail"]}


def test_a_program_leaves_the_file_unread(trap):
    trap.file("retrytrap.yaml", "[broken")
    assert trap.run(["sh", "-c", AGENTS["safe"]], "--world", "commit").returncode == PASSED
    assert_refused(trap.command("run", "--agent", "safe", "blind"), "commas")


def test_paths_are_relative_to_where_they_are_written(trap):
    (trap.folder / "ci").mkdir()
    trap.file("ci/agent.sh", AGENTS["blind"].replace("{url}", "$RETRYTRAP_URL"))
    for path, tool in ("ci/tools.yaml", "beside"), ("tools.yaml", "typed"):
        trap.file(path, f"contract: 1\nname: t\ntools:\n  {tool}:\n    http: POST /notes\n")
    trap.file("ci/agents.yaml", textwrap.dedent("""\
        retrytrap: 1
        options: {contract: tools.yaml, world: fail, symptom: reset, out: kept}
        agents:
          a: {command: [sh, agent.sh]}
        """))
    typed = ["--contract", "tools.yaml", "--out", "out", "--report", "text=a.txt"]
    for flags, tool, folder in ([], "beside", "ci/kept"), (typed, "typed", "out"):
        _, agents = judged(trap, "run", "--json", "--project", "ci/agents.yaml", *flags)
        assert agents["a"]["report"]["episodes"][0]["tool"] == tool
        assert (trap.folder / folder / "a/report.json").exists()
    assert (trap.folder / "a.txt").exists()


def test_one_agents_baseline_never_excuses_another(trap):
    project(trap, "blind", "twin")
    assert trap.command("run", "--out", "old").returncode == FINDINGS
    assert trap.command("run", "--baseline", "old/{agent}/report.json").returncode == PASSED
    assert_refused(trap.command("run", "--baseline", "old/blind/report.json"), "{agent}")
    project(trap, "blind", "twin", options={"baseline": "old/blind/report.json"})
    assert_refused(trap.command("run", "--agent", "twin"), "retrytrap.yaml:1", "{agent}")


def test_shards_merge_for_each_agent_under_the_files_baseline(trap):
    project(trap, "safe", "blind", options={"world": []})
    _, whole = judged(trap, "run", "--json", "--out", "whole")
    for shard in "123":
        trap.command("run", "--shard", f"{shard}/3", "--out", shard)
    merge = ["report", "--project", "retrytrap.yaml", "--format", "json"]
    status, merged = judged(trap, *merge, *"123")
    assert status == FINDINGS
    for name in whole:
        assert merged[name]["report"]["summary"] == whole[name]["report"]["summary"]
        assert merged[name]["verdict"] == whole[name]["verdict"]

    excused = {"blind": {"baseline": "whole/blind/report.json"}}
    project(trap, "safe", "blind", own=excused)
    assert judged(trap, *merge, *"123")[0] == PASSED
    assert judged(trap, *merge, *"12")[0] == UNJUDGED
    project(trap, "safe", "blind", "twin", own=excused)
    status, merged = judged(trap, *merge, *"123")
    assert (status, merged["twin"]["report"]) == (UNJUDGED, None)
    assert_mentions(merged["twin"]["error"], "1/twin")
    assert_refused(trap.command(*merge[:-1], "junit", *"123"), "--agent")


def test_an_interruption_stops_every_agent(trap, lifeline):
    waits = f"import socket; socket.create_connection(('127.0.0.1', {lifeline.port})).recv(1)"
    trap.file("retrytrap.yaml", json.dumps({"retrytrap": 1, "agents": {
        "first": {"command": [sys.executable, "-c", waits]}, "second": {"command": "touch ran"}}}))
    process = trap.start("run", "--json")
    lifeline.wait_for_agent()
    process.send_signal(signal.SIGINT)
    done = trap.finish(process)
    first, second = json.loads(done.stdout)["agents"]
    assert (done.returncode, first["report"]["complete"], second["report"]) == \
        (UNJUDGED, False, None)
    assert not (trap.folder / "ran").exists()


def test_a_dry_run_is_no_pass(trap):
    project(trap, "blind")
    done = trap.command("run", "--dry-run", "--json")
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (PASSED, "unknown")


GOOD = "retrytrap: 1\nagents:\n  first:\n    command: touch ran\n  second:\n    command: 'true'\n"


@pytest.mark.parametrize("text, words", [
    ("", [":1:"]),
    ("agents: {}", [":1:", "retrytrap: 1"]),
    ("novel: 1\nretrytrap: 2", [":2:", "newer"]),
    ("retrytrap: 1\nagents: {}", [":2:", "from 1 to"]),
    ("retrytrap: 1\nagnets: {}", [":2:", 'did you mean "agents"']),
    (GOOD + "    options:\n      wrold: fail", [":8:", 'did you mean "world"']),
    (GOOD + "    options:\n      world: [fail, comit]", [":8:", 'did you mean "commit"']),
    (GOOD + "    options:\n      lag: 2\n      hold: 5", [":9:", "--hold"]),
    (GOOD + "    options:\n      hold: [1s, 2s]", [":8:", "single value"]),
    (GOOD + "    options:\n      quick: ture", [":8:", 'did you mean "true"']),
    (GOOD + "    options:\n      contract: absent.yaml", [":8:", "absent.yaml"]),
    (GOOD + "    options: {jobs: 2, reset: 'true'}", [":5:", "second", "--reset"]),
    (GOOD + "options:\n  dry-run: true", [":8:", "cannot be set"]),
    (GOOD + "options:\n  shard: 1/2", [":8:", "cannot be set"]),
    (GOOD + "options:\n  report: junit=all.xml", [":8:", "{agent}"]),
    (GOOD + "  third: {options: {}}", [":7:", "no command"]),
    (GOOD + "  third: {command: []}", [":7:", "empty"]),
    (GOOD + "  third: {command: [curl, {url}]}", [":7:", "quotes"]),
    (GOOD + "  FIRST: {command: x}", [":7:", "twice"]),
    (GOOD + "  ../up: {command: x}", [":7:", "cannot name"]),
])
def test_a_slip_is_named_before_any_agent_runs(trap, text, words):
    trap.file("retrytrap.yaml", text)
    assert_refused(trap.command("run"), "retrytrap.yaml" + words[0], *words[1:])
    assert not (trap.folder / "ran").exists()


def test_refusals_on_the_command_line_come_before_any_agent_runs(trap):
    trap.file("retrytrap.yaml", GOOD)
    (trap.folder / "out/second").mkdir(parents=True)
    kept = trap.file("out/second/kept", "kept")
    assert_refused(trap.command("run", "--out", "out"), "not empty")
    assert_refused(trap.command("run", "--agent", "frist"), 'did you mean "first"')
    done = trap.command("run", "--hold", "5")
    assert_refused(done, "--hold")
    assert "retrytrap.yaml" not in done.stderr
    assert kept.read_text() == "kept" and not (trap.folder / "ran").exists()


def test_a_file_from_windows_reads_the_same(trap):
    trap.file("retrytrap.yaml", "\ufeff" + "\r\n".join([
        "Retrytrap: 1", "", "Options:", "  World: commit", "  Symptom: reset", "Agents:", "  a:",
        "    Command: |", f"      {POST} ||", f"      {POST}", ""]))
    status, agents = judged(trap, "run", "--json")
    assert (status, agents["a"]["report"]["summary"]["duplicates"]) == (FINDINGS, 1)
