"""A LangGraph graph whose checkpoints are in the folder that outlives a crash."""
# mypy: disable-error-code="import, misc"

import json
import os
import pickle
import urllib.request
from pathlib import Path
from typing import Callable, TypedDict

import langsmith
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph


class State(TypedDict, total=False):
    title: str
    key: str
    issue: object


class FileSaver(InMemorySaver):
    """Stands in for a database checkpointer, so that the example needs no other package."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        if path.exists():
            storage, blobs = pickle.loads(path.read_bytes())
            self.storage.update(storage)
            self.blobs.update(blobs)

    def put(self, *checkpoint: object) -> object:
        config = super().put(*checkpoint)
        self.path.write_bytes(pickle.dumps((dict(self.storage), dict(self.blobs))))
        return config


def post_issue(title: str, key: str) -> object:
    request = urllib.request.Request(
        f"{os.environ['RETRYTRAP_URL']}/issues", json.dumps({"title": title}).encode(),
        {"Content-Type": "application/json", "Idempotency-Key": key})
    with urllib.request.urlopen(request, timeout=2) as reply:
        return json.load(reply)


def run_or_resume(*nodes: Callable[[State], State]) -> None:
    builder = StateGraph(State).add_sequence(nodes).add_edge(START, nodes[0].__name__)
    thread = {"configurable": {"thread_id": "file-one-issue"}}
    saver = FileSaver(Path(os.environ["RETRYTRAP_SCRATCH"], "checkpoints"))
    start: State | None = None if saver.get(thread) else {}
    with langsmith.tracing_context(enabled=False):
        # By default a checkpoint is written while the next node already runs.
        print(builder.compile(checkpointer=saver).invoke(start, thread, durability="sync"))
