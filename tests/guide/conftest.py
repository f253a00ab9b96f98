"""A reader of the manual who has installed retrytrap, and has no way off the machine."""

import os
import ssl
import sys

import pytest

from e2e.harness import PROJECT
from e2e.internet import Internet
from guide.page import Reader, sections


def forget_system_roots(trap):
    """Inside the namespace only. Each run of an agent would spend much of its time reading them."""
    if os.path.exists(roots := ssl.get_default_verify_paths().openssl_cafile):
        mount = trap.spawn(["mount", "--bind", trap.env["SSL_CERT_FILE"], roots])
        assert trap.finish(mount).returncode == 0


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
        forget_system_roots(trap)
        made = Reader(trap)
        made.follow(sections("README.md")["Install"])
        yield made
        assert not any(host.requests for host in hosts), "the pages say that a mock answers"
