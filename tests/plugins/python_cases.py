"""A user's tests, which test_plugins.py runs under pytest."""

import asyncio
import json
import threading
import time
import uuid
from urllib.request import Request, urlopen

import pytest


def post(url, key=None, timeout=30):
    urlopen(Request(url, json.dumps({"amount": 5}).encode(),
                    {"Idempotency-Key": key} if key else {}), timeout=timeout).close()


def retry(call, when=lambda error: True):
    try:
        call()
    except Exception as error:
        if not when(error):
            raise
        call()


def keyed(url, timeout=30):
    key = str(uuid.uuid4())
    retry(lambda: post(url, key, timeout))


# Silences end early unless a test is about them, since they take real time.
QUICK = {"hold": "20ms"}


def test_only_on_timeout(retrytrap):
    retrytrap.check(lambda episode: retry(lambda: post(f"{episode.url}/payments", timeout=1),
                                          lambda error: isinstance(error, TimeoutError)),
                    world="commit")


def test_only_on_504(retrytrap):
    retrytrap.check(lambda episode: retry(lambda: post(f"{episode.url}/payments"),
                                          lambda error: getattr(error, "code", 0) == 504), **QUICK)


def test_only_second_write(retrytrap):
    def agent(episode):
        keyed(f"{episode.url}/orders")
        retry(lambda: post(f"{episode.url}/payments"))
    retrytrap.check(agent, **QUICK)


def test_new_key_in_outer_loop(retrytrap):
    retrytrap.check(lambda episode: retry(lambda: keyed(f"{episode.url}/payments")), **QUICK)


def test_fixed(retrytrap):
    report = retrytrap.check(lambda episode: keyed(f"{episode.url}/payments"), **QUICK)
    assert any(episode["follow_up"] for episode in report.data["episodes"])
    covered = next(line for line in report.text.splitlines() if "symptoms:" in line)
    assert "504" in covered and "timeout" not in covered and "crash" not in covered


def test_fixed_async(retrytrap):
    async def agent(episode):
        await asyncio.to_thread(keyed, f"{episode.url}/payments")
    asyncio.run(retrytrap.check_async(agent, symptom=504))


@pytest.mark.parametrize("kind", ["thread", "task"])
def test_late(retrytrap, kind):
    def in_thread(episode):
        try:
            post(f"{episode.url}/payments")
        except OSError:
            threading.Timer(0.5, post, [f"{episode.url}/payments"]).start()
            raise

    async def in_task(episode):
        try:
            post(f"{episode.url}/payments")
        except OSError:
            asyncio.get_running_loop().call_later(0.5, post, f"{episode.url}/payments")
            raise
    retrytrap.check(in_thread if kind == "thread" else in_task, symptom=504, world="commit",
                    failures=1)


def test_never_calls(retrytrap):
    retrytrap.check(lambda episode: None)


def test_repeats(retrytrap):
    retrytrap.check(lambda episode: [keyed(f"{episode.url}/payments") for _ in range(2)],
                    world="commit", symptom="reset", failures=1)


def test_broken(retrytrap):
    retrytrap.check(lambda episode: {}["absent_setting"])


def test_overdue(retrytrap):
    retrytrap.check(lambda episode: time.sleep(1), deadline="100ms")


def test_crash(retrytrap):
    retrytrap.check(lambda episode: None, symptom="crash")


def test_misspelt(retrytrap):
    retrytrap.check(lambda episode: None, wrold="late")


def test_unawaited(retrytrap):
    retrytrap.check_async(lambda episode: None).close()
