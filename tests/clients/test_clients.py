"""Real clients get the verdicts, and make the effects, that docs/clients.md gives for them."""

import pytest

from clients.table import CLIENTS, measure
from e2e.harness import PROJECT

SAFE = {"requests-default", "stripe-python", "stripe-node"}


@pytest.mark.parametrize("name", CLIENTS)
def test_client(name):
    row = measure(CLIENTS[name])
    assert ("| pass |" if name in SAFE else "| **FAIL** |") in row
    assert row in (PROJECT / "docs/clients.md").read_text().splitlines()
