"""A reader of the manual who has installed retrytrap, and has no way off the machine."""

import os
import sys

import pytest

from e2e.harness import PROJECT
from e2e.internet import Internet
from guide.page import Reader, sections


@pytest.fixture
def reader(trap):
    (trap.folder / "bin").mkdir()
    (trap.folder / "bin/python3").symlink_to(sys.executable)
    trap.env.update(PATH=f"{trap.folder}/bin:{os.environ['PATH']}",
                    # What `pip install .` would do; tests/packaging tries the real package.
                    PYTHONPATH=str(PROJECT / "packages/python"),
                    PYTEST_PLUGINS="retrytrap.pytest_plugin", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
                    RETRYTRAP_BINARY=str(trap.folder / "build/retrytrap"))
    with Internet(trap) as internet:
        hosts = [internet.upstream(host) for host in ("api.stripe.com", "api.shop.test")]
        made = Reader(trap)
        made.follow(sections("README.md")["Install"])
        yield made
        assert not any(host.requests for host in hosts), "the pages say that a mock answers"
