"""The examples in examples/stacks. As a program, it prints the table in the docs."""

import json
import subprocess
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from e2e import harness
from e2e.harness import FINDINGS, PASSED, PROJECT, UNJUDGED, Trap

EXAMPLES = PROJECT / "examples/stacks"
PYTHON = EXAMPLES / ".cache/python/bin/python"
COLUMNS = ["timeout", "reset", "504", "tool-error", "crash"]
VERDICTS = {PASSED: "pass", FINDINGS: "**FAIL**", UNJUDGED: "unknown"}
HEAD = f"| Stack | Version | {' | '.join(COLUMNS)} | Verdict |\n" + "|---" * 8 + "|"
HTTP, MCP = "timeout,reset,504", "timeout,reset,tool-error"


class Stack(namedtuple("Stack", "label folder symptoms habit arguments options",
                       defaults=(None, (), ()))):
    def command(self, version):
        model = ["retrytrap", "model", self.habit, "--"] if self.habit else []
        [script] = (EXAMPLES / self.folder).glob(f"{version}.*")
        return [*model, PYTHON if script.suffix == ".py" else "node", script, *self.arguments]


STACKS = {
    "langgraph": Stack("LangGraph, `retryPolicy`", "langgraph", HTTP),
    "langchain": Stack("LangChain, `withRetry`", "langchain", HTTP,
                       options=("--contract", "retrybench", "--tool", "create_issue")),
    "vercel-repeat": Stack("Vercel AI SDK, the model repeats", "vercel-ai", HTTP, "repeat"),
    "vercel-reword": Stack("Vercel AI SDK, the model rewords", "vercel-ai", HTTP, "reword"),
    "openai-repeat": Stack("OpenAI Agents on MCP, the model repeats", "openai-agents", MCP,
                           "repeat"),
    "openai-look": Stack("OpenAI Agents on MCP, the model looks first", "openai-agents", MCP,
                         "look-first"),
    "mcp-stdio": Stack("MCP SDK, reconnecting on stdio", "mcp-sdk", MCP),
    "mcp-http": Stack("MCP SDK, reconnecting on HTTP", "mcp-sdk", MCP, arguments=("--http",)),
    "checkpoint": Stack("LangGraph in Python, resuming", "checkpoint", "crash"),
}


def cell(run, symptom):
    return " ".join(str(one["effects"]) for one in run.episodes if one["symptom"] == symptom)


def documented(stack, version):
    """The cells of its row in the docs, by column."""
    [row] = [line for line in (PROJECT / "docs/stacks.md").read_text().splitlines()
             if line.startswith(f"| {stack.label} | {version} |")]
    return dict(zip([*COLUMNS, "verdict"], (text.strip() for text in row.split("|")[3:])))


def measure(stack, version):
    with TemporaryDirectory() as folder, Trap(Path(folder)) as trap:
        run = trap.run(stack.command(version), *stack.options, symptom=stack.symptoms)
    assert run.episodes, run.stderr
    cells = [cell(run, symptom) for symptom in COLUMNS]
    return f"| {' | '.join([stack.label, version, *cells, VERDICTS[run.returncode]])} |"


def versions():
    def output(*command):
        return subprocess.check_output(command, text=True).strip()

    pinned = json.loads((EXAMPLES / "package.json").read_text())["dependencies"]
    names = ["@langchain/core", "@langchain/langgraph", "ai", "@openai/agents",
             "@modelcontextprotocol/sdk"]
    code = "from importlib.metadata import version; print(version('langgraph'))"
    langgraph = output(PYTHON, "-c", code)
    return ", ".join([f"Node {output('node', '--version').lstrip('v')}",
                      *(f"`{name}` {pinned[name]}" for name in names),
                      f"{output(PYTHON, '--version')} with `langgraph` {langgraph}"])


if __name__ == "__main__":
    harness.DEADLINE *= 5  # a full sweep is longer than any test's
    with ThreadPoolExecutor(4) as pool:
        rows = [pool.submit(measure, stack, version)
                for stack in STACKS.values() for version in ("unsafe", "fixed")]
        print(HEAD, *(row.result() for row in rows), "", f"Versions: {versions()}.", sep="\n")
