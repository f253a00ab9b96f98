"""Credentials reach the upstream, and nothing that retrytrap writes or prints."""

import base64
import json
import os
from functools import partial

from e2e.agent import new_key, post, retries_blindly
from e2e.harness import DUPLICATED, FINDINGS, PASSED


def secret(label):
    return f"{label}{new_key()}"


def assert_hidden(trap, run, secrets):
    places = {path.name: path.read_bytes() for path in run.out.rglob("*")}
    assert places.keys() >= {"trace.mdb", "report.json"}
    places["run"] = (run.stdout + run.stderr).encode()
    for arguments in (["report"], ["report", "--episode", "1"], ["keys"]):
        done = trap.command(arguments[0], run.out, *arguments[1:])
        places[" ".join(arguments)] = (done.stdout + done.stderr).encode()
    assert [(name, value) for name, content in places.items() for value in secrets
            if value.encode() in content] == []


def test_in_requests_replies_and_output(trap, upstream):
    def agent(secrets):
        import json as agent_json
        headers = {"Authorization": f"Bearer {secrets['bearer']}", "X-Api-Key": secrets["header"],
                   "Cookie": f"session={secrets['cookie']}"}
        body = {"login": {"password": secrets["password"]}, "card": secrets["card"]}
        print("sending", agent_json.dumps(headers), body, "with", os.environ["SERVICE_TOKEN"])
        return retries_blindly(f"/notes?api_key={secrets['query']}", body, headers=headers)

    sent = {name: secret(name) for name in
            ("bearer", "header", "cookie", "password", "card", "query")}
    issued, cookie, variable = secret("issued"), secret("set"), secret("variable")
    upstream.routes["POST /notes"] = lambda handler: handler.reply(
        201, {**handler.execute()[1], "client_secret": issued}, {"Set-Cookie": f"s={cookie}"})
    trap.env["SERVICE_TOKEN"] = variable
    contract = trap.contract("add_note: {http: POST /notes, redact: [body.card]}")
    run = trap.run(partial(agent, sent), *contract, "--world", "commit", on=upstream)
    run.expect(FINDINGS, *DUPLICATED, link="payload", effects=2)
    assert_hidden(trap, run, [*sent.values(), issued, cookie, variable])
    for request in upstream.requests:
        whole = f"{request.target}{request.headers}{request.body}"
        assert [value for value in sent.values() if value not in whole] == []


def test_in_the_command_line(trap, upstream):
    bearer, password, field, reset = map(secret, ("bearer", "password", "field", "reset"))
    upstream.reset_command += f" -H 'Authorization: Bearer {reset}'"
    for options in (["-H", f"Authorization: Bearer {bearer}"], ["-u", f"ada:{password}"]):
        curl = ["curl", "-fsSv", *options, "-d", f"access_token={field}", "{url}/notes"]
        run = trap.run(curl, "--world", "commit", on=upstream).expect(PASSED, "unresolved")
        basic = base64.b64encode(f"ada:{password}".encode()).decode()
        assert_hidden(trap, run, [bearer, password, basic, field, reset])


def test_in_a_gzipped_reply(trap, upstream):
    token = secret("token")
    agent = partial(retries_blindly, "/orders", {"access_token": token},
                    headers={"Accept-Encoding": "gzip"})
    run = trap.run(agent, "--world", "commit", on=upstream)
    assert_hidden(trap, run.expect(
        FINDINGS, *DUPLICATED, effects=2, effects_source="observed"), [token])


def test_masked_values_still_compare(trap, upstream):
    def agent():
        key = new_key()
        return not any(post("/mails", {"password": value}, key) for value in ("first", "second"))

    trap.run(agent, "--world", "commit", on=upstream).expect(
        FINDINGS, "unsupported_retry", key_use="payload_changed")


def test_a_stdio_servers_own_credentials_are_masked(trap):
    server = "echo $SVC_TOKEN $2 printed >&2; exit 1"
    script = trap.file("agent.sh", f"""echo '{{"jsonrpc":"2.0","id":1,"method":"tools/list"}}' |
        SVC_TOKEN=tok112233445 retrytrap mcp -- sh -c '{server}' sh --api-key arg998877665""")
    run = trap.run(["sh", script])
    stored = b"".join(file.read_bytes() for file in run.out.iterdir()) + run.stderr.encode()
    assert b"printed" in stored
    assert b"tok112233445" not in stored and b"arg998877665" not in stored


def test_providers_own_places_for_credentials_are_masked(trap):
    def agent():
        return retries_blindly("/bot1234:" + "S3cr" * 9 + "/sendMessage?sig=" + "S3cr" * 4,
                               headers={"X-Functions-Key": "S3cr" * 5, "X-Session-Id": "S3cr" * 6})

    run = trap.run(agent, "--world", "commit").expect(FINDINGS, *DUPLICATED)
    assert not any(b"S3cr" in file.read_bytes() for file in run.out.iterdir())


def test_the_environments_values_and_webhooks_in_requests(trap):
    def agent(keyed):
        value = os.environ["MAPS_KEY"]
        headers = {"Idempotency-Key": f"{value}-{new_key()}"} if keyed else {}
        return retries_blindly(f"/hooks/{value}?code={value}", {"key": value}, headers=headers)

    # Letters alone, so that nothing takes it for an id and hides it in the tool's name.
    trap.env["MAPS_KEY"] = value = "plain" * 5
    assert_hidden(trap, trap.run(partial(agent, False), "--world", "commit").expect(
        FINDINGS, *DUPLICATED), [value])
    assert_hidden(trap, trap.run(partial(agent, True), "--world", "commit").expect(PASSED), [value])
    hook = "hook" * 6
    run = trap.run(["curl", "-fsSv", "-d", "a=b", "{url}/services/T01/B02/" + hook],
                   "--world", "commit")
    assert_hidden(trap, run.expect(PASSED, "unresolved"), [hook])


def test_a_webhook_in_a_recorded_trace(trap, tmp_path):
    hook = "hook" * 6
    entries = [{"startedDateTime": f"2026-01-01T00:00:0{second}Z", "time": 10,
                "request": {"method": "POST", "url": f"https://chat.test/api/webhooks/12/{hook}",
                            "postData": {"mimeType": "application/json", "text": '{"a":1}'}},
                "response": {"status": status}} for second, status in enumerate((504, 200))]
    har = trap.file("calls.har", json.dumps({"log": {"entries": entries}}))
    done = trap.command("detect", har, "--out", tmp_path / "found")
    stored = b"".join(file.read_bytes() for file in (tmp_path / "found").iterdir())
    assert done.returncode == FINDINGS
    assert hook.encode() not in stored + (done.stdout + done.stderr).encode()


def test_a_value_that_an_error_message_shows_in_its_url(trap):
    def agent():
        from urllib.parse import urlencode
        target = "/notes?" + urlencode({"key": os.environ["MAPS_KEY"]})
        print("500 Server Error for url:", target)
        return retries_blindly(target)

    trap.env["MAPS_KEY"] = "plainplain/b+c=d"
    assert_hidden(trap, trap.run(agent, "--world", "commit").expect(FINDINGS, *DUPLICATED),
                  ["plainplain"])
