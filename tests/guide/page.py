"""Follows a page of the manual as a reader would, one fenced block after another.

| Block | What happens |
|---|---|
| `sh` | each command is run, and must succeed |
| `console` | each `$ ` command is run, and must print what follows it; `&` leaves it running |
| `diff edit=FILE` | the change is made |
| `LANGUAGE save=FILE` | the file is written |
| `LANGUAGE from=FILE` | the text must stand in the file |
| `LANGUAGE printed` | the text must stand in the last command's output |

In shown output, `...` stands for any text. Line breaks, times and result folders may differ.
"""

import re
import shutil

from e2e.harness import BINARY, FINDINGS, PASSED, PROJECT, UNJUDGED

BLOCK = re.compile(r"^```(\w*) ?(\w*)=?(\S*)\n(.*?)^```$", re.M | re.S)
VARYING = re.compile(r"\b\d[\d.]* (?:ms|s|min|h)\b|^ +\d+\.\d(?= )|\d{8}-\d{6}-\w{4}", re.M)
INSTALLED = "node_modules", ".cache"
# These build the project or fetch packages, which .ci/run does before it comes here.
DONE_BY_CI = "scripts/demo", "npm ci"


def sections(page):
    """Each part of a page under a `##` heading, by that heading."""
    parts = (PROJECT / page).read_text().split("\n## ")[1:]
    return {part.partition("\n")[0]: part for part in parts}


def squeezed(text):
    return " ".join(VARYING.sub("#", text).split())


def shows(shown, real):
    pieces = [re.escape(piece.strip()) for piece in squeezed(shown).split("...")]
    return bool(re.fullmatch(".*?".join(pieces), squeezed(real)))


def status_of(output):
    if "FAIL" in output or "(fails the run)" in output:
        return FINDINGS
    return UNJUDGED if "UNKNOWN" in output else PASSED


def without_comment(command):
    return re.sub(r"\s+# .*", "", command)


def side_of(diff, sign):
    return "".join(line[1:] or "\n" if line != "\n" else line
                   for line in diff.splitlines(keepends=True) if line[0] in " \n" + sign)


class Reader:
    """Starts at the top of a copy of the project's examples, after `scripts/demo`."""

    def __init__(self, trap):
        self.trap = trap
        self.output = ""
        self.settings = ""  # the commands so far that change the shell itself
        self.folder = trap.folder
        (trap.folder / "build").mkdir()
        (trap.folder / "build/retrytrap").symlink_to(BINARY)
        shutil.copytree(PROJECT / "examples", trap.folder / "examples",
                        ignore=shutil.ignore_patterns(*INSTALLED))
        for modules in PROJECT.glob("examples/*/node_modules"):
            (trap.folder / modules.relative_to(PROJECT)).symlink_to(modules)

    def follow(self, text):
        blocks = BLOCK.findall(text)
        assert blocks and 2 * len(blocks) == text.count("```")
        for language, verb, name, body in blocks:
            if language == "sh":
                for command in re.split(r"(?<!\\)\n", body.strip()):
                    self.run(command)
            elif language == "console":
                for step in re.split(r"^\$ ", body, flags=re.M)[1:]:
                    self.run(*re.split(r"(?<!\\)\n", step, maxsplit=1))
            else:
                assert verb in ("edit", "save", "from", "printed"), f"nothing checks:\n{body}"
                getattr(self, f"block_{verb}")(self.folder / name, body)

    def run(self, command, shown=None):
        if without_comment(command) in DONE_BY_CI:
            return
        if command.endswith(" &"):
            return self.start(command[:-2], shown)
        done = self.trap.finish(self.trap.spawn(["bash", "-ec", self.settings + command]))
        self.output = done.stdout
        seen = f"$ {command}\n{done.stdout}{done.stderr}"
        assert shown is None or shows(shown, done.stdout), f"{seen}\nbut the page has:\n{shown}"
        assert done.returncode == (PASSED if shown is None else status_of(done.stdout)), seen
        if command.startswith(("cd ", "export ")):
            self.settings += command + "\n"
        if command.startswith("cd "):
            self.folder = (self.folder / command[3:]).resolve()

    def start(self, command, shown):
        server = self.trap.spawn(["bash", "-ec", f"{self.settings}exec {command}"], stderr=None)
        assert any(shows(shown, line) for line in server.stdout), f"{command} never said:\n{shown}"

    def block_edit(self, path, diff):
        text = path.read_text()
        for hunk in diff.split("@@\n"):
            assert text.count(side_of(hunk, "-")) == 1, hunk
            text = text.replace(side_of(hunk, "-"), side_of(hunk, "+"))
        path.write_text(text)

    def block_save(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def block_from(self, path, text):
        assert shows(f"...{text}...", path.read_text()), f"{path} lacks:\n{text}"

    def block_printed(self, _, text):
        assert shows(f"...{text}...", self.output), f"{self.output}\nlacks:\n{text}"
