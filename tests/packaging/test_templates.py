"""The commands in the CI templates and the compose example, run as local processes."""

import json
import re
import shutil
import socket
import sys

import pytest
import yaml

from action import action, shell
from e2e.harness import FINDINGS, PASSED, PROJECT, UNJUDGED

EXAMPLES = PROJECT / "examples"


def load(path):
    return yaml.safe_load(path.read_text())


@pytest.fixture
def repository(trap):
    agents = {name: {"command": ["sh", str(EXAMPLES / f"shell/{name}.sh")]}
              for name in ("fixed", "unsafe")}
    options = {"symptom": "reset", "failures": 1}
    trap.file("retrytrap.yaml", json.dumps({"retrytrap": 1, "options": options, "agents": agents}))
    return trap


def test_the_action_fails_an_unsafe_agent_and_says_why(repository):
    status, summary = action(repository)
    assert status == FINDINGS
    assert "# unsafe\n" in summary and "Idempotency-Key" in summary
    assert {path.name for path in (repository.folder / "retrytrap-results").glob("fixed*")} == \
        {"fixed", "fixed.html", "fixed.md", "fixed.xml"}
    options = "--agent fixed\n--tool 'POST /issues' --error-text '$(touch expanded)'"
    assert action(repository, options=options, out="my results")[0] == PASSED
    assert not (repository.folder / "expanded").exists()


def test_the_action_merges_shards_and_misses_a_lost_one(repository):
    for shard in 1, 2, 3:
        assert action(repository, merge="shards", options="--agent fixed",
                      out=f"early{shard}")[0] == UNJUDGED
        assert action(repository, shard=f"{shard}/3", out=f"shards/shard-{shard}")[1] == ""
    assert action(repository, merge="shards", options="--agent fixed", out="all")[0] == PASSED
    status, summary = action(repository, merge="shards")
    assert status == FINDINGS and "4 of 4 episodes" in summary


def test_the_gitlab_jobs(repository):
    jobs = load(EXAMPLES / "ci/gitlab.yml")
    total = jobs["retrytrap-shard"]["parallel"]
    for index in range(1, total + 1):
        shell(repository, ["sh", "-ec", *jobs["retrytrap-shard"]["script"]],
              CI_NODE_INDEX=index, CI_NODE_TOTAL=total)
    done = shell(repository, ["sh", "-ec", *jobs["retrytrap"]["script"]])
    assert done.returncode == FINDINGS and "PASS     fixed" in done.stdout
    junit = jobs["retrytrap"]["artifacts"]["reports"]["junit"]
    assert sorted(path.stem for path in repository.folder.glob(junit)) == ["fixed", "unsafe"]


def test_the_indexed_job(repository):
    spec = load(EXAMPLES / "ci/kubernetes.yaml")["spec"]
    command = [word.replace("/results", "results")
               for word in spec["template"]["spec"]["containers"][0]["command"]]
    for index in range(spec["completions"]):
        assert shell(repository, command, JOB_COMPLETION_INDEX=index, JOB_UID="uid",
                     TMPDIR=repository.folder).returncode == FINDINGS
    done = repository.command("report", "--agent", "fixed",
                              *(repository.folder / "results/uid").iterdir())
    assert done.returncode == PASSED, done.stderr


def test_the_example_project_passes(trap):
    done = trap.command("check", "--project", EXAMPLES / "ci/retrytrap.yaml", "--out", "out",
                        "--symptom", "reset", "--world", "commit", "--failures", "1")
    assert done.returncode == PASSED, done.stdout + done.stderr


@pytest.mark.parametrize("send_key, status, duplicates", [("", FINDINGS, 3), ("yes", PASSED, 0)])
def test_the_compose_example(trap, send_key, status, duplicates):
    services = load(EXAMPLES / "compose/compose.yaml")["services"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        places = {"8080": str(free.getsockname()[1]), "8000": "0", "${SEND_KEY:-}": send_key,
                  "/ca": "ca", "/example": str(EXAMPLES / "compose"), "python3": sys.executable}

    def local(words):
        pattern = "|".join(map(re.escape, places))
        return [re.sub(pattern, lambda found: places[found[0]], word) for word in words]

    assert shell(trap, local(services["ca"]["command"])).returncode == 0
    agent = services["agent"]
    variables = [f"{name}={value}" for name, value in agent["environment"].items()]
    service = trap.spawn(["env", *local(variables), *local(agent["command"])])
    places["8000"] = service.stdout.readline().split()[-1]
    command = local(services["retrytrap"]["command"])
    done = shell(trap, [*command[:2], "--json", "--symptom", "reset", *command[2:]])
    assert done.returncode == status, done.stderr
    assert json.loads(done.stdout)["summary"]["duplicates"] == duplicates


def test_the_workflows_pass_actionlint(trap):
    """With the action beside them, actionlint checks its inputs too."""
    (trap.folder / ".git").mkdir()
    shutil.copytree(PROJECT / ".github", trap.folder / ".github")
    shutil.copy(PROJECT / "action.yml", trap.folder)
    for path in (EXAMPLES / "ci").glob("github*.yml"):
        trap.file(f".github/workflows/{path.name}",
                  path.read_text().replace("OWNER/retrytrap@REF", "./"))
    done = shell(trap, [PROJECT / ".cache/actionlint/bin/actionlint"])
    assert done.returncode == 0, done.stdout + done.stderr
