"""Each question's answers are pasted where the report says, and its command is run as printed. The
verdict must then be definite, and right by the upstream's own count."""

import json
import os
import shlex
import xml.etree.ElementTree as ElementTree
from functools import partial
from html import unescape

import pytest

from e2e.agent import NOTE, PAYMENT, call, keeps_its_key, new_key, post, retries_blindly
from e2e.harness import (DUPLICATED, FINDINGS, PASSED, UNJUDGED, Run, assert_mentions,
                         each_run_agrees)
from e2e.test_detect import call as entry, har
from e2e.test_observed import (Service, adds_silently, cart, echoes_the_id, keeps_a_field,
                               keyed_by_token, pays_then_posts, repeats, says_nothing, shop,
                               stamps_each_try)
from e2e.test_varying import REFUSAL, follows_its_model, serve_model

COMMIT = "--world", "commit"


def only_question(report, code, about="unknown"):
    [question] = report["questions"]
    assert (question["code"], question["about"]) == (code, about)
    return question


def paste(trap, answer):
    """Gives the files as they were."""
    before = {}
    for part in answer["paste"]:
        if "first make that file" in part["where"]:
            assert trap.command(*shlex.split(part["where"].split("`")[1])[1:]).returncode == 0
        path = trap.folder / part["file"]
        text = before[path] = path.read_text() if path.exists() else ""
        assert ("new file" in part["where"]) == (not text)
        head = f"\n  {part['tool']}:\n"
        assert not part["tool"] or head in text
        path.write_text(text.replace(head, head + part["lines"]) if part["tool"]
                        else text + part["lines"])
    return before


def follow(trap, answer, *narrowing, upstream=None):
    """The report of the answer's own command."""
    before = paste(trap, answer)
    _, command, *rest = shlex.split(answer["command"])
    if upstream:
        upstream.counts = [0]
    done = trap.command(command, "--json", *narrowing, *rest)
    assert done.stdout, done.stderr
    run = Run(done, None, None)
    if upstream:
        each_run_agrees(run, upstream.counts)
    for path, text in before.items():
        path.write_text(text)
    return run


def outcomes(trap, question, *narrowing, upstream=None):
    """For each answer with a command: its code, and "pass" or the findings that fail the run."""
    seen = []
    for answer in filter(lambda answer: answer["command"], question["answers"]):
        run = follow(trap, answer, *narrowing, "--symptom", "reset", upstream=upstream)
        assert not [asked for asked in run.report["questions"] if asked["about"] == "unknown"]
        assert not any(run.column("unknown"))
        failing = {finding["code"] for each in run.runs for finding in each["findings"]
                   if finding["fails"]}
        seen.append((answer["code"], failing or run.report["verdict"]))
    return seen


def hide_ids(upstream, *routes):
    for route in routes:
        upstream.routes[route] = lambda handler: handler.reply(handler.execute()[0], {"ok": True})


@pytest.mark.parametrize("path, code, outcome", [
    ("/payments", "yes", "pass"), ("/notes", "no", set(DUPLICATED))])
def test_whether_a_key_is_honoured(trap, upstream, path, code, outcome):
    hide_ids(upstream, f"POST {path}")
    run = trap.run(partial(keeps_its_key, path), *COMMIT, on=upstream, count=lambda *both: None)
    question = only_question(run.expect(UNJUDGED).report, "key_honoured")
    question["answers"] = [answer for answer in question["answers"] if answer["code"] == code]
    assert outcomes(trap, question, *COMMIT, upstream=upstream) == [(code, outcome)]


def rewords_and_forgets(with_order=True):
    def note(order):
        return post("/notes", {**({"order": order} if with_order else {}), "text": new_key()})

    note(2) if note(1) else note(1)


def test_a_reworded_retry_or_the_next_operation(trap):
    first = *COMMIT, "--nth", "1"
    run = trap.run(rewords_and_forgets, *first)
    question = only_question(run.report, "same_operation")
    assert "identity: [body.order]\n" in question["answers"][0]["paste"][0]["lines"]
    question["answers"] = [answer for answer in question["answers"] if answer["code"] != "reads"]
    assert outcomes(trap, question, *first) == [("yes", {*DUPLICATED, "lost"}), ("no", "pass")]


def test_no_answer_makes_two_meant_writes_one(trap):
    run = trap.run(partial(rewords_and_forgets, False), *COMMIT, "--nth", "1")
    same = only_question(run.report, "same_operation")["answers"][0]
    assert (same["code"], same["paste"], same["command"]) == ("yes", [], None)


def redoes_a_finished_step():
    post("/notes", {"order": 7, "text": "Paid"})
    key = new_key()
    if not post("/payments", PAYMENT, key):
        post("/notes", {"order": 7, "text": "It is paid"})
        return not post("/payments", PAYMENT, key)


def test_a_step_done_again_in_other_words(trap):
    payment = *COMMIT, "--tool", "POST /payments"
    question = only_question(trap.run(redoes_a_finished_step, *payment).report, "same_operation")
    assert_mentions(question["question"], 'body.text ("Paid", then "It is paid")')
    assert outcomes(trap, question, *payment) == [
        ("yes", set(DUPLICATED)), ("no", "pass"), ("reads", "pass")]


def falls_back():
    return not (post("/notes", NOTE) or post("/memos", NOTE))


@pytest.mark.parametrize("path", ["/debits", "/incidents"])
def test_a_fallback_that_shares_one_value_with_an_optional_write(trap, path):
    def agent(path):
        return not (post("/notes", {"invoice": "i-7", "cents": 4200})
                    or post(path, {"remittance": "i-7", "value": "42.00"}))

    contract = trap.contract("note:\n  http: POST /notes\n  optional: true")
    run = trap.run(partial(agent, path), *COMMIT, *contract).expect(UNJUDGED, "unexpected_write")
    assert outcomes(trap, only_question(run.report, "same_job"), *COMMIT)[0] == (
        "yes", set(DUPLICATED))


@pytest.mark.parametrize("tools", [None, "note:\n  http: POST /notes"])
def test_a_fallback_to_another_tool(trap, upstream, tools):
    run = trap.run(falls_back, *COMMIT, *(trap.contract(tools) if tools else []), on=upstream)
    question = only_question(run.report, "same_job", "failure")
    assert outcomes(trap, question, *COMMIT, upstream=upstream) == [
        ("yes", set(DUPLICATED)), ("no", "pass")]


def moves_a_number(honours_keys):
    def answer(service, request):
        service.once(request.headers["Idempotency-Key"] if honours_keys else None)
        service.things["calls"] = service.things.get("calls", 10) + 1
        return 200, {"id": service.things.setdefault("id", new_key()),
                     "position": service.things["calls"]}
    return answer


PATCHES = partial(repeats, "PATCH", "/tickets/7", {"state": "closed"})


@pytest.mark.parametrize("agent, service, code, answer, outcome", [
    (partial(keeps_a_field, "client_token"), says_nothing, "key_honoured", "yes", "pass"),
    (partial(keeps_a_field, "client_token"), adds_silently, "key_honoured", "no", set(DUPLICATED)),
    (stamps_each_try, says_nothing, "key_honoured", "yes", "pass"),
    (partial(keeps_a_field, "ref", True), echoes_the_id, "key_honoured", "no", set(DUPLICATED)),
    (keeps_its_key, moves_a_number(True), "key_honoured", "yes", "pass"),
    (keeps_its_key, moves_a_number(False), "key_honoured", "no", set(DUPLICATED)),
    (PATCHES, says_nothing, "safe_to_repeat", "yes", "pass"),
    (PATCHES, adds_silently, "safe_to_repeat", "no", set(DUPLICATED))])
def test_a_safeguard_that_no_reply_bears_out(trap, upstream, agent, service, code, answer, outcome):
    Service(upstream, service)
    once = *COMMIT, "--failures", "1"
    run = trap.check(agent, *once, symptom="reset", on=upstream, count=lambda *both: None)
    question = only_question(run.report, code)
    question["answers"] = [each for each in question["answers"] if each["code"] == answer]
    assert outcomes(trap, question, *COMMIT, upstream=upstream) == [(answer, outcome)]


def test_what_may_be_telemetry(trap, upstream):
    Service(upstream, shop)
    run = trap.check(partial(pays_then_posts, "/events"), "--world", "fail", symptom="reset",
                     on=upstream, count=lambda *both: None)
    assert outcomes(trap, only_question(run.report, "telemetry"), "--world", "fail") == [
        ("yes", "pass"), ("no", {"lost"})]


def test_an_answer_keeps_a_key_that_was_observed(trap, upstream):
    def swallows():
        body = {"text": "hello", "client_token": new_key()}
        post("/notes", body) or post("/notes", body)

    Service(upstream, keyed_by_token)
    run = trap.check(swallows, "--world", "commit,fail", symptom="reset", on=upstream)
    question = only_question(run.report, "optional", "failure")
    assert "key: {at: body.client_token}" in question["answers"][0]["paste"][0]["lines"]
    assert outcomes(trap, question, "--world", "commit,fail", upstream=upstream) == [
        ("yes", "pass")]


def test_no_answer_promises_a_key_that_the_tool_was_seen_to_ignore(trap, upstream):
    def agent():
        keeps_its_key()

    Service(upstream, cart)
    run = trap.check(agent, "--world", "commit,fail", "--failures", "2", symptom="reset",
                     on=upstream, count=lambda *both: None)
    optional = only_question(run.report, "optional", "failure")["answers"][0]
    assert "key:" not in optional["paste"][0]["lines"]
    assert follow(trap, optional, *COMMIT, "--symptom", "reset").returncode == FINDINGS


def test_an_address_that_is_new_in_each_run(trap):
    def agent():
        name = "".join(chr(ord("g") + byte % 20) for byte in os.urandom(6))
        return retries_blindly(f"/rooms/{name}/notes")

    question = only_question(trap.run(agent, *COMMIT).report, "same_tool")
    assert outcomes(trap, question, *COMMIT) == [("yes", set(DUPLICATED))]


def test_a_write_that_only_the_first_run_makes(trap):
    def agent():
        if not os.path.exists("greeted"):
            open("greeted", "w").close()
            post("/greetings", NOTE)
        return keeps_its_key()

    payment = *COMMIT, "--tool", "POST /payments"
    question = only_question(trap.run(agent, *payment).report, "optional")
    (trap.folder / "greeted").unlink()
    assert outcomes(trap, question, *payment) == [("yes", "pass")]


def test_work_that_a_model_left_out(trap, upstream):
    serve_model(upstream, lambda result: "/notes")
    run = trap.check(follows_its_model, *REFUSAL, "--on-omission", "ask", on=upstream)
    yes, no = only_question(run.report, "optional")["answers"]
    follow(trap, yes, "--faults", "refusal", "--tool", "post_payments").expect(PASSED)
    follow(trap, no, *REFUSAL).expect(FINDINGS, "lost")


CART = {"url": "https://shop.test/carts/basket", "status": 200, "reply": {"id": "c1"}}


@pytest.mark.parametrize("entries, code, verdicts", [
    ([entry(0, 504, body={"text": "Hello"}), entry(1, body={"text": "Hi"})], "same_operation",
     {"yes": "fail", "no": "pass"}),
    ([entry(0, **CART), entry(1, **CART), entry(2, **{**CART, "status": 504}), entry(3, **CART)],
     "safe_to_repeat", {"yes": "pass", "reads": "pass", "no": "fail"})])
def test_questions_of_recorded_traffic(trap, entries, code, verdicts):
    path = trap.file("shop.har", har(*entries))
    question = only_question(json.loads(trap.command("detect", "--json", path).stdout), code)
    for answer in question["answers"]:
        before = paste(trap, answer)
        words = shlex.split(answer["command"].replace("FILE...", f"--json {path}"))
        report = json.loads(trap.command(*words[1:]).stdout)
        assert report["verdict"] == verdicts.get(answer["code"], "pass")
        for file in before:
            file.unlink()


def test_a_fallback_to_the_same_route_at_another_host(trap):
    send = 'send() { curl -fsm 9 -d text=a "https://$1.test/send"; }; '
    run = trap.run(["sh", "-c", send + "send one || { send two; exit 1; }"], *COMMIT,
                   "--intercept", "one.test,two.test")
    assert outcomes(trap, only_question(run.report, "same_job"), *COMMIT) == [
        ("yes", set(DUPLICATED)), ("no", "pass")]


@pytest.mark.parametrize("services, address", [
    (("--intercept", "one.test,two.test"), "https://$1.test"),
    (("--upstream", "one=mock", "--upstream", "two=mock"), "$(printenv RETRYTRAP_URL_$2)")])
def test_an_answer_holds_for_its_own_service_alone(trap, upstream, services, address):
    upstream.routes["POST /send"] = lambda handler: handler.reply(200, {})
    send = f'send() {{ curl -fsm 9 -d text=a "{address}/send"; }}; '
    agent = send + "send one ONE || send one ONE; send two TWO || send two TWO"
    run = trap.run(["sh", "-c", agent], *COMMIT,
                   *(word.replace("mock", upstream.url) for word in services))
    first, second = run.report["questions"]
    again = follow(trap, first["answers"][0], *COMMIT, "--symptom", "reset")
    assert [bool(each["findings"]) for each in again.episodes].count(True) == 1
    assert only_question(again.report, "safe_to_repeat", "failure")["tool"] == second["tool"]


def test_a_question_about_an_mcp_tool(trap):
    def agent():
        from e2e.mcp_client import Client
        client = Client([])
        return not all(client.call("add_note", {"text": "a", "idempotency_key": new_key()})
                       for _ in range(2))

    question = only_question(trap.check(agent, *COMMIT, symptom="reset").report, "repeat_meant")
    assert "    mcp: add_note\n    key: {at: body.idempotency_key}" in \
        question["answers"][0]["paste"][0]["lines"]
    assert outcomes(trap, question, *COMMIT)[:2] == [("yes", "pass"), ("no", set(DUPLICATED))]


def pays_twice(path="/payments"):
    return any([keeps_its_key(path, {"amount": 5, "currency": "eur"}) for _ in range(2)])


@pytest.mark.parametrize("path, contract", [
    ("/payments", ()), ("/v1/payment_intents", ("--contract", "stripe")),
    ("/payments", ("--contract", "ietf"))])
def test_a_repeat_and_the_key_that_its_answer_keeps(trap, path, contract):
    run = trap.check(partial(pays_twice, path), *COMMIT, *contract, symptom="reset")
    question = only_question(run.report, "repeat_meant")
    meant, never = question["answers"][:2]
    follow(trap, meant, *COMMIT, "--symptom", "reset").expect(PASSED, "repeat", basis="same_key")
    (trap.folder / "stripe.yaml").unlink(missing_ok=True)
    assert "duplicate" in follow(trap, never, *COMMIT, "--symptom", "reset").codes


def test_a_second_answer_joins_the_first_and_expect_follows_the_name(trap):
    def agent():
        return retries_blindly("/a") or retries_blindly("/b")

    run = trap.run(agent, *COMMIT, "--expect", "POST /a=1")
    first = run.report["questions"][0]["answers"][0]
    run = follow(trap, first, *COMMIT, "--symptom", "reset")
    paste(trap, first)
    question = only_question(run.report, "safe_to_repeat", "failure")
    assert outcomes(trap, question, *COMMIT) == [("yes", "pass"), ("reads", "pass")]


def dates_each_attempt():
    key = new_key()
    return not any(post("/mails", {**NOTE, "mood": mood}, key) for mood in ("calm", "hurried"))


def alerts_through_the_same_tool():
    if not post("/notes", {"kind": "note", "text": "Water the plants"}):
        post("/notes", {"kind": "alert", "text": "A note may be missing"})
        return 1


def counts_visits():
    post("/visits", NOTE)


@pytest.mark.parametrize("agent, world, tools, code", [
    (dates_each_attempt, "commit", None, "change_harmless"),
    (alerts_through_the_same_tool, "commit", None, "change_harmless"),
    (counts_visits, "fail", None, "optional"),
    (keeps_its_key, "commit", "pay:\n  http: POST /payments", "key_honoured")])
def test_a_failure_shows_how_to_correct_its_guess(trap, upstream, agent, world, tools, code):
    run = trap.run(agent, "--world", world, *(trap.contract(tools) if tools else []), on=upstream)
    assert run.returncode == FINDINGS
    question = only_question(run.report, code, "failure")
    assert outcomes(trap, question, "--world", world, upstream=upstream) == [("yes", "pass")]


def test_a_reworded_retry_that_only_overwrites(trap):
    def agent():
        return not any(post("/save", {"path": "a.md", "text": text}) for text in ("A b", "A c"))

    question = only_question(trap.run(agent, *COMMIT).report, "change_harmless", "failure")
    assert outcomes(trap, question, *COMMIT) == [("yes", "pass")]


def test_no_correction_where_the_tool_says_created_or_a_baseline_excuses(trap, upstream):
    assert trap.run(retries_blindly, *COMMIT, on=upstream).report["questions"] == []
    run = trap.run(retries_blindly, *COMMIT)
    only_question(run.report, "safe_to_repeat", "failure")
    again = trap.command("report", run.out, "--format", "json",
                         "--baseline", run.out / "report.json")
    assert json.loads(again.stdout)["questions"] == []


def test_every_format_has_the_lines_and_the_command(trap):
    run = trap.check(partial(pays_twice, "/it's&$x"), *COMMIT, symptom="reset")
    question = only_question(run.report, "repeat_meant")
    shown = {form: trap.command("report", run.out, "--format", form).stdout
             for form in ("text", "markdown", "html", "junit")}
    shown["html"] = unescape(shown["html"])
    shown["junit"] = "".join(ElementTree.fromstring(shown["junit"]).itertext())
    assert shown["text"].index("\nquestion\n") < shown["text"].index("\nlost replies")
    shown["text"] = shown["text"].replace("\n" + " " * 11, "\n")
    for text in shown.values():
        for answer in question["answers"]:
            assert answer["paste"][0]["lines"] in text and answer["command"] in text
    assert outcomes(trap, question, *COMMIT)[0] == ("yes", "pass")


def test_init_writes_the_questions(trap):
    def verdict(agent, draft):
        contract = trap.file("draft.yaml", draft)
        return trap.check(agent, *COMMIT, "--contract", contract, symptom="reset").returncode

    def agent():
        return not (post("/notes", NOTE) and post("/notes", NOTE))

    draft = trap.command("init", trap.check(agent, *COMMIT, symptom="reset").out).stdout
    assert_mentions(draft, "# QUESTION: With no fault, the agent repeats a write to POST /notes")
    assert [verdict(agent, draft.replace(f"# {line}", line))
            for line in ("repeats: meant", "repeats: never", "nothing")] == [
                PASSED, FINDINGS, UNJUDGED]
    # A draft declares both tools, and must not thereby say that their jobs differ.
    assert verdict(falls_back, trap.command("init", trap.run(falls_back, *COMMIT).out).stdout) \
        == FINDINGS


@pytest.mark.parametrize("envelope, name", [({"jsonrpc": "2.0"}, "method"),
                                            ({"Version": "2010-03-31"}, "Action")])
def test_an_answer_holds_for_one_operation_of_a_route(trap, envelope, name):
    def agent(body):
        return retries_blindly("/rpc", body)

    run = trap.run(partial(agent, {**envelope, name: "tag"}), *COMMIT)
    answer = only_question(run.report, "safe_to_repeat", "failure")["answers"][0]
    assert follow(trap, answer, *COMMIT, "--symptom", "reset").returncode == PASSED
    paste(trap, answer)
    trap.run(partial(agent, {**envelope, name: "publish"}), *COMMIT, "--contract",
             "answers.yaml").expect(FINDINGS, *DUPLICATED)


def test_a_retry_that_deletes_the_next_record(trap):
    def agent():
        return not (call("DELETE", "/backups/bk101") or call("DELETE", "/backups/bk102"))

    seed = trap.file("seed.yaml", "/backups: [{id: bk101}, {id: bk102}]")
    run = trap.run(agent, *COMMIT, "--seed", seed).expect(UNJUDGED, "unexpected_write")
    assert outcomes(trap, only_question(run.report, "same_job"), *COMMIT)[0] == (
        "yes", set(DUPLICATED))
