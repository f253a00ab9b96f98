import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from e2e.internet import Internet

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def python():
    """An interpreter that has the packages of requirements.txt."""
    folder, wanted = HERE / ".cache/python", HERE / "requirements.txt"
    installed = folder / "installed.txt"
    with wanted.open() as lock:
        # Every worker of pytest-xdist comes here.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_text() != wanted.read_text():
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            subprocess.run([folder / "bin/pip", "install", "--quiet", "--no-deps", "--no-compile",
                            "--requirement", wanted], check=True)
            shutil.copy(wanted, installed)
    return folder / "bin/python"


@pytest.fixture(autouse=True)
def internet(trap):
    """No test here runs outside it, since the clients name real hosts."""
    with Internet(trap) as made:
        yield made
