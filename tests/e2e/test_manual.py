"""The manual, --help and the words that shells are offered all follow the option table."""

import re

import pytest

from e2e.harness import PASSED, PROJECT


def test_the_commands_page_is_current(trap):
    assert (PROJECT / "docs/commands.md").read_text() == \
        trap.command("manual", "markdown").stdout, \
        "run: build/retrytrap manual markdown > docs/commands.md"


def test_help_manual_and_completion_agree(trap):
    sections = trap.command("manual", "markdown").stdout.split("\n### ")[1:]
    man = trap.command("manual", "man").stdout.replace("\\-", "-")
    assert len(sections) > 5
    for section in sections:
        name = section.partition("\n")[0]
        flags = re.findall(r"^\| `(?:-\w, )?(--[\w-]+)", section.partition("\n## ")[0], re.M)
        assert len(set(flags)) == len(flags), f"{name} has an option twice"
        shown = trap.command(*name.split(), "--help").stdout
        assert re.findall(r"^  (?:-\w, )?(--[\w-]+)", shown, re.M) == flags
        assert max(map(len, shown.splitlines())) <= 80, name
        page = man.partition(f".SS {name}\n")[2].partition("\n.S")[0]
        assert re.findall(r"^\.TP\n\\fB(?:-\w, )?(--[\w-]+)", page, re.M) == flags
        assert offered(trap, *name.split(), "--") == [*flags, "--help"]


def test_help_starts_with_what_a_newcomer_needs(trap):
    def groups(*words):
        found = re.findall(r"^(\w.*):\n((?:  .*\n)+)", trap.command(*words).stdout, re.M)
        return [(title, re.findall(r"^  (\S+)", rows, re.M)) for title, rows in found]

    commands = groups("--help")
    assert commands[0] == ("Start here", ["check", "detect", "report", "demo"])
    assert commands[-1][0] == "Helpers" and "complete" in commands[-1][1]
    options = groups("check", "--help")
    assert options[0] == ("Often needed", ["--upstream", "--reset", "--contract", "--dry-run",
                                           "--max-model-calls", "--report"])
    assert (len(commands), len(options)) == (5, 8), "a heading has lost its first row"


def offered(trap, *words):
    done = trap.command("complete", "--", *words)
    assert done.returncode == PASSED
    return [line.partition("\t")[0] for line in done.stdout.splitlines()]


@pytest.mark.parametrize("line, words", [
    ("ru", ["run"]), ("ben", ["bench"]), ("--v", ["--version"]), ("nothing ", []),
    ("run --world ", ["fail", "commit", "late", "stale"]),
    ("run -j 2 --quick --world=fail,c", ["--world=fail,commit"]),
    ("run --fail-on +unr", ["+unresolved"]), ("run --failures ", ["all"]),
    ("run --contract str", ["stripe", ":files"]), ("run --out ", [":folders"]),
    ("run --report ju", ["junit="]), ("run --report junit=", [":files"]),
    ("keys --format ", ["text", "json"]), ("report ", [":folders"]), ("manual mar", ["markdown"]),
    ("run --hold ", []), ("run -- ", [":programs"]), ("run curl --wor", [":files"]),
    ("run --agent ", []), ("run --project p.yaml --agent a,", ["a,one", "a,two"]),
])
def test_what_a_word_may_become(trap, line, words):
    trap.file("p.yaml", "retrytrap: 1\nagents: {one: {command: x}, two: {command: x}}")
    assert offered(trap, *line.split(" ")) == words
