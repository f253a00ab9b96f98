"""pytest examples/serve -k fixed    passes; with -k unsafe it fails in all four worlds."""

import uuid
from collections.abc import Callable
from urllib.request import Request, urlopen

Trap = Callable[[Callable[[str], bool]], None]


def pay(url: str, headers: dict[str, str]) -> bool:
    for _attempt in range(3):
        try:
            with urlopen(Request(f"{url}/payments", b'{"amount": 1000}', headers), timeout=10):
                return True
        except OSError:
            continue
    return False


def test_unsafe(trap: Trap) -> None:
    trap(lambda url: pay(url, {}))


def test_fixed(trap: Trap) -> None:
    trap(lambda url: pay(url, {"Idempotency-Key": str(uuid.uuid4())}))
