"""Every release must open what earlier ones stored. See tests/data/README.md."""

import gzip
import json

import pytest

from e2e.agent import keeps_its_key
from e2e.harness import FINDINGS, PASSED, PROJECT

# Sentences may be reworded.
PROSE = {"saw", "why", "fix", "sentence", "rerun", "assumed", "remarks"}


@pytest.fixture(params=sorted(PROJECT.glob("tests/data/format*")), ids=lambda path: path.name)
def old(request, trap):
    for name in ("trace.mdb", "report.json"):
        trap.file(name, gzip.decompress((request.param / f"{name}.gz").read_bytes()))
    return request.param


def assert_kept(then, now, place="report"):
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), place
        for name in then.keys() - PROSE:
            assert_kept(then[name], now[name], f"{place}.{name}")
    elif isinstance(then, list):
        assert len(then) == len(now), place
        for index, pair in enumerate(zip(then, now)):
            assert_kept(*pair, f"{place}[{index}]")
    else:
        assert then == now, place


def test_a_store_gives_its_report(trap, old):
    done = trap.command("report", "trace.mdb", "--format", "json")
    assert done.returncode == FINDINGS, done.stderr
    assert_kept(json.loads((trap.folder / "report.json").read_text()), json.loads(done.stdout))
    assert "order-7" in trap.command("keys", "trace.mdb").stdout


def test_a_report_serves_as_a_baseline(trap, old):
    assert trap.command("report", "trace.mdb", "--baseline", "report.json").returncode == PASSED


def test_a_contract_keeps_its_promise(trap, old):
    trap.run(keeps_its_key, "--contract", old / "contract.yaml", "--world", "commit").expect(
        PASSED, tool="pay", permitted=True, effects=1)
