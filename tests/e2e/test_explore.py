"""`explore`: its page, its server, and the command that it shows for each setting."""

import csv
import http.client
import json
import os
import re
import shlex
import signal

import pytest

from e2e.harness import BINARY, DEADLINE, PROJECT, assert_refused

ROWS = list(csv.DictReader((PROJECT / "tests/data/explorer-rows.csv").read_text().splitlines()))
EVIDENCE = {"not_found": "weak_not_found", "unknown": "none", "not_executed": "not_executed",
            "in_flight": "in_flight"}
FLAGS = ["effects", "duplicate", "omission", "unresolved", "exact"]


def page_of(trap):
    assert trap.command("explore", "--output", "page.html").returncode == 0
    return (trap.folder / "page.html").read_text(encoding="utf-8")


def embedded(page, name):
    return json.loads(re.search(f'<script id="{name}"[^>]*>(.*?)</script>', page, re.S)[1])


@pytest.mark.parametrize("key", ["same", "changed", "absent"])
@pytest.mark.parametrize("observed", EVIDENCE)
def test_each_command_plays_its_setting_live(trap, observed, key):
    settings = [setting for setting in embedded(page_of(trap), "data")["settings"]
                if (setting["observed"], setting["key"]) == (observed, key)]
    assert [setting["action"] for setting in settings] == ["retry", "wait", "stop"]
    commands = [shlex.split(setting["command"]) for setting in settings]
    runs = [trap.spawn([*words[:2], "--json", "-j", "4", *words[2:]]) for words in commands]
    for setting, run in zip(settings, runs):
        action = setting["action"]
        rows = [row for row in ROWS
                if (row["observed"], row["key"], row["action"]) == (observed, key, action)]
        episodes = json.loads(trap.finish(run).stdout)["episodes"]
        assert [episode["world"] for episode in episodes] == [row["world"] for row in rows]
        for episode, row in zip(episodes, rows):
            assert episode["unknown"] is None
            assert episode["evidence"] == EVIDENCE[observed]
            assert episode["decision"] == action.replace("wait", "unresolved")
            assert [episode[flag] for flag in FLAGS] == [int(row[flag]) for flag in FLAGS]
            assert episode["unsupported_retry"] == int(row["false_retry_permission"])
            if action == "retry":
                assert (episode["key_use"], episode["basis"]) == (key, setting["basis"])
            if action == "wait":
                codes = [finding["code"] for finding in episode["findings"]]
                assert ("missed_progress" in codes) == bool(setting["open_basis"])
                assert key == "absent" or "send an idempotency key" not in str(episode)


def test_the_command_starts_retrytrap_as_it_was_started(trap):
    program = trap.folder / "my <" / "script>" / "retrytrap"
    program.parent.mkdir(parents=True)
    program.symlink_to(BINARY)
    trap.env["PATH"] = os.defpath
    trap.finish(trap.spawn([program, "explore", "--output", "page.html"]))
    page = (trap.folder / "page.html").read_text(encoding="utf-8")
    setting = embedded(page, "data")["settings"][0]
    assert trap.finish(trap.spawn(["sh", "-c", setting["command"]])).stdout.count("PASS") == 1


def test_every_text_is_in_both_languages(trap):
    page = page_of(trap)
    words = embedded(page, "words")
    assert set(re.findall(r'data-say="(.*?)"', page)) <= set(words)
    for english, chinese in words.values():
        assert re.search("[a-z]", english) and not re.search("[\u4e00-\u9fff]", english)
        assert re.search("[\u4e00-\u9fff]", chinese)


def test_serves_the_same_page_on_loopback(trap):
    server = trap.start("explore")
    port = re.search(r"http://127\.0\.0\.1:(\d+)/", server.stdout.readline())[1]
    client = http.client.HTTPConnection("127.0.0.1", int(port), timeout=DEADLINE)

    def ask(method, path):
        client.request(method, path)
        reply = client.getresponse()
        return reply.status, reply.read().decode()

    assert ask("HEAD", "/") == (200, "")
    assert ask("GET", "/") == (200, page_of(trap))
    assert ask("GET", "/page.html")[0] == ask("POST", "/")[0] == 404
    client.close()
    assert_refused(trap.command("explore", "--port", port), port)
    server.send_signal(signal.SIGINT)
    assert trap.finish(server).returncode == 0


def test_refusals(trap):
    kept = trap.file("kept.html", "mine")
    assert_refused(trap.command("explore", "--output", kept), "kept.html")
    assert kept.read_text() == "mine"
    assert_refused(trap.command("explore", "--port", "65536"), "--port")
    assert_refused(trap.command("explore", "--port", "0", "--output", "new.html"), "--port")
