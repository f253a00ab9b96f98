"""Fixtures for every suite. Each test has its own folder and its own servers on loopback."""

import pytest

pytest.register_assert_rewrite("e2e.harness")

from e2e.harness import Lifeline, Trap  # noqa: E402
from e2e.random_host import Host  # noqa: E402
from e2e.upstream import Upstream  # noqa: E402


@pytest.fixture
def trap(tmp_path):
    with Trap(tmp_path) as made:
        yield made


@pytest.fixture
def upstream():
    with Upstream() as made:
        yield made


@pytest.fixture(params=["mock", "upstream"])
def tool(request):
    """Runs a test twice: against the built-in mock (None), and against the counting upstream."""
    return request.getfixturevalue("upstream") if request.param == "upstream" else None


@pytest.fixture
def lifeline():
    with Lifeline() as made:
        yield made


@pytest.fixture
def host(upstream):
    with Host(upstream) as made:
        yield made
    assert not made.errors, "the agent broke"
