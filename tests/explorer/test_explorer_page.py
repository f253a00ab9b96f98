"""The explorer in Chromium. This makes the page, and explorer_page.mjs drives it."""

import os
import shutil
import subprocess
from pathlib import Path

from e2e.harness import DEADLINE


def test_explorer_page(trap):
    assert trap.command("explore", "--output", "explorer.html").returncode == 0
    done = subprocess.run(
        ["node", Path(__file__).with_name("explorer_page.mjs")], cwd=trap.folder, text=True,
        env={**os.environ, "CHROMIUM": shutil.which("chromium") or "chromium"},
        capture_output=True, timeout=2 * DEADLINE)
    assert done.returncode == 0, done.stdout + done.stderr
