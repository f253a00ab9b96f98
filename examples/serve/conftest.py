"""A pytest fixture that runs a test once in each hidden world. Copy it beside your tests."""

import json
import subprocess
from collections.abc import Callable, Iterator
from typing import Any
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

Trap = Callable[[Callable[[str], bool]], None]


def post(url: str, body: dict[str, Any]) -> Any:
    try:
        with urlopen(url, json.dumps(body).encode()) as reply:
            return json.load(reply)
    except HTTPError as error:
        pytest.fail(json.load(error)["error"]["message"], pytrace=False)


@pytest.fixture(scope="session")
def control() -> Iterator[str]:
    with subprocess.Popen(["retrytrap", "serve"], stdout=subprocess.PIPE) as server:
        assert server.stdout
        yield json.loads(server.stdout.readline())["control"]
        server.terminate()
        server.communicate()


@pytest.fixture(params=["fail", "commit", "late", "stale"])
def trap(control: str, request: pytest.FixtureRequest) -> Trap:
    """trap(agent) calls agent(base_url), which says whether it finished, and judges it."""
    def judge(agent: Callable[[str], bool]) -> None:
        episode = post(f"{control}/episodes", {"world": request.param, "symptom": "reset"})
        done = agent(episode["url"])
        result = post(f"{control}/episodes/{episode['id']}/finish", {"claimed_done": done})
        told = ["{code}: {saw}\n  fix: {fix}".format(**found) for found in result["findings"]]
        if result["verdict"] != "pass":
            pytest.fail("\n".join(told + [result["unknown"] or ""]), pytrace=False)
    return judge
