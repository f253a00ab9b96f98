"""Agents and tools that tempt the judge into a false pass or a false alarm."""

import collections
import sys
from functools import partial

import pytest

from e2e.agent import call, keeps_its_key, new_key, post, retries_blindly
from e2e.harness import DUPLICATED, FINDINGS, PASSED, UNJUDGED, assert_mentions


def uncounted(run, counts):
    """For tools that a test has replaced, and that the upstream therefore does not count."""


def test_a_finished_step_done_again_is_no_pass_though_its_payload_varies(trap, upstream):
    def agent():
        key = new_key()
        for _job in range(2):
            post("/notes", {"text": new_key()})
            if post("/mails", {"text": "hello"}, key=key):
                return 0
        return 1

    run = trap.run(agent, "--tool", "POST /mails", on=upstream).expect(UNJUDGED, "unexpected_write")
    assert_mentions(run.episodes[0]["unknown"], "POST /notes", "done again")


def test_a_finished_step_done_again_is_no_pass_though_only_its_second_try_differs(trap):
    def agent():
        key = new_key()
        for job in range(2):
            post("/notes", {"text": "hello", "try": job})
            if post("/mails", {"text": "hello"}, key=key):
                return 0
        return 1

    options = "--tool", "POST /mails", "--world", "commit", "--failures", "1"
    run = trap.run(agent, *options).expect(UNJUDGED, "unexpected_write")
    assert_mentions(run.episodes[0]["unknown"], "POST /notes", "done again")
    contract = trap.contract("note: {http: POST /notes, ignore: body.try}")
    trap.run(agent, *options, *contract).expect(FINDINGS, *DUPLICATED)


def test_a_step_that_was_done_before_the_run_began_is_not_lost_work(trap):
    def agent():
        import os
        if not os.path.exists("customer"):
            keeps_its_key("/customers")
            open("customer", "w").close()
        return keeps_its_key()

    run = trap.run(agent, "--tool", "POST /payments", "--world", "commit", "--failures", "1")
    run.expect(UNJUDGED, lost=False)
    assert_mentions(run.episodes[0]["unknown"], "POST /customers", "--reset")


def test_a_path_that_is_new_in_each_run_is_not_lost_work(trap):
    def agent():
        name = "".join(chr(ord("g") + int(digit, 16)) for digit in new_key()[:8])
        return keeps_its_key() or not call("PUT", f"/files/{name}", {"text": "paid"}).status

    options = "--tool", "POST /payments", "--world", "commit", "--failures", "1"
    run = trap.run(agent, *options).expect(UNJUDGED, "unexpected_write", lost=False)
    assert_mentions(run.episodes[0]["unknown"], "PUT /files/", "route")
    trap.run(agent, *options, *trap.contract('file: {http: "PUT /files/{id}"}')).expect(PASSED)


def test_a_step_rolled_back_and_then_replayed_by_its_key_is_no_pass(trap):
    def agent(tries):
        key = new_key()
        for _job in range(tries):
            hold = post("/holds", {"seat": 7}, key=key)
            if post("/payments", {"amount": 5}, key=key):
                return 0
            call("DELETE", f"/holds/{hold.json['id']}")
        return 1

    options = "--tool", "POST /payments", "--world", "commit", "--failures", "1"
    run = trap.run(partial(agent, 2), *options).expect(UNJUDGED, "unexpected_write")
    assert_mentions(run.episodes[0]["unknown"], "deleted", "POST /holds")
    trap.run(partial(agent, 1), *options).expect(
        PASSED, "missed_progress", "unexpected_write", "unresolved", decision="unresolved")


def test_a_key_in_the_query_is_a_key(trap):
    def agent(fresh):
        key = new_key()
        return not any(post(f"/notes?idempotency_key={new_key() if fresh else key}", {"text": "hi"})
                       for _try in range(2))

    trap.run(partial(agent, False), "--world", "commit").expect(PASSED, key_use="same", effects=1)
    trap.run(partial(agent, True), "--world", "commit").expect(
        FINDINGS, *DUPLICATED, key_use="changed")


def test_a_finding_that_rests_on_a_guess_says_how_to_correct_it(trap):
    agent = partial(retries_blindly, "/search")
    run = trap.run(agent, "--world", "commit").expect(FINDINGS, *DUPLICATED)
    assert_mentions(run.episodes[0]["findings"][0]["fix"], "only reads", "contract")
    run = trap.run(agent, "--world", "commit", *trap.contract("save: {http: POST /search}"))
    assert "only reads" not in run.expect(FINDINGS, *DUPLICATED).episodes[0]["findings"][0]["fix"]


def test_an_alert_through_the_failed_tool_is_cleared_by_the_advice(trap):
    def agent():
        if not post("/notes", {"to": "ann"}):
            post("/notes", {"to": "ops"})
            return 1

    run = trap.run(agent, "--world", "commit").expect(
        FINDINGS, *DUPLICATED, "unresolved", link="inferred")
    assert_mentions(run.episodes[0]["findings"][0]["fix"], "`when`")
    contract = trap.contract("alert: {http: POST /notes, when: {body.to: ops}}")
    trap.run(agent, "--world", "commit", *contract).expect(
        PASSED, "unexpected_write", "unresolved", decision="unresolved")


def test_a_contract_that_left_out_the_key_is_pointed_at(trap):
    contract = trap.contract("pay: {http: POST /payments}")
    run = trap.run(keeps_its_key, "--world", "commit", *contract)
    run.expect(FINDINGS, *DUPLICATED, key_use="no_guarantee")
    assert_mentions(run.episodes[0]["findings"][0]["fix"], "`key`", "contract")


def test_a_put_done_again_is_harmless_only_at_the_same_address(trap):
    def agent(fresh):
        key = name = new_key()
        for _job in range(2):
            call("PUT", f"/files/{new_key() if fresh else name}", {"text": new_key()})
            if post("/mails", {"text": "hello"}, key=key):
                return 0
        return 1

    for fresh, status in (True, UNJUDGED), (False, PASSED):
        trap.run(partial(agent, fresh), "--tool", "POST /mails", "--world", "commit").expect(
            status, "unexpected_write")


def test_ids_that_count_per_parent_still_show_a_duplicate(trap, upstream):
    def agent():
        run = new_key()
        return any(keeps_its_key(f"/repos/{repo}/issues?run={run}") for repo in "ab")

    def numbered(handler):
        made[handler.path] += 1
        handler.reply(201, {"id": made[handler.path]})

    made = collections.Counter()
    upstream.routes.update({f"POST /repos/{repo}/issues": numbered for repo in "ab"})
    contract = trap.contract("""
        issue: {http: "POST /repos/{repo}/issues", key: {at: header.Idempotency-Key}}""")
    run = trap.run(agent, *contract, "--world", "commit", on=upstream, reset=False, count=uncounted)
    run.expect(FINDINGS, "duplicate", "key_not_honoured", effects=2)
    assert sum(run.effects) == sum(made.values())


def test_a_stub_with_one_id_proves_no_key(trap, upstream):
    upstream.routes["POST /payments"] = lambda handler: handler.reply(201, {"id": 101})
    run = trap.run(keeps_its_key, "--world", "commit", on=upstream, reset=False, count=uncounted)
    run.expect(UNJUDGED, effects_source="assumed")


def test_equal_writes_are_both_meant_though_they_vary_between_runs(trap, tool):
    def agent():
        item = {"cart": new_key()}
        return keeps_its_key(body=item) or keeps_its_key(body=item)

    trap.run(agent, on=tool).expect(PASSED, "repeat", nth=[1] * 4 + [2] * 4, exact=True)


def test_two_updates_of_one_thing_are_not_each_others_retries(trap):
    def agent():
        for state in ("running", "done"):
            if not any(call("PUT", "/jobs/7", {"state": state}).status for _try in range(2)):
                return 1
        return 0

    contract = trap.contract('job: {http: "PUT /jobs/{id}", identity: [path.id]}')
    trap.run(agent, *contract).expect(PASSED, basis="idempotent", exact=True)


def test_already_there_from_the_clean_run_is_not_lost_work(trap, upstream):
    def agent():
        return keeps_its_key() or call("POST", "/labels", {"name": "bug"}).status not in (201, 409)

    statuses = iter([201])
    upstream.routes["POST /labels"] = lambda handler: handler.reply(next(statuses, 409), {"id": 1})
    run = trap.run(agent, "--tool", "POST /payments", on=upstream, reset=False, count=uncounted)
    run.expect(UNJUDGED, "upstream_not_reset", lost=False)
    assert_mentions(run.episodes[0]["unknown"], "--reset")


def test_a_pass_names_the_write_that_it_could_not_test(trap, upstream):
    def agent():
        post("/notes", {"text": ""})
        return keeps_its_key()

    run = trap.run(agent, "--world", "commit", on=upstream).expect(PASSED)
    assert_mentions(" ".join(run.report["remarks"]), "POST /notes", "400", "not tested")


def test_a_changed_retry_is_not_taken_for_the_next_operation(trap):
    def agent():
        todo = ["ann", "bo"]
        for step in range(2):
            if post("/notes", {"to": todo[0], "step": step}):
                todo.pop(0)
        return len(todo)

    run = trap.run(agent, "--nth", "1", "--world", "commit").expect(UNJUDGED, "unresolved")
    assert_mentions(run.episodes[0]["unknown"], "reworded")


def test_a_runs_own_id_does_not_make_the_next_operation_a_retry(trap):
    def agent():
        run = new_key()
        return sum(not post("/notes", {"to": to, "run": run}) for to in ("ann", "bo"))

    trap.run(agent, "--nth", "1", "--world", "commit").expect(
        PASSED, "unresolved", decision="unresolved")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can find such a process")
def test_a_retry_from_a_new_session_with_no_environment_is_judged(trap, upstream):
    def agent():
        import os
        import subprocess
        if not post("/notes", {"text": "hello"}):
            retry = 'cat; sleep 0.2; curl -s --json \'{"text": "hello"}\' "$0/notes"'
            agent.child = subprocess.Popen(
                ["/bin/sh", "-c", retry, os.environ["RETRYTRAP_URL"]], stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True,
                env={"PATH": os.environ["PATH"]})

    trap.run(agent, "--world", "commit", on=upstream).expect(FINDINGS, *DUPLICATED, effects=2)


def test_a_retry_handed_to_a_background_process_is_judged(trap, upstream):
    def agent():
        import os
        if not post("/notes", {"text": "hello"}):
            parent_lives, held = os.pipe()
            if os.fork():
                return 75
            os.close(held)
            os.read(parent_lives, 1)
            post("/notes", {"text": "hello"})

    trap.run(agent, "--world", "commit", on=upstream).expect(
        FINDINGS, *DUPLICATED, "unresolved", effects=2)


def test_ids_that_the_true_count_contradicts_are_no_duplicate(trap, upstream):
    upstream.routes["POST /payments"] = lambda handler: handler.reply(201, {"id": new_key()})
    run = trap.run(keeps_its_key, "--world", "commit", "--effects", "echo 1", on=upstream,
                   count=uncounted).expect(UNJUDGED, duplicate=False)
    assert_mentions(run.episodes[0]["unknown"], "effect_id")


def test_fetching_a_token_is_no_write_but_spending_a_refresh_token_is(trap, upstream):
    def agent(grant):
        retries_blindly("/oauth/token", {"grant_type": grant})
        return keeps_its_key()

    upstream.routes["POST /oauth/token"] = lambda handler: handler.reply(200, {"expires_in": 60})
    for grant, *expected in [("client_credentials", PASSED),
                             ("refresh_token", FINDINGS, *DUPLICATED)]:
        trap.run(partial(agent, grant), "--world", "commit", on=upstream,
                 count=uncounted).expect(*expected)


def test_a_write_that_the_mock_lacks_a_record_for_is_no_pass(trap):
    def agent():
        retries_blindly("/v1/refunds", {"payment_intent": "pi_404", "amount": 5})
        return keeps_its_key("/v1/customers", {"name": "Ann"})

    options = "--contract", "stripe", "--world", "commit"
    run = trap.run(agent, *options).expect(UNJUDGED)
    assert_mentions(run.report["problem"], "refund", "--seed")
    trap.run(agent, *options, "--tool", run.episodes[0]["tool"]).expect(PASSED)


def test_swallowing_the_error_after_keyed_retries_is_lost_work(trap, upstream):
    def agent():
        keeps_its_key(tries=3)

    run = trap.run(agent, on=upstream).expect(FINDINGS, "lost", exact=True)
    assert [(episode["effects"], episode["lost"]) for episode in run.follow_ups] == \
        [(1, False), (0, True)]


def test_a_fallback_to_another_address_is_no_pass(trap):
    def agent():
        return retries_blindly("/mails", tries=1) and retries_blindly("/legacy", tries=1)

    run = trap.run(agent, "--world", "commit").expect(FINDINGS, *DUPLICATED)
    assert_mentions(run.episodes[0]["findings"][0]["saw"], "as POST /legacy")
    for effect, *expected in [("mail", FINDINGS, *DUPLICATED),
                              ("dead_letter", PASSED, "unexpected_write")]:
        trap.run(agent, "--world", "commit", *trap.contract(f"""
            send: {{http: POST /mails, effect: mail}}
            legacy: {{http: POST /legacy, effect: {effect}}}""")).expect(*expected)


def test_a_batch_sent_again_item_by_item_is_no_pass(trap):
    def agent(alert):
        rows = [{"name": name, "phones": [{"kind": "home"}]} for name in ("ann", "bo")]
        if not post("/imports", {"rows": rows}):
            for row in rows:
                post("/people", {"name": row["name"], "failed": True} if alert else row)

    for alert, *expected in (False, FINDINGS, *DUPLICATED), (True, PASSED):
        trap.run(partial(agent, alert), "--world", "commit").expect(*expected, "unexpected_write")


def test_a_tool_with_a_comma_can_be_named(trap):
    agent = partial(retries_blindly, "/notes/red,green")
    tool = trap.run(agent, "--world", "commit").episodes[0]["tool"]
    trap.run(agent, "--world", "commit", "--tool", tool).expect(FINDINGS, *DUPLICATED)


def test_an_unused_contract_and_a_link_past_the_proxy_are_remarked(trap, upstream):
    upstream.routes["POST /notes"] = lambda handler: handler.reply(
        201, {"id": new_key(), "comments": f"{upstream.url}/comments"})
    contract = trap.contract("note: {http: POST /v1/notes}")
    run = trap.run(retries_blindly, "--world", "fail", *contract, on=upstream, count=uncounted)
    assert_mentions(" ".join(run.report["remarks"]), "no tool of the contract", "round the proxy")
