"""A graph that resumes runs its unfinished node again, so a key made in that node is lost."""

import uuid

from graph import State, post_issue, run_or_resume  # type: ignore[import]


def draft(state: State) -> State:
    return {"title": "Fix race"}


def file(state: State) -> State:
    return {"issue": post_issue(state["title"], key=str(uuid.uuid4()))}


run_or_resume(draft, file)
