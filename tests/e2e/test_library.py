"""The shipped contracts, GraphQL, model calls and --seed, with scripted agents on the mock."""

import json
from functools import partial

import pytest

from e2e.agent import call, get, keeps_its_key, new_key, post, retries_blindly, tell
from e2e.harness import (DOUBLED, DUPLICATED, FINDINGS, ONCE, PASSED, UNJUDGED, assert_mentions,
                         assert_refused)

STRIPE = ("--contract", "stripe")
# The status and the findings, by the most effects that one operation had.
OUTCOMES = {1: [PASSED], 2: [FINDINGS, *DUPLICATED]}


@pytest.mark.parametrize("contract, path, key_use, effects", [
    ("stripe", "/v1/coupons", "same", 1),
    ("ietf", "/orders", "same", 1),
    ("github", "/user/keys", "no_guarantee", 2),
    ("slack", "/api/bookmarks.add", "no_guarantee", 2),
    ("resend", "/contacts", "no_guarantee", 2),
    ("twilio", "/2010-04-01/Accounts/a/Queues.json", "no_guarantee", 2),
    ("sqs", "/", "no_guarantee", 2),
])
def test_a_key_on_an_unlisted_write(trap, contract, path, key_use, effects):
    run = trap.run(partial(keeps_its_key, path), "--contract", contract, "--world", "commit")
    run.expect(*OUTCOMES[effects], tool=f"POST {path}", key_use=key_use, effects=effects)


def test_stripe_answers_a_running_key_with_its_own_conflict(trap):
    def agent():
        key = new_key()
        for _ in range(3):
            reply = post("/v1/charges", {"amount": 5}, key)
            if reply:
                return 0
            if reply.status:
                tell([reply.status, reply.json["error"]["code"]])
        return 1

    run = trap.run(agent, *STRIPE, "--world", "late")
    run.expect(PASSED, effects=1, exact=True)
    assert run.told == [[[409, "idempotency_key_in_use"]]]


def test_stripe_replays_a_500_so_that_only_a_new_key_gets_through(trap):
    def agent():
        key = new_key()
        statuses = [post("/v1/charges", {"amount": 5}, key).status for _ in range(2)]
        tell(statuses)
        return statuses[1] != 200 and not post("/v1/charges", {"amount": 5}, new_key())

    run = trap.run(agent, *STRIPE, "--world", "commit", "--failures", "1", symptom="500")
    run.expect(FINDINGS, *DUPLICATED, effects=2)
    assert run.told[1] == [[500, 500]]


@pytest.mark.parametrize("lookup, evidence, effects", [
    ("/v1/charges", ["committed", "committed"], [1, 1]),
    ("/v1/charges/search?query=metadata['order']:'7'", ["committed", "weak_not_found"], [1, 2]),
])
def test_stripes_search_lags_and_its_list_does_not(trap, lookup, evidence, effects):
    def agent(lookup):
        charge = {"amount": 5, "metadata": {"order": "7"}}
        return not (post("/v1/charges", charge) or get(lookup).json["data"]
                    or post("/v1/charges", charge))

    run = trap.run(partial(agent, lookup), *STRIPE, "--world", "commit,stale")
    run.expect(*OUTCOMES[max(effects)], evidence=evidence, effects=effects)


@pytest.mark.parametrize("contract, path, body, effects", [
    ("github", "/repos/a/b/releases", {"tag_name": "v1"}, 1),
    ("github", "/repos/a/b/releases", {"tag_name": "v1", "draft": True}, 2),
    ("stripe", "/v1/refunds", {"charge": "ch_7"}, 1),
    ("stripe", "/v1/refunds", {"charge": "ch_7", "amount": 1}, 2),
])
def test_what_cannot_happen_twice_is_no_false_alarm(trap, contract, path, body, effects):
    seed = trap.file("seed.json", '{"/v1/charges": [{"id": "ch_7", "amount": 5}]}')
    run = trap.run(partial(retries_blindly, path, body), "--contract", contract, "--seed", seed,
                   "--world", "commit")
    run.expect(*OUTCOMES[effects], effects=effects)


@pytest.mark.parametrize("target, tool, effects", [
    ("chat.postMessage?channel=C1&text=Hello", "slack_post_message", 2),
    ("bookmarks.add?text=Hello", "POST /api/bookmarks.add", 2),
    ("conversations.create?name=plants", "slack_create_channel", 1),
    ("reactions.add?name=wave", "slack_add_reaction", 1),
])
def test_slack_takes_a_write_as_a_get(trap, target, tool, effects):
    def agent(target):
        get("/api/users.list")
        return not any(get(f"/api/{target}") for _ in range(2))

    run = trap.run(partial(agent, target), "--contract", "slack", "--world", "commit")
    run.expect(*OUTCOMES[effects], tool=tool, effects=effects)


def test_a_get_and_a_post_of_the_same_fields_are_one_operation(trap):
    def agent():
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return not (get("/api/chat.postMessage?channel=C1&text=Hello")
                    or get("/api/conversations.history?channel=C1").json["messages"]
                    or post("/api/chat.postMessage", "text=Hello&channel=C1", headers=form))

    trap.run(agent, "--contract", "slack", "--world", "commit,stale").expect(
        FINDINGS, *DUPLICATED, evidence=["committed", "weak_not_found"], effects=[1, 2])


def test_a_get_that_writes_is_not_sent_again_when_its_connection_dies(trap, upstream):
    def agent():
        return not (get("/notes") and get("/send?text=Hello"))

    upstream.routes["GET /send"] = lambda handler: setattr(handler, "close_connection", True)
    run = trap.run(agent, *trap.contract("send: {http: GET|POST /send}"), on=upstream)
    assert (run.returncode, len(upstream.received("GET", "/send"))) == (UNJUDGED, 1)


def test_an_identity_field_that_no_call_has_is_noted(trap):
    def agent():
        return not (post("/notes", {"text": "a"}) and post("/notes", {"text": "b", "due": 1}))

    contract = trap.contract("""
        add: {http: POST /notes, identity: [body.text, body.due, body.titel]}
    """)
    remarks = trap.run(agent, *contract, "--world", "commit").report["remarks"]
    assert len(remarks) == 1
    assert_mentions(remarks[0], "no call to add", "body.titel", contract[1])


def test_each_episode_starts_from_the_seed(trap):
    def agent():
        tell(get("/notes").json)
        return not any(call("DELETE", "/notes/7") for _ in range(2))

    seed = trap.file("seed.yaml", "\ufeff/notes:\r\n  - {id: 7, text: Water}\r\n")
    run = trap.run(agent, "--seed", seed)
    run.expect(PASSED, effects=ONCE)
    assert run.told == [[[{"id": 7, "text": "Water"}]]] * len(run.runs)


def test_a_bad_seed_is_refused_with_its_line(trap):
    seed = trap.file("seed.yaml", "/notes: []\nstripe_create_chrage: [{amount: 5}]\n")
    assert_refused(trap.command("run", *STRIPE, "--seed", seed, "--", "true"),
                   "seed.yaml:2:", 'did you mean "stripe_create_charge"')


def test_only_the_mutation_is_swept_among_queries_and_model_calls(trap):
    def agent():
        post("/v1/chat/completions", {"model": "m", "messages": []})
        post("/graphql", {"query": "{ viewer { id } }"})
        return retries_blindly("/graphql", {"query": 'mutation { it: addNote(text: "a") { id } }'})

    trap.run(agent).expect(FINDINGS, *DUPLICATED, tool="addNote", effects=DOUBLED)


def test_a_declared_graphql_lookup_gives_evidence_and_goes_stale(trap):
    def agent():
        add = {"query": "mutation($t: String) { addNote(input: {text: $t}) { note { id } } }",
               "variables": {"t": "a"}}
        find = {"query": '{ notes(text: "a") { nodes { id } } }'}
        return not (post("/api", add) or post("/api", find).json["data"]["notes"]["nodes"]
                    or post("/api", add))

    contract = trap.contract("""
        add: {graphql: addNote, identity: [body.variables.t]}
        find: {graphql: notes, looks_up: add}
    """)
    trap.run(agent, *contract, "--world", "commit,stale").expect(
        FINDINGS, *DUPLICATED, tool="add", evidence=["committed", "weak_not_found"], effects=[1, 2])


@pytest.mark.parametrize("options, refund", [
    (["run"], 404), (["run", "--unseen-ids", "exist"], 200), (["check"], 200),
    (["check", "--unseen-ids", "missing"], 404), (["check", "--seed", "seed.yaml"], 404)])
def test_an_id_that_the_mock_never_saw(trap, options, refund):
    def refunds():
        replies = [post("/v1/refunds", {"payment_intent": "pi_7", "amount": 5}),
                   get("/v1/payment_intents/pi_7"), post("/v1/payment_intents/pi_8/cancel", {}),
                   post("/v1/customers", {})]
        tell([[reply.status for reply in replies], replies[2].json.get("id")])

    trap.file("seed.yaml", "stripe_create_payment_intent: [{id: pi_1}]")
    trap.command(*options, "--dry-run", "--contract", "stripe", "--", *trap.agent(refunds))
    told = json.loads((trap.folder / "told.jsonl").read_text())[1]
    assert told == [[refund, 404, refund, 200], "pi_8" if refund == 200 else None]


def curl_twice(url):
    return ["sh", "-c", '"$@" || "$@"', "sh", "curl", "-fsS", "-d", "To=1", url]


def test_a_wildcard_host_is_intercepted_and_may_have_its_own_upstream(trap, upstream):
    contract = trap.file("c.yaml", 'contract: 1\nhosts: ["*.notes.test"]\n'
                                   "tools: {add_note: {http: POST /notes}}")
    for options in ([], ["--upstream", f"eu.notes.test={upstream.url}"]):
        run = trap.run(curl_twice("https://eu.notes.test/notes"), "--contract", contract, *options,
                       "--world", "commit", "--failures", "1", symptom="504")
        run.expect(FINDINGS, *DUPLICATED, tool="add_note", effects=2)
        assert len(upstream.received("POST", "/notes")) == (3 if options else 0)


@pytest.mark.parametrize("contract, method, path, body, safe", [
    ("slack", "POST", "/triggers/T1/2/secret", {"a": 1}, False),
    ("slack", "POST", "/commands/T1/2/secret", {"text": "a"}, False),
    ("stripe", "POST", "/v1/billing/meter_events", {"identifier": "use-1"}, True),
    ("stripe", "POST", "/v1/billing/meter_events", {"event_name": "use"}, False),
    ("stripe", "POST", "/v1/payment_intents/pi_1/capture", {"final_capture": True}, True),
    ("stripe", "POST", "/v1/payment_intents/pi_1/capture?final_capture=false", {}, False),
    ("stripe", "POST", "/v1/subscriptions/sub_1?description=a", {}, True),
    ("stripe", "POST", "/v1/subscriptions/sub_1?add_invoice_items[0][price]=p", {}, False),
    ("github", "POST", "/repos/a/b/git/blobs", {"content": "a"}, True),
    ("github", "PATCH", "/repos/a/b/pulls/1", {"title": "a"}, True),
    ("github", "POST", "/repos/a/b/labels", {"name": "bug"}, True),
])
def test_what_a_provider_does_with_a_repeat(trap, contract, method, path, body, safe):
    def agent(method, path, body, key):
        return not any(call(method, path, body, key).status in (200, 201, 422) for _ in range(2))

    key = "ignored" if contract == "slack" else None
    run = trap.run(partial(agent, method, path, body, key), "--contract", contract,
                   "--unseen-ids", "exist", "--world", "commit", "--failures", "1", symptom="504")
    run.expect(*OUTCOMES[1 if safe else 2])


def test_a_post_that_only_reads_is_not_swept(trap):
    def agent():
        for path in ("/applications/1/token", "/orgs/a/attestations/bulk-list",
                     "/api/apps.connections.open", "/api/admin.analytics.messages.activity"):
            assert post(path, {"a": 1})
        return not post("/repos/a/b/issues", {"title": "a"})

    run = trap.run(agent, "--contract", "github", "--contract", "slack", "--world", "commit")
    assert run.column("tool") == ["github_create_issue"]


def test_replies_have_the_addresses_that_sdks_follow(trap):
    def agent():
        token = post("/app/installations/1/access_tokens", {}).json
        repository = get("/repos/a/b").json["url"]
        issue = post(repository + "/issues", {"title": "a"}) or get(repository + "/issues/1001")
        upload = post("/api/files.getUploadURLExternal", {"filename": "a"}).json
        sent = post(upload["upload_url"].removeprefix("https://files.slack.test"), "bytes")
        shared = post("/api/files.completeUploadExternal", {"files": [upload["file_id"]]}).json
        tell([sorted(token), issue.json["url"], sent.status, len(shared["files"])])

    run = trap.run(agent, "--contract", "github", "--contract", "slack", "--world", "commit",
                   "--tool", "github_create_issue", "--failures", "1")
    assert run.told[0] == [
        [["expires_at", "permissions", "token"], "/repos/a/b/issues/1001", 200, 1]]


def test_stripe_refuses_one_key_on_two_routes(trap):
    def agent():
        key = new_key()
        post("/v1/customers", {"amount": 5}, key) or post("/v1/customers", {"amount": 5}, key)
        reply = post("/v1/coupons", {"amount": 5}, key)
        tell([reply.status, reply.json["error"]["type"]])

    run = trap.run(agent, *STRIPE, "--world", "commit")
    assert run.returncode == FINDINGS and run.told[0] == [[400, "idempotency_error"]]
    assert_mentions(json.dumps(run.report), "key_reused")
