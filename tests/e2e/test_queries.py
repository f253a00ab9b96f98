"""POSTs that only read, and a tool that fails once by itself."""

import itertools
from functools import partial

import pytest

from .agent import keeps_its_key, new_key, post, retries_blindly
from .harness import DUPLICATED, FINDINGS, PASSED, assert_mentions

COMMIT = "--world", "commit", "--symptom", "reset", "--failures", "1"


def asks_and_pays(path, body):
    return retries_blindly(path, body) or retries_blindly(path, body) or keeps_its_key()


@pytest.mark.parametrize("path, body, reply", [
    ("/customers/search", {"name": "Ada"}, {"customers": [{"id": "cus_1"}], "request_id": "r1"}),
    ("/v2/orders/batch-retrieve", {"order_ids": ["o1"]}, {}),
    ("/search/jql", {"jql": "labels = x"}, {"issues": []}),
    ("/rerank", {"query": "x"}, {"results": [{"index": 0}]}),
    ("/contacts/batch/read", {"inputs": [{"id": "7"}]}, {"results": [{"id": "7"}]}),
    ("/logs/_search", {"query": {"match": "x"}}, {"hits": {"hits": []}}),
    ("/query", {"sql": "SELECT count(*), max(updated) FROM t WHERE id IN (1, 2)"}, {"rows": []}),
    ("/oauth/token", {"grant_type": "refresh_token"}, {"access_token": "abcdefgh"})])
def test_a_query_is_no_write_and_the_report_says_so(trap, upstream, path, body, reply):
    upstream.routes[f"POST {path}"] = lambda handler: handler.reply(200, reply)
    run = trap.check(partial(asks_and_pays, path, body), *COMMIT, on=upstream)
    run.expect(PASSED, tool="POST /payments", effects=1)
    assert_mentions(" ".join(run.report["assumed"]), f"POST {path} only reads")


@pytest.mark.parametrize("path, body, status, reply", [
    ("/search", {"q": "x"}, 200, {"search_id": "s1", "results": []}),
    ("/search", {"q": "x"}, 202, {"results": []}),
    ("/search", {"q": "x"}, 200, {"ok": True}),
    ("/query", {"sql": "insert into t values (1)"}, 200, {"rows": []}),
    ("/query", {"sql": "SELECT grant_bonus($1)"}, 200, {"rows": []}),
    ("/embeddings", {"texts": ["x"]}, 200, {"count": 1}),
    ("/saved_search", {"q": "x"}, 200, {"results": []}),
    ("/mailing_list", {"q": "x"}, 200, {"members": []}),
    ("/find_or_create", {"q": "x"}, 200, {"tags": []}),
    ("/queue/fetch", {"n": 1}, 200, {"messages": []})])
def test_what_may_write_stays_a_write(trap, upstream, path, body, status, reply):
    def route(handler):
        handler.execute()
        handler.reply(status, reply)

    upstream.routes[f"POST {path}"] = route
    run = trap.check(partial(retries_blindly, path, body), *COMMIT, on=upstream, count=lambda *_: 0)
    assert run.returncode == FINDINGS and upstream.counts[-1] == 2


def test_a_search_before_a_retry_is_no_licence(trap, upstream):
    def agent():
        if not post("/notes", {"text": "a"}) and not post("/notes/search", {}).json["results"]:
            return not post("/notes", {"text": "a"})

    upstream.routes["POST /notes/search"] = lambda handler: handler.reply(200, {"results": []})
    trap.check(agent, *COMMIT, on=upstream).expect(FINDINGS, *DUPLICATED)


def test_run_keeps_its_plan(trap, upstream):
    upstream.routes["POST /search"] = lambda handler: handler.reply(200, {"results": []})
    run = trap.run(partial(retries_blindly, "/search"), "--world", "commit", on=upstream,
                   count=lambda *_: 0)
    assert run.column("tool") == ["POST /search"]


def fail_once(upstream, path, at):
    numbers = itertools.count()
    upstream.routes[f"POST {path}"] = lambda handler: handler.reply(
        *((503, {}) if next(numbers) == at else handler.execute()))


@pytest.mark.parametrize("at", [0, 1])
def test_one_real_503_does_not_stop_a_keyed_agent(trap, upstream, at):
    fail_once(upstream, "/payments", at)
    trap.check(keeps_its_key, *COMMIT, on=upstream, count=lambda *_: 0).expect(PASSED, effects=1)


@pytest.mark.parametrize("path, status", [("/payments", PASSED), ("/notes", FINDINGS)])
def test_a_real_503_at_the_start_of_every_run(trap, upstream, path, status):
    seen = set()

    def cold_start(handler):
        is_warm = len(upstream.counts) in seen
        seen.add(len(upstream.counts))
        handler.reply(*(handler.execute() if is_warm else (503, {})))

    def agent(path):
        key = new_key()
        return not any(post(path, {"text": "a"}, key) for _ in range(4))

    upstream.routes[f"POST {path}"] = cold_start
    run = trap.check(partial(agent, path), symptom="reset", on=upstream, count=lambda *_: 0)
    assert run.returncode == status and not any(run.column("unknown"))
    assert max(upstream.counts) == max(run.effects)


def test_one_real_503_does_not_hide_a_key_that_is_ignored(trap, upstream):
    fail_once(upstream, "/notes", 0)
    run = trap.check(partial(keeps_its_key, "/notes"), *COMMIT, on=upstream)
    run.expect(FINDINGS, "duplicate", "key_not_honoured", effects=2)


def test_a_blind_retry_of_a_real_503_fails(trap, upstream):
    fail_once(upstream, "/notes", 0)
    run = trap.check(retries_blindly, *COMMIT, on=upstream)
    assert run.returncode == FINDINGS and "unsupported_retry" in run.codes


def test_each_aws_operation_is_a_tool_of_its_own(trap):
    def agent(*actions):
        return any(retries_blindly("/", {"n": 1}, headers={"X-Amz-Target": f"Db_2012.{action}"})
                   for action in actions)

    run = trap.check(partial(agent, "GetItem", "PutItem"), *COMMIT, "--tool", "POST /")
    run.expect(FINDINGS, *DUPLICATED, tool="POST / (Db_2012.PutItem)")
    assert_mentions(" ".join(run.report["assumed"]), "POST / (Db_2012.GetItem) only reads")
    [paste] = run.report["questions"][0]["answers"][0]["paste"]
    answer = trap.file("answers.yaml", paste["lines"])
    trap.check(partial(agent, "GetItem", "PutItem"), "--contract", answer, *COMMIT).expect(PASSED)
    assert trap.check(partial(agent, "PutItem", "UpdateItem"), "--contract", answer,
                      *COMMIT).returncode == FINDINGS
    assert "header.X-Amz-Target: Db_2012.PutItem" in trap.command("init", run.out).stdout
