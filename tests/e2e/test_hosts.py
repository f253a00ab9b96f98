"""What becomes of each destination under `check`. The agents here use the proxy variables."""

import json
import os
import shlex
from functools import partial

import pytest

from e2e.agent import raw_socket, tell
from e2e.harness import DUPLICATED, FINDINGS, PASSED, UNJUDGED, assert_mentions
from e2e.internet import Internet
from e2e.test_detect import call as entry, har

SHOP = "api.shop.test"
ONE_EPISODE = "--symptom", "reset", "--world", "commit"
PAY = f"curl -fsS -d amount=5 https://{SHOP}/payments"


@pytest.fixture
def internet(trap):
    with Internet(trap) as made:
        yield made


def check(trap, script, *options):
    return trap.check(["sh", "-c", script] if isinstance(script, str) else script,
                      *ONE_EPISODE, *options)


def said(run, part="remarks"):
    return " ".join(run.report[part])


def targets(upstream):
    return {f"{request.method} {request.target}" for request in upstream.requests}


def clean_tools(run):
    return [operation["tool"] for operation in run.report["clean"]["operations"]]


def test_writes_are_swept_on_the_mock_and_only_reads_reach_a_host(trap, internet):
    shop, rival = internet.upstream(SHOP), internet.upstream("rival.test", 9000)
    run = check(trap, f"""curl -fsS https://{SHOP}/prices &&
        curl -fsS -d amount=5 {rival.url}/payments && ({PAY} || {PAY})""")
    run.expect(FINDINGS, *DUPLICATED, "unresolved", effects=[1, 2])
    assert clean_tools(run) == ["POST rival.test/payments", f"POST {SHOP}/payments"]
    assert (targets(shop), targets(rival)) == ({"GET /prices"}, set())
    assert_mentions(said(run), f"went to the real {SHOP}", "--allow-remote rival.test")


def test_run_leaves_other_hosts_alone_unless_it_is_asked_not_to(trap, internet):
    shop = internet.upstream(SHOP)
    agent = ["sh", "-c", f"{PAY} || {PAY}"]
    assert trap.run(agent, "--world", "commit").returncode == UNJUDGED
    assert shop.counts == [1]
    trap.run(agent, "--world", "commit", "--connections", "all").expect(FINDINGS, *DUPLICATED)
    assert shop.counts == [1]


def test_a_read_goes_to_the_mock_if_it_asks_for_what_that_made(trap, internet):
    shop = internet.upstream(SHOP)
    run = check(trap, f"""get() {{ curl -sS "https://{SHOP}$1"; }}
        get '/payments?before' > before
        id=$({PAY} | tr -dc '0-9,' | tr , '\\n' | grep ....) || exit 1
        get /payments/$id > item; get /payments > list; get '/payments/search?amount=5' > found
        get "/status?of=a%20$id"; get /payments/1001; get /users/me""")
    assert run.returncode == PASSED, run.stdout
    assert targets(shop) == {"GET /payments?before", "GET /payments/1001", "GET /users/me"}
    before, item, listed, found = (json.loads((trap.folder / name).read_text())
                                   for name in ("before", "item", "list", "found"))
    assert (before, listed, found, item["amount"]) == ([], [item], [item], "5")


def test_the_mock_answers_the_reads_of_a_host_that_cannot_be_reached(trap, internet):
    run = check(trap, f"curl -fsS https://{SHOP}/prices && {PAY}")
    run.expect(PASSED, "unresolved")
    assert_mentions(said(run), "the mock answered reads too", SHOP)


def test_a_key_at_a_captured_host_is_a_question_whose_answer_leaves_reads_real(trap, internet):
    shop = internet.upstream(SHOP)
    keyed = f"{PAY} -H Idempotency-Key:$RETRYTRAP_RUN_ID"
    agent = f"curl -fsS https://{SHOP}/prices && ({keyed} || {keyed})"
    run = check(trap, agent)
    run.expect(UNJUDGED)
    assert_mentions(json.dumps(run.report["questions"]), "header.Idempotency-Key")
    shop.requests.clear()
    contract = trap.file("shop.yaml", f"contract: 1\nhosts: [{SHOP}]\ntools:\n  pay:\n"
                                      "    http: POST /payments\n"
                                      "    key: {at: header.Idempotency-Key}\n")
    check(trap, agent, "--contract", contract).expect(PASSED, effects=1)
    assert targets(shop) == {"GET /prices"}


def test_an_allowed_host_is_swept_for_real(trap, internet):
    shop = internet.upstream(SHOP)
    check(trap, f"{PAY} || {PAY}", "--allow-remote", SHOP).expect(FINDINGS, *DUPLICATED)
    assert shop.counts == [3]


def test_an_upstream_is_known_by_its_real_address(trap, upstream):
    pay = f"curl -fsS -d amount=5 http://localhost:{upstream.server_port}/v2/payments"
    run = check(trap, f"{pay} || {pay}", "--upstream", f"shop={upstream.url}/v2")
    run.expect(FINDINGS, *DUPLICATED)
    assert clean_tools(run) == ["POST shop/payments"]
    assert (targets(upstream), upstream.counts) == ({"POST /v2/payments"}, [3])


def test_a_shipped_contract_applies_at_its_own_hosts_alone(trap, internet):
    stripe = internet.upstream("api.stripe.com")
    keyed = "curl -fsS -d email=a@b.test -H Idempotency-Key:$RETRYTRAP_RUN_ID"
    create = f"{keyed} https://api.stripe.com/v1/customers"
    run = check(trap, f"({create} || {create}) && {keyed} $RETRYTRAP_URL/v1/customers")
    run.expect(PASSED, "unresolved", "missed_progress", effects=1)
    assert clean_tools(run) == ["stripe_create_customer", "POST /v1/customers"]
    assert_mentions(said(run), "shipped contract stripe")
    stored = (run.out / "trace.mdb").read_bytes()
    assert b"files.stripe.com" in stored and b"api.twilio.com" not in stored
    assert not stripe.requests


def test_the_command_that_detect_prints_keeps_writes_from_real_hosts(trap, internet):
    hosts = [internet.upstream(host) for host in ("api.stripe.com", "crm.test")]
    url = "https://api.stripe.com/v1/customers"
    trap.file("trace.har", har(entry(0, 504, url=url), entry(1, url=url)))
    [found] = json.loads(trap.command("detect", "--json", "trace.har").stdout)["cases"]
    create = f"curl -fsS -d email=a@b.test {url}"
    done = trap.command(*shlex.split(found["rerun"])[1:-1], "sh", "-c",
                        f"({create} || {create}) && curl -fsS -d a=1 https://crm.test/notes")
    assert_mentions(done.stdout, "stripe_create_customer took effect twice")
    assert not any(host.requests for host in hosts)


@pytest.mark.parametrize("key", ["stripe_create_customer", "api.stripe.com/v1/customers"])
def test_a_seed_may_name_a_shipped_contract_that_no_option_does(trap, internet, key):
    seed = trap.file("seed.yaml", f"{key}: [{{id: cus_7}}]")
    run = check(trap, f"curl -fsS https://api.stripe.com/v1/customers > list && {PAY}",
                "--seed", seed)
    run.expect(PASSED, "unresolved")
    listed = json.loads((trap.folder / "list").read_text())
    assert [customer["id"] for customer in listed["data"]] == ["cus_7"]


def test_a_tracing_service_also_takes_real_writes(trap, internet):
    internet.upstream("cloud.langfuse.com")
    post = "curl -fsS -d a=1 https://cloud.langfuse.com/api/public"
    run = check(trap, f"{post}/ingestion; {post}/v2/prompts || {post}/v2/prompts")
    run.expect(FINDINGS, *DUPLICATED)
    assert clean_tools(run) == ["POST cloud.langfuse.com/api/public/v2/prompts"]


def test_telemetry_is_answered_and_a_model_at_any_host_is_asked(trap, internet):
    hosts = [internet.upstream(host) for host in ("us.i.posthog.com", "otel.test", "llm.test")]
    hosts[2].routes["POST /v1/chat/completions"] = lambda call: call.reply(200, {"choices": []})
    post = "curl -fsS -H Content-Type:application/json -d"
    run = trap.check(["sh", "-c", f"""{post} '{{"model": "m", "messages": []}}' \
        https://llm.test/v1/chat/completions && {PAY} &&
        {post} '{{"event": "paid"}}' https://us.i.posthog.com/i/v0/e/ &&
        {post} '{{"resourceSpans": []}}' https://otel.test/v1/traces"""],
                     "--faults", "reply,read", "--symptom", "500", "--world", "commit")
    assert (clean_tools(run), run.column("fault")) == ([f"POST {SHOP}/payments"], ["reply"])
    assert [len(host.requests) for host in hosts] == [0, 0, 1]
    assert_mentions(said(run), "telemetry for otel.test", "telemetry for us.i.posthog.com")


def test_the_mock_gives_an_oauth_token_and_answers_the_calls_that_use_it(trap, internet):
    shop = internet.upstream(SHOP)
    login = """token=$(curl -fsS -d grant_type=client_credentials https://login.test/oauth/token |
        sed 's/.*"access_token": *"\\([^"]*\\)".*/\\1/')"""
    agent = f'{login}; curl -fsS --oauth2-bearer "$token" https://{SHOP}/prices && {PAY}'
    check(trap, agent).expect(PASSED, "unresolved")
    assert not shop.requests
    run = check(trap, agent, "--allow-remote", SHOP)
    assert run.returncode == UNJUDGED
    assert_mentions(run.report["problem"], "--allow-remote login.test")


def test_the_mock_does_not_invent_the_tools_of_a_remote_mcp_server(trap, internet):
    server = internet.upstream("mcp.test")
    run = check(trap, """curl -fsS -H Content-Type:application/json https://mcp.test/mcp \
        -d '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}'; """ + PAY)
    assert (run.returncode, server.requests) == (UNJUDGED, [])
    assert_mentions(run.report["problem"], "MCP server at mcp.test", "--allow-remote mcp.test")


def talks(address, first, protocols):
    """Tells the first bytes that come back through a tunnel, and then makes a write."""
    peer = raw_socket()
    peer.sendall(f"CONNECT {address} HTTP/1.1\r\n\r\n".encode())
    while peer.recv(1) != b"\n" or peer.recv(2) != b"\r\n":
        pass
    try:
        if protocols is not None:
            import ssl
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.load_verify_locations(os.environ["SSL_CERT_FILE"])
            context.set_alpn_protocols(protocols)
            peer = context.wrap_socket(peer, server_hostname=address.split(":")[0])
        peer.sendall(first)
        tell(peer.recv(5).decode())
    except OSError:
        tell("refused")
    os.execlp("curl", "curl", "-fsS", "-d", "a=1", os.environ["RETRYTRAP_URL"] + "/notes")


def greets(peer):
    peer.sendall(b"hello")
    return peer.recv(100)


WEBSOCKET = (b"GET /live HTTP/1.1\r\nHost: far.test\r\nConnection: Upgrade\r\n"
             b"Upgrade: websocket\r\nSec-WebSocket-Key: a2V5\r\n\r\n")


@pytest.mark.parametrize("port, first, protocols", [
    pytest.param(3306, b"", None, id="a known port"),
    pytest.param(7000, b"*1\r\n$4\r\nPING\r\n", None, id="other bytes"),
    pytest.param(7000, b"", None, id="the server speaks first"),
    pytest.param(443, b"PRI * HTTP/2.0\r\n", ["h2"], id="grpc"),
    pytest.param(7000, b"*1\r\n$4\r\nPING\r\n", [], id="inside tls"),
    pytest.param(80, WEBSOCKET, None, id="websocket"),
])
def test_another_protocol_is_refused_until_it_is_allowed(trap, internet, port, first, protocols):
    tls = None if protocols is None else internet.tls("far.test")
    seen = internet.server("far.test", port, greets, tls)
    agent = partial(talks, f"far.test:{port}", first, protocols)
    run = check(trap, agent, "--dry-run")
    assert (run.returncode, seen) == (UNJUDGED, [])
    assert_mentions(run.report["problem"], f"far.test:{port}", "--allow-remote far.test")
    run = check(trap, agent, "--allow-remote", "far.test")
    run.expect(PASSED, "unresolved")
    assert run.told == [["hello"], ["hello"]]
    assert_mentions(said(run, "not_covered"), f"far.test:{port}")
    assert first is not WEBSOCKET or seen[0].startswith(b"GET /live HTTP/1.1\r\nHost: far.test")


def test_a_websocket_to_our_own_address_is_never_dropped_unsaid(trap, upstream):
    agent = ["sh", "-c", """curl -s -H Connection:Upgrade -H Upgrade:websocket \
        -H Sec-WebSocket-Key:a2V5 $RETRYTRAP_URL/live; curl -fsS -d a=1 $RETRYTRAP_URL/notes"""]
    assert_mentions(said(trap.run(agent, "--world", "commit", on=upstream)), "WebSocket")
    assert_mentions(check(trap, agent).report["problem"], "WebSocket")
    upstream.requests.clear()
    upstream.routes["GET /live"] = lambda call: call.reply(426, {}, {"Connection": "close"})
    assert_mentions(said(check(trap, agent, "--upstream", upstream.url), "not_covered"),
                    "WebSocket")
    assert upstream.requests[0].headers["Upgrade"] == "websocket"


def test_another_port_on_loopback_is_left_alone_and_listed(trap, upstream):
    other = f"localhost:{upstream.server_port}"
    run = check(trap, f"curl -fsS -d a=1 http://{other}/notes && curl -fsS -d a=1 $RETRYTRAP_URL")
    run.expect(PASSED, "unresolved")
    assert upstream.counts == [2]
    assert_mentions(said(run, "not_covered"), other)


@pytest.mark.parametrize("url", ["smtp://mail.test:587 --ssl-reqd", "smtps://mail.test:465"])
def test_mail_goes_to_the_mock_and_is_swept(trap, internet, url):
    seen = internet.server("mail.test", int(url.split(":")[2][:3]))
    letter = trap.file("letter", "Subject: Paid\r\n\r\nThanks\r\n")
    send = (f"curl -sS -p -x $RETRYTRAP_URL {url} -T {letter} "
            "--mail-from a@shop.test --mail-rcpt b@shop.test")
    run = check(trap, f"{send} || {send}")
    run.expect(FINDINGS, *DUPLICATED, effects=2)
    assert (clean_tools(run), seen) == (["SMTP mail.test"], [])


def takes_mail(peer):
    peer.sendall(b"220 mail.test\r\n")
    lines = peer.makefile("rb")
    for line in lines:
        if line == b"DATA\r\n":
            peer.sendall(b"354 go on\r\n")
            for _ in iter(lines.readline, b".\r\n"):
                pass
        peer.sendall(b"250 ok\r\n")


@pytest.mark.parametrize("options, tool", [
    ([], "SMTP mail.test"), (["--upstream", "post=smtp://mail.test:587"], "SMTP post")])
def test_mail_reaches_a_server_that_is_allowed(trap, internet, options, tool):
    seen = internet.server("mail.test", 587, takes_mail)
    letter = trap.file("letter", "Subject: Paid\r\n\r\nThanks\r\n")
    send = (f"curl -sS -p -x $RETRYTRAP_URL smtp://mail.test:587 -T {letter} "
            "--mail-from a@shop.test --mail-rcpt b@shop.test")
    run = check(trap, f"{send} || {send}", "--allow-remote", "mail.test", *options)
    run.expect(FINDINGS, *DUPLICATED, effects=2)
    assert (clean_tools(run), len(seen)) == ([tool], 3)
