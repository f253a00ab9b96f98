"""The commands in examples/README.md, run as they are written."""

import re

import pytest

from e2e.harness import FINDINGS, PASSED, PROJECT

EXAMPLES = PROJECT / "examples"
COMMANDS = re.findall(r"^retrytrap (check .*) (\S+)$", (EXAMPLES / "README.md").read_text(), re.M)


def test_the_readme_has_every_twin():
    twins = [*EXAMPLES.glob("*/unsafe.*"), *EXAMPLES.glob("*/fixed.*")]
    assert twins and sorted(twins) == sorted(PROJECT / script for _, script in COMMANDS)


@pytest.mark.parametrize("command, script", COMMANDS, ids=[script for _, script in COMMANDS])
def test_example(trap, command, script):
    done = trap.command(*command.split(), PROJECT / script)
    unsafe = "unsafe" in script
    assert done.returncode == (FINDINGS if unsafe else PASSED), done.stdout + done.stderr
    assert ("DUPLICATE" in done.stdout) == unsafe
