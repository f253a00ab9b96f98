"""The HTML report and the explorer in each browser. This makes the pages; pages.mjs drives them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from e2e.agent import get, keeps_its_key, new_key, post
from e2e.harness import DEADLINE, DUPLICATED, FINDINGS, PASSED


def make_pages(trap):
    def agent():
        if keeps_its_key():
            return 1
        note = {"text": "Water the plants"}
        if not post("/notes", note) and not get("/notes").json:
            return not post("/notes", note)

    def noisy():
        noise = "</script><img src=x onerror='window.hit=1'><!--" + "wide" * 200
        print(noise)
        return not any(post("/<i>" + "wide" * 50, {"text": noise}, new_key()) for _ in range(2))

    trap.run(agent, "--report", "html=small.html").expect(FINDINGS, *DUPLICATED)
    trap.run(noisy, "--world", "commit", "--report", "html=noisy.html").expect(
        FINDINGS, *DUPLICATED)
    send = 'send() { curl -fs -d a=1 -H "Idempotency-Key: $2" "$RETRYTRAP_URL/$1"; }; '
    five = "for n in a b c d; do send $n k || send $n k || exit 1; done; send $1 1 || send $1 2"
    trap.run(["sh", "-c", send + five, "a long prompt " * 150, "/".join(["route"] * 20)], "--quick",
             "--report", "html=five.html", symptom="reset,close,500,502,503,504").expect(
        FINDINGS, *DUPLICATED)
    twice = 'send() { curl -fs -d "a=</script>" "$RETRYTRAP_URL/notes"; }; send || send'
    trap.run(["sh", "-c", twice], "--quick", "--repeat", "76", "--report", "html=large.html",
             symptom="504").expect(FINDINGS, *DUPLICATED)
    small = (trap.folder / "small.html").read_text(encoding="utf-8")
    trap.file("scriptless.html", small.partition('<script type="module">')[0])
    assert trap.command("explore", "--output", "explorer.html").returncode == PASSED


def test_pages(trap):
    make_pages(trap)
    for browser in "chromium", "firefox":
        path = shutil.which(browser) or pytest.fail(f"install {browser}")
        done = subprocess.run(
            ["node", Path(__file__).with_name("pages.mjs")], cwd=trap.folder, text=True,
            env={**os.environ, "HOME": trap.folder, "BROWSER": browser, "BROWSER_PATH": path},
            capture_output=True, timeout=3 * DEADLINE)
        assert done.returncode == 0, f"in {browser}:\n{done.stdout}{done.stderr}"
