#!/usr/bin/env python3
"""Times `check` on a shell agent with one write and a 30 s timeout.

    scripts/speed/check.py RETRYTRAP

The yardstick is the same agent, run as many times against `retrytrap serve` with no fault. CPU time
includes the agent's.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time

ROUNDS = int(os.environ.get("ROUNDS", 5))
AGENT = ["sh", "-c", """post() { curl -fs -m 30 -H "Idempotency-Key: note-1" -d n=1 \
"$RETRYTRAP_URL/notes" >/dev/null; }; post || { sleep 1; post; }"""]


def clocks() -> tuple[float, float]:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic(), usage.ru_utime + usage.ru_stime


def since(began: tuple[float, float]) -> list[float]:
    return [now - then for now, then in zip(clocks(), began)]


def measure(binary: str, url: str) -> list[float]:
    with tempfile.TemporaryDirectory() as out:
        began = clocks()
        done = subprocess.run([binary, "check", "--out", out, "--json", "--", *AGENT],
                              capture_output=True, text=True, check=True)
        checked = since(began)
    runs = 1 + len(json.loads(done.stdout)["episodes"])
    began = clocks()
    for _ in range(runs):
        subprocess.run(AGENT, env={**os.environ, "RETRYTRAP_URL": url, "no_proxy": "*"}, check=True)
    return [*checked, runs, *since(began)]


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as out, subprocess.Popen(
            [binary, "serve", "--out", out], stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL) as server:
        assert server.stdout
        try:
            url = json.loads(server.stdout.readline())["url"]
            rounds = [measure(binary, url) for _ in range(ROUNDS)]
        finally:
            server.terminate()
            server.communicate()
    medians = map(statistics.median, zip(*rounds))
    print("Median of {}: `check` takes {:.2f} s, with {:.2f} s of CPU; {:.0f} runs of the agent "
          "alone take {:.2f} s, with {:.2f} s".format(ROUNDS, *medians))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
