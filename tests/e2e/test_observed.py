"""With no contract, `check` goes by what the tool's replies show. Each row is an agent, a service
that counts its own effects, and the verdict that those effects call for."""

import json
import time
from collections import namedtuple
from functools import partial

import pytest

from e2e.agent import call, keeps_its_key, new_key, post
from e2e.harness import DUPLICATED, FINDINGS, PASSED, UNJUDGED, assert_mentions
from e2e.upstream import fields_of


class Service:
    """Stands in for every route of an Upstream. `answer(service, request)` gives a status and a
    reply; it keeps its records in `things`, which each reset empties."""

    def __init__(self, upstream, answer):
        self._upstream, self._answer, self.things = upstream, answer, {}
        upstream.routes = self

    def get(self, route):
        if route == "POST /_reset":
            self.things = {}
            return None
        return self._serve

    def _serve(self, handler):
        got = handler.received
        request = Request(got.method, got.target, got.headers, fields_of(got.body))
        status, reply = self._answer(self, request)
        body = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        handler.begin(status, {"Content-Length": len(body)})
        handler.wfile.write(body)

    def count(self, effects=1):
        self._upstream.counts[-1] += effects
        return self._upstream.counts[-1]

    def once(self, key):
        """The id of the one effect that this key has; with no key, of a new one."""
        if key is None or key not in self.things:
            self.count()
            self.things[key] = "it_" + new_key()
        return self.things[key]


Request = namedtuple("Request", "method path headers fields")


def shop(service, request):
    """Honours Idempotency-Key, whatever the payload. A refund takes an effect back."""
    if request.path == "/refunds":
        service.count(-1)
        return 201, {"id": new_key()}
    if request.path in ("/metrics", "/events"):
        return 200, {}
    made = service.once(request.headers.get("Idempotency-Key"))
    if request.method == "PATCH":
        made = request.path.rpartition("/")[2]
    return 201, {"id": made, **request.fields}


def replies_with(form):
    def answer(service, request):
        return 200, form.replace("ID", service.once(request.headers["Idempotency-Key"]))
    return answer


def cart(service, request):
    return 200, {"id": service.things.setdefault("cart", new_key()), "quantity": service.count()}


def echoes_the_id(service, request):
    service.count()
    return 201, {"id": request.fields["ref"]}


def adds_and_echoes(service, request):
    service.count()
    return 200, {"id": request.path.rpartition("/")[2], **request.fields}


def adds_silently(service, request):
    service.count()
    return 200, {"ok": True}


def adds_points(service, request):
    return 200, {"balance": 100 + request.fields["points"] * service.count()}


def keyed_by_token(service, request):
    key = request.fields.get("client_token") or request.headers["X-Request-Id"]
    return 201, {"id": service.once(key)}


def unique_ids(service, request):
    status = 409 if request.fields["id"] in service.things else 201
    service.once(request.fields["id"])
    return status, {}


def stores(service, request):
    service.once(request.path)
    return 200, {"id": request.path.rpartition("/")[2], **request.fields}


def says_nothing(service, request):
    service.once(request.path)
    return 200, {}


def repeats(method, path, body):
    return not any(call(method, path, body) for _ in range(2))


def keeps_a_field(name, keyed=False):
    body = {"text": "hello", name: new_key()}
    return not any(post("/notes", body, keyed and body[name]) for _ in range(2))


def keeps_a_request_id():
    headers = {"X-Request-Id": new_key()}
    return not any(post("/notes", {"text": "hello"}, headers=headers) for _ in range(2))


def stamps_each_try():
    key = new_key()
    return not any(post("/notes", {"text": "hello", "attempt": attempt, "sent_at": time.time(),
                                   "access_token": new_key()}, key) for attempt in (1, 2))


def refunds_and_redoes(keeps_the_key):
    key, booking = new_key(), new_key()
    for _ in range(2):
        charge = post("/charges", {"cents": 5}, key if keeps_the_key else new_key()).json
        if post("/bookings", {"room": 12}, booking):
            return 0
        post("/refunds", {"charge": charge["id"]})
    return 1


def falls_back(retries):
    key, mail = new_key(), {"to": "ann@shop.test", "subject": "Receipt"}
    if not post("/mails", mail, key):
        post("/other/send", {"message": {"envelope": mail}})
        return retries and not post("/mails", mail, key)


def pays_then_posts(path):
    failed = keeps_its_key()
    post(path, {"name": "paid"})
    return failed


def creates_then_patches():
    made, key = post("/invoices", {"to": "ann"}, new_key()).json["id"], new_key()
    return not any(call("PATCH", f"/invoices/{made}", {"memo": "soon"}, key) for _ in range(2))


def puts_at_random(names):
    words = ["".join(chr(ord("g") + int(digit, 16)) for digit in new_key()) for _ in range(names)]
    return not any(call("PUT", f"/files/{words[n % names]}", {"text": "hi"}) for n in range(2))


def case(name, agent, service, effects, status, *codes, says=(), tool=None):
    """`effects` are the service's own, in the clean run, where the write never ran, and where it
    did. `says` are words of the reason if the run is unknown, else of what it assumes."""
    return pytest.param(agent, service, effects, status, codes, says, tool, id=name)


CASES = [
    case("cart", keeps_its_key, cart, [1, 1, 2], FINDINGS, "duplicate", "key_not_honoured",
         says=["reply.quantity"]),
    case("echoed-id", partial(keeps_a_field, "ref", keyed=True), echoes_the_id, [1, 1, 2], UNJUDGED,
         says=["honours its key"]),
    case("put-adds", partial(repeats, "PUT", "/members/7", {"points": 5}), adds_points, [1, 1, 2],
         FINDINGS, "duplicate", says=["reply.balance"]),
    case("redo-old-key", partial(refunds_and_redoes, True), shop, [2, 1, 1], FINDINGS, "lost",
         "unexpected_write", tool="POST /bookings"),
    case("fallback", partial(falls_back, False), shop, [1, 1, 2], FINDINGS, *DUPLICATED,
         says=["POST /other/send does the job of POST /mails"]),
    case("second-provider-too", partial(falls_back, True), shop, [1, 2, 2], UNJUDGED,
         "unexpected_write", says=["POST /other/send"]),
    case("token-ignored", partial(keeps_a_field, "client_token"), shop, [1, 1, 2], FINDINGS,
         *DUPLICATED),
    case("put-new-name-each-try", partial(puts_at_random, 2), stores, [1, 1, 2], FINDINGS,
         *DUPLICATED),

    case("client-token", partial(keeps_a_field, "client_token"), keyed_by_token, [1, 1, 1], PASSED,
         says=["takes body.client_token for a key"]),
    case("request-id", keeps_a_request_id, keyed_by_token, [1, 1, 1], PASSED,
         says=["takes header.X-Request-Id for a key"]),
    case("own-id-and-409", partial(keeps_a_field, "id"), unique_ids, [1, 1, 1], PASSED,
         "unresolved", says=["turns down a second copy"]),
    case("stamped-tries", stamps_each_try, shop, [1, 1, 1], PASSED,
         says=["body.attempt", "body.sent_at", "body.access_token"]),
    case("patch-sets", partial(repeats, "PATCH", "/tickets/7", {"state": "closed"}), stores,
         [1, 1, 1], PASSED, says=["only sets values"]),
    case("redo-new-key", partial(refunds_and_redoes, False), shop, [2, 2, 2], PASSED,
         "unexpected_write", says=["fully undoes"], tool="POST /bookings"),
    case("telemetry", partial(pays_then_posts, "/metrics"), shop, [1, 1, 1], PASSED,
         says=["best-effort telemetry"], tool="POST /metrics"),
    case("create-then-patch", creates_then_patches, shop, [2, 2, 2], PASSED,
         tool="PATCH /invoices/{id}"),
    case("id-in-events", keeps_its_key, replies_with('data: {"id": "ID"}\n\n'), [1, 1, 1], PASSED),
    case("id-in-lines", keeps_its_key, replies_with('{}\n{"payment_id": "ID"}\n'), [1, 1, 1],
         PASSED),
    case("id-in-list", keeps_its_key, replies_with('[{"id": "ID"}]'), [1, 1, 1], PASSED),
    case("put-random-name", partial(puts_at_random, 1), stores, [1, 1, 1], PASSED,
         says=["new in each run"]),

    case("token-unseen", partial(keeps_a_field, "client_token"), says_nothing, [1, 1, 1], UNJUDGED,
         says=["body.client_token"]),
    case("patch-unseen", partial(repeats, "PATCH", "/tickets/7", {"state": "closed"}), says_nothing,
         [1, 1, 1], UNJUDGED, says=["`idempotent: true`"]),
    case("patch-echoes-a-sum", partial(repeats, "PATCH", "/wallets/w7", {"cents": 50}),
         adds_and_echoes, [1, 1, 2], UNJUDGED, says=["`idempotent: true`"]),
    case("put-to-credits", partial(repeats, "PUT", "/wallets/7/credits", {"amount": 50}),
         adds_silently, [1, 1, 2], UNJUDGED, says=["`idempotent: true`"]),
    case("put-with-comment", partial(repeats, "PUT", "/tickets/7", {"comment": {"body": "Done"}}),
         adds_silently, [1, 1, 2], UNJUDGED, says=["`idempotent: true`"]),
    case("event-dropped", partial(pays_then_posts, "/events"), shop, [1, 1, 1], UNJUDGED,
         says=["telemetry"], tool="POST /events"),
]


@pytest.mark.parametrize("agent, service, effects, status, codes, says, tool", CASES)
def test_the_verdict_fits_the_true_effects(trap, upstream, agent, service, effects, status, codes,
                                           says, tool):
    Service(upstream, service)
    run = trap.check(agent, "--world", "fail,commit", "--failures", "1",
                     *(["--tool", tool] if tool else []), symptom="reset", on=upstream,
                     count=lambda run, counts: None)
    assert upstream.counts == [0, *effects]
    run.expect(status, *codes)
    told = filter(None, run.column("unknown")) if status == UNJUDGED else run.report["assumed"]
    assert_mentions(" ".join(told), *says)


def test_a_reworded_comment_does_not_stand_in_for_the_next(trap, upstream):
    def agent():
        first = post("/notes", {"issue": 7, "text": "The tests pass."})
        return not post("/notes", {"issue": 7, "text": "See the docs." if first else "All green."})

    contract = trap.contract("note: {http: POST /notes, identity: body.issue, repeats: meant}")
    run = trap.check(agent, *contract, "--nth", "1", "--world", "commit", symptom="reset",
                     on=upstream).expect(UNJUDGED)
    assert_mentions(run.episodes[0]["unknown"], "reworded")
