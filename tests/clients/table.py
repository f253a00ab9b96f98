"""Real HTTP clients under the default sweep. As a program, it prints the table in the docs."""

import json
import subprocess
import sys
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from e2e.harness import FINDINGS, PASSED, PROJECT, UNJUDGED, Trap
from e2e.upstream import Upstream

HERE = Path(__file__).resolve().parent
SYMPTOMS = ["timeout", "reset", "504"]
VERDICTS = {PASSED: "pass", FINDINGS: "**FAIL**", UNJUDGED: "unknown"}
HEAD = (f"| Client and setting | {' | '.join(SYMPTOMS)} | Follow-ups | Verdict "
        "| Effects: reported, upstream's count |\n" + "|---" * 7 + "|")

Client = namedtuple("Client", "label command")


def python(script, *arguments):
    return [sys.executable, HERE / script, *arguments]


def node(script, *arguments):
    return ["node", HERE / script, *arguments]


def curl(*options):
    return ["curl", "-fsS", "-m", "1", *options, "-d", '{"text":"Water the plants"}', "{url}/notes"]


CLIENTS = {
    "curl": Client("`curl --retry 2`", curl("--retry", "2")),
    "requests-default": Client("requests, `Retry(total=2)`",
                               python("requests_agent.py", "default")),
    "requests-post": Client("requests, `Retry` allowing POST and 5xx",
                            python("requests_agent.py", "post")),
    "axios-default": Client("axios-retry, defaults", node("axios_agent.mjs", "default")),
    "axios-any": Client("axios-retry, on any error", node("axios_agent.mjs", "any")),
    "stripe-python": Client("stripe-python, `max_network_retries=2`", python("stripe_agent.py")),
    "stripe-node": Client("stripe-node, defaults", node("stripe_agent.mjs", "once")),
    "stripe-node-again": Client("stripe-node, called again when it throws",
                                node("stripe_agent.mjs", "again")),
}


def measure(client):
    """The client's row. The harness refuses a run in which any episode's count disagrees."""
    with TemporaryDirectory() as folder, Trap(Path(folder)) as trap, Upstream() as upstream:
        run = trap.run(client.command, on=upstream, symptom=None)
    assert run.episodes, run.stderr
    groups = [[episode for episode in run.episodes if episode["symptom"] == symptom]
              for symptom in SYMPTOMS] + [run.follow_ups]
    cells = [" ".join(str(episode["effects"]) for episode in group) or "none" for group in groups]
    counts = f"{sum(run.effects)}, {sum(upstream.counts)}"
    return f"| {' | '.join([client.label, *cells, VERDICTS[run.returncode], counts])} |"


def versions():
    def output(*command):
        return subprocess.check_output(command, text=True).split()

    pinned = json.loads((PROJECT / "package.json").read_text())["devDependencies"]
    return ", ".join([
        f"curl {output('curl', '--version')[1]}",
        f"Python {sys.version.split()[0]}",
        *(f"{name} {version(name)}" for name in ("requests", "urllib3")),
        f"stripe-python {version('stripe')}",
        f"Node {output('node', '--version')[0].lstrip('v')}",
        *(f"{name} {pinned[name]}" for name in ("axios", "axios-retry")),
        f"stripe-node {pinned['stripe']}"])


if __name__ == "__main__":
    with ThreadPoolExecutor(4) as pool:
        print(HEAD, *pool.map(measure, CLIENTS.values()), "", f"Versions: {versions()}.", sep="\n")
