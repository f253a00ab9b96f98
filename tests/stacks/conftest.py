import fcntl
import subprocess

import pytest

from stacks.table import EXAMPLES


@pytest.fixture(scope="session", autouse=True)
def packages():
    script = EXAMPLES / "install"
    with script.open() as lock:
        # Every worker of pytest-xdist comes here.
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run([script], check=True)
