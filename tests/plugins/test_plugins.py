"""The pytest plugin and the JavaScript `check`, under the real test runners."""

import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from e2e.harness import BINARY, PROJECT

HERE = Path(__file__).parent
PYTEST = [sys.executable, "-B", "-m", "pytest", "-p", "retrytrap.pytest_plugin"]
# What each failure must say. None is a pass.
EXPECTED = {
    "only_on_timeout": "--symptom timeout",
    "only_on_504": "--symptom 504",
    "only_second_write": "RETRYTRAP_ONLY='--tool POST /payments",
    "new_key_in_outer_loop": "--failures all",
    "fixed": None,
    "late": "after the function had ended",
    "never_calls": "no write reached this episode's URL",
    "misspelt": "did you mean --world?",
}


@pytest.fixture
def user(trap):
    trap.env.update(RETRYTRAP_BINARY=str(BINARY), PYTHONPATH=str(PROJECT / "packages/python"),
                    TMPDIR=str(trap.folder), NO_COLOR="1")
    shutil.copytree(PROJECT / "packages/javascript", trap.folder / "node_modules/retrytrap")
    shutil.copy(HERE / "cases.cjs", trap.folder)
    shutil.copy(HERE / "python_cases.py", trap.folder)
    trap.file("package.json", "{}")
    return trap


def assert_outcomes(failures, expected):
    assert failures.keys() == expected.keys()
    for name, words in expected.items():
        said = " ".join(re.sub(r"(?m)^E ", "", failures[name]).split())
        assert words in said if words else not said, f"{name}: {failures[name]}"


def junit_failures(path):
    return {case.get("name").removeprefix("test_"):
            "".join(f"{problem.get('message')} {problem.text}" for problem in case
                    if problem.tag in ("failure", "error"))
            for case in ElementTree.parse(path).iter("testcase")}


def test_pytest(user):
    done = user.finish(user.spawn([*PYTEST, "-n", "3", "--junitxml=out.xml", "python_cases.py"]))
    failures = junit_failures(user.folder / "out.xml")
    expected = {**EXPECTED, "late[thread]": EXPECTED["late"], "late[task]": EXPECTED["late"],
                "fixed_async": None, "broken": "KeyError", "overdue": "deadline",
                "crash": "cannot be crashed", "unawaited": "never awaited",
                "repeats": "give check() the option `contract` with the value answers.yaml"}
    del expected["late"]
    assert_outcomes(failures, expected)
    gaps = done.stdout.partition("retrytrap: not covered")[2]
    assert "crash" in gaps and "timeout: the silence ended" in gaps

    again = re.search(r"(RETRYTRAP_ONLY=.*) pytest (\S+)", failures["new_key_in_outer_loop"])
    done = user.finish(user.spawn(["sh", "-c", f"{again[1]} {' '.join(PYTEST)} {again[2]}"]))
    assert "1 of 1 episode" in done.stdout and done.returncode == 1, done.stdout


def test_node_test(user):
    user.file("user.test.mjs", """
        import { describe, it } from "node:test";
        import { check } from "retrytrap";
        import cases from "./cases.cjs";
        describe("agents", { concurrency: 3 }, () => {
          for (const [name, [agent, options]] of Object.entries(cases))
            it(name, ({ signal }) => check(agent, { ...options, signal }));
        });""")
    done = user.finish(user.spawn(["node", "--test-reporter=junit",
                                   "--test-reporter-destination=out.xml", "user.test.mjs"]))
    assert_outcomes(junit_failures(user.folder / "out.xml"), EXPECTED)
    assert "not covered" in done.stderr and "crash" in done.stderr


@pytest.mark.parametrize("runner, start", [
    (["vitest", "run", "--globals", "--reporter=json"], 'import { check } from "retrytrap";'
                                                        'import cases from "./cases.cjs";'),
    (["jest", "--json", "--transform={}"], 'const { check } = require("retrytrap");'
                                           'const cases = require("./cases.cjs");'),
], ids=["vitest", "jest"])
def test_other_runners(user, runner, start):
    names = ["only_on_504", "fixed"]
    user.file("user.test.js", f"""{start}
        for (const name of {names}) test.concurrent(name, () => check(...cases[name]), 100000);""")
    user.finish(user.spawn([HERE / "node_modules/.bin" / runner[0], *runner[1:],
                            "--outputFile=out.json"]))
    results = json.loads((user.folder / "out.json").read_text())["testResults"][0]
    assert_outcomes({case["title"]: "".join(case["failureMessages"])
                     for case in results["assertionResults"]},
                    {name: EXPECTED[name] for name in names})


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("command", [
    [sys.executable, "-B", "-c", "import retrytrap, signal, time; "
     # A suite that is started in the background inherits an ignored SIGINT.
     "signal.signal(signal.SIGINT, signal.default_int_handler); retrytrap.Checker().check("
     "lambda episode: (print(flush=True), time.sleep(600)), out='out')"],
    ["node", "-e", "require('retrytrap').check(() => new Promise(() => console.log()), "
     "{ out: 'out' })"],
], ids=["python", "node"])
def test_an_interrupted_test_leaves_no_server(user, command, number):
    """The server inherits one end of a pipe, which closes only when all its processes are gone."""
    os.mkfifo(user.folder / "alive")
    user.file("wrapper", f'#!/bin/sh\nexec "{BINARY}" "$@" 9>alive\n').chmod(0o755)
    user.env["RETRYTRAP_BINARY"] = "wrapper"
    running = user.spawn(command)
    watcher = user.spawn(["cat", "alive"])
    assert running.stdout.readline() == "\n"
    running.send_signal(number)
    user.finish(running)
    assert user.finish(watcher).returncode == 0
    assert "interrupted" in json.loads((user.folder / "out/report.json").read_text())["problem"]
