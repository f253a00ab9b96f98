#!/usr/bin/env python3
"""Measures sweeps of large inputs beside `jq empty`:  scripts/speed/large.py RETRYTRAP [PART...]

Parts: body, huge_body, seed, batch, episodes (default: all). Each sweep is held to 400 MB of data
(`ulimit -d`). Time is CPU time, user and system, and includes the agent's curl. Memory is the
largest resident size of any one process, so it includes pages of the store that are mapped.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

ROUNDS = int(os.environ.get("ROUNDS", 3))
DATA_LIMIT = 400 * 10**6
SEED_RECORDS, BATCH_ITEMS, WRITES = 230_000, 10_000, 200
ONE_EPISODE = ["--world", "commit", "--symptom", "reset", "--failures", "1"]
# It sends its key in the body, where the key is dearest to find, and retries once.
SENDER = """send() { curl -sf -o /dev/null -H Content-Type:application/json -T "$1" -X POST \
"$RETRYTRAP_URL/orders"; }; send "$1" || send "$1" """
# One process makes every write. curl repeats one whose reused connection is reset, so nearly every
# episode has findings to keep.
WRITER = f"""exec curl -s -d title=Hello "$RETRYTRAP_URL/notes?n=[1-{WRITES}]" >/dev/null"""
BATCH_CONTRACT = """contract: 1
tools:
  orders:
    http: POST /orders
    key: {at: body.idempotency_key}
    batch: {items: body.items, results: reply.results, failure: {error: busy}}
"""
# A process starts with its parent's peak of memory, so the parent must be smaller than this script.
PARENT = """import os, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print("\\n", os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss)"""

Words = list[str | Path]
# A row's name, the sweep's arguments, and the file for jq: None stands for the sweep's report.
Job = tuple[str, Words, Path | None]


def write_body(path: Path, size: int = sys.maxsize, items: int = sys.maxsize) -> Path:
    with path.open("w") as file:
        file.write('{"items": [')
        number = 0
        while number < items and file.tell() < size:
            item = {"id": number, "sku": f"tea-{number}", "price": 19.99, "tags": ["hot", "green"],
                    "note": "Tee f\u00fcr zwei", "gift": False}
            file.write(("," if number else "") + json.dumps(item))
            number += 1
        file.write('], "idempotency_key": "order-1"}')
    return path


def write_seed(path: Path) -> Path:
    with path.open("w") as file:
        file.write('{"/customers": [')
        for number in range(SEED_RECORDS):
            file.write(f'{"," if number else ""}{{"id":{number},"name":"c{number}"}}\n')
        file.write("]}")
    return path


def sending(path: Path) -> Words:
    return [*ONE_EPISODE, "--", "sh", "-c", SENDER, "sh", path]


def body(folder: Path, megabytes: int = 5) -> Iterator[Job]:
    path = write_body(folder / "body.json", size=megabytes * 10**6)
    yield f"a body of {megabytes} MB", sending(path), path


def huge_body(folder: Path) -> Iterator[Job]:
    return body(folder, 50)


def seed(folder: Path) -> Iterator[Job]:
    path, small = write_seed(folder / "seed.json"), write_body(folder / "body.json", items=1)
    yield f"a seed of {SEED_RECORDS:,} records", ["--seed", path, *sending(small)], path


def batch(folder: Path) -> Iterator[Job]:
    contract = folder / "contract.yaml"
    contract.write_text(BATCH_CONTRACT)
    for items in (BATCH_ITEMS // 10, BATCH_ITEMS):
        path = write_body(folder / "body.json", items=items)
        yield f"a batch of {items:,} items", ["--contract", contract, *sending(path)], path


def episodes(_: Path) -> Iterator[Job]:
    for repeat in (1, 10):
        yield (f"{WRITES} writes, {WRITES * repeat:,} episodes",
               [*ONE_EPISODE, "--repeat", str(repeat), "-j", "2", "--", "sh", "-c", WRITER], None)


def limit_data() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (DATA_LIMIT, DATA_LIMIT))


def cost(command: Words, limited: bool) -> tuple[float, float]:
    """CPU seconds and megabytes of a command, which must come to a verdict."""
    done = subprocess.run([sys.executable, "-S", "-c", PARENT, *command], capture_output=True,
                          preexec_fn=limit_data if limited else None, text=True, check=True)
    status, seconds, kibibytes = done.stdout.split()[-3:]
    if status not in ("0", "1"):
        raise SystemExit(f"{command[0]} ended with status {status}:\n{done.stderr[-2000:]}")
    return float(seconds), int(kibibytes) * 1024 / 10**6


def measure(binary: str, arguments: Words, peer_input: Path | None) -> list[float]:
    with tempfile.TemporaryDirectory() as out:
        ours = cost([binary, "run", "--out", out, *arguments], limited=True)
        peer = cost(["jq", "empty", peer_input or Path(out, "report.json")], limited=False)
    return [*ours, *peer, ours[0] / peer[0]]


def main(binary: str, *names: str) -> None:
    parts: dict[str, Callable[[Path], Iterator[Job]]] = {
        "body": body, "huge_body": huge_body, "seed": seed, "batch": batch, "episodes": episodes}
    print(f"Median of {ROUNDS}\n\n| Input | The sweep | `jq empty` | CPU against jq |\n"
          "|---|--:|--:|--:|")
    for name in names or parts:
        with tempfile.TemporaryDirectory() as folder:
            for title, arguments, peer_input in parts[name](Path(folder)):
                rounds = [measure(binary, arguments, peer_input) for _ in range(ROUNDS)]
                print("| {} | {:.2f} s, {:.0f} MB | {:.2f} s, {:.0f} MB | {:.1f} |".format(
                    title, *map(statistics.median, zip(*rounds))), flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
