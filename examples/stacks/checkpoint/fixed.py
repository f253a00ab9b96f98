"""An earlier node makes the key, so it is in the checkpoint before the write is sent."""

import uuid

from graph import State, post_issue, run_or_resume  # type: ignore[import]


def draft(state: State) -> State:
    return {"title": "Fix race", "key": str(uuid.uuid4())}


def file(state: State) -> State:
    return {"issue": post_issue(state["title"], key=state["key"])}


run_or_resume(draft, file)
