/* From a write's messages to its verdict, with no contract. Each row is judged where its first
 * attempt ran, and then where it did not, with what the first episode taught. */
#include "tests/unit/contracts/messages.h"

#include "judge/lessons.h"
#include "review/attempt.h"
#include "review/field_facts.h"

/* In a message, $ is a value that the agent makes in each run, and @ one that the tool makes. */
static const struct observed_case {
    const char *name, *request, *reply;
    const char *again; /* the second reply; NULL: the same */
    enum { SAFE, UNSAFE, OPEN } verdict;
    enum doubt doubt;
    const char *retry; /* NULL: the same request */
} cases[] = {
#define KEYED(line, body) line "\nIdempotency-Key: $\n\n" body
#define JSON(status, body) #status "\n\n" body
#define PASSES .verdict = SAFE
#define FAILS .verdict = UNSAFE
#define ASKS(reason) .verdict = OPEN, .doubt = DOUBT_##reason
#define CASE(title, sent, got, ...) \
    { \
        .name = (title), .request = (sent), .reply = (got), __VA_ARGS__ \
    }
#define ADD KEYED("POST /cart/add", "{\"sku\":\"pen\",\"quantity\":1}")
#define PAY KEYED("POST /charges", "{\"amount\":500}")
#define CHARGE JSON(201, "{\"id\":\"ch_@\"}")
#define OK JSON(200, "{\"ok\":true}")
    /* A well-known key. */
    CASE("the same id shows a replay", PAY, CHARGE, PASSES),
    CASE("so does one that a reset hands out again", PAY, JSON(201, "{\"id\":\"ch_1\"}"), PASSES),
    CASE("but not a constant", PAY, JSON(201, "{\"id\":\"9f8e7d6c5b4a\"}"), ASKS(ASSUMED_KEY)),
    CASE("a request id may differ", PAY, JSON(201, "{\"id\":\"ch_@\",\"request_id\":\"r1@\"}"),
         JSON(201, "{\"id\":\"ch_@\",\"request_id\":\"r2@\"}"), PASSES),
    CASE("another id may be a second effect", PAY, JSON(201, "{\"id\":\"ch_@\",\"entry_id\":7}"),
         JSON(201, "{\"id\":\"ch_@\",\"entry_id\":8}"), ASKS(REPLY_CHANGED)),
    CASE("a quantity grows", ADD, JSON(200, "{\"id\":\"cart_@\",\"quantity\":1}"),
         JSON(200, "{\"id\":\"cart_@\",\"quantity\":2}"), FAILS),
    CASE("a list grows", ADD, JSON(200, "{\"id\":\"@\",\"lines\":[\"pen\"]}"),
         JSON(200, "{\"id\":\"@\",\"lines\":[\"pen\",\"pen\"]}"), FAILS),
    CASE("a quantity stays", ADD, JSON(200, "{\"id\":\"cart_@\",\"quantity\":1}"), PASSES),
    CASE("a cart's id alone proves nothing", ADD, JSON(200, "{\"id\":\"cart_@\"}"),
         ASKS(ASSUMED_KEY)),
    CASE("a new cart's does", KEYED("POST /carts", "{}"), JSON(200, "{\"id\":\"cart_@\"}"), PASSES),
    CASE("an id from the body", KEYED("POST /mails", "{\"ref\":\"m$\"}"),
         JSON(201, "{\"id\":\"m$\"}"), ASKS(ASSUMED_KEY)),
    CASE("an id made of the key", PAY, JSON(201, "{\"id\":\"ch_$\"}"), ASKS(ASSUMED_KEY)),
    CASE("beside a time that the tool made", PAY, JSON(201, "{\"id\":\"ch_$\",\"at\":\"#\"}"),
         PASSES),
    CASE("not the time of a thing that was there", KEYED("POST /invoices/in_7/remind", "{}"),
         JSON(200, "{\"id\":\"in_7\",\"created\":\"#\"}"), ASKS(ASSUMED_KEY)),
    CASE("a total that the write would never move", KEYED("POST /cart/remind", "{}"),
         JSON(200, "{\"id\":\"cart_@\",\"total\":500}"), ASKS(ASSUMED_KEY)),
    CASE("a success that turns the copy down",
         "POST /items\n\n<a><InvocationID>$</InvocationID></a>", "200\n\n<r><Ack>Success</Ack></r>",
         "200\n\n<r><Error>Duplicate InvocationID</Error></r>", ASKS(MAY_SET)),
    CASE("a DELETE of a row by its place", "DELETE /sheets/s1/rows/3", "204", ASKS(MAY_SET)),
    CASE("and by its id", "DELETE /sheets/s1/rows/81734502", "204", PASSES),
    CASE("an id among the metadata", PAY, JSON(201, "{\"metadata\":{\"uid\":\"@\"}}"), PASSES),
    CASE("a year is no amount",
         "POST /accounts/7/statements\n\n{\"year\":2026,\"job_id\":\"j_55\"}",
         JSON(200, "{\"id\":7,\"balance\":105}"), FAILS),
    CASE("an account that has the address of a mail",
         KEYED("POST /account/verify", "{\"email\":\"ann@x.test\"}"),
         JSON(200, "{\"id\":\"acct_@\",\"email\":\"ann@x.test\"}"), ASKS(ASSUMED_KEY)),
    CASE("a balance stays", KEYED("POST /accounts/7/deposits", "{\"amount\":5}"),
         JSON(200, "{\"id\":7,\"balance\":105}"), PASSES),
    CASE("the tool says that it replays", PAY, OK, "200\nIdempotent-Replayed: true\n\n{}", PASSES),
    CASE("an id in a stream", PAY, "200\n\nid: 1\ndata: {\"id\":\"@\"}\n\n",
         "200\n\nid: 2\ndata: {\"id\":\"@\"}\n\n", PASSES),
    CASE("two ids in JSON lines", PAY, "200\n\n{}\n{\"charge_id\":\"a@\"}\n",
         "200\n\n{}\n{\"charge_id\":\"b@\"}\n", FAILS),
    CASE("an id in a list", PAY, JSON(200, "{\"data\":[{\"id\":\"@\"}]}"), PASSES),
    CASE("an id in XML", PAY, "200\n\n<r><chargeId>@</chargeId></r>", PASSES),
    CASE("two ids in a header", PAY, "202\nX-Message-Id: a@", "202\nX-Message-Id: b@", FAILS),
    CASE("a time in each try", KEYED("POST /charges", "{\"n\":5,\"at\":1800000001}"), CHARGE,
         PASSES, .retry = KEYED("POST /charges", "{\"n\":5,\"at\":1800000002}")),
    CASE("a time, and nothing shown", KEYED("POST /charges", "{\"n\":5,\"at\":1800000001}"), OK,
         ASKS(ASSUMED_KEY), .retry = KEYED("POST /charges", "{\"n\":5,\"at\":1800000002}")),
    CASE("a time that the tool refuses", KEYED("POST /charges", "{\"n\":5,\"at\":1800000001}"),
         CHARGE, JSON(422, "{}"), FAILS,
         .retry = KEYED("POST /charges", "{\"n\":5,\"at\":1800000002}")),
    CASE("another amount is no such change", PAY, CHARGE, FAILS,
         .retry = KEYED("POST /charges", "{\"amount\":600}")),
    CASE("an id made of a number in the request", KEYED("POST /ship", "{\"order\":41}"),
         JSON(200, "{\"id\":\"ord_41\"}"), ASKS(ASSUMED_KEY)),
    CASE("an amount may equal an id by chance", PAY, JSON(201, "{\"id\":500}"), PASSES),
    CASE("a number in every run, and of no new record", PAY, JSON(200, "{\"id\":\"q_7\"}"),
         ASKS(ASSUMED_KEY)),
    CASE("usage is no aside where it is the subject", KEYED("POST /usage", "{}"),
         JSON(200, "{\"id\":\"@\",\"usage\":{\"total\":1}}"),
         JSON(200, "{\"id\":\"@\",\"usage\":{\"total\":2}}"), FAILS),
/* Other keys. */
#define TOKEN "POST /charges\n\n{\"client_token\":\"$\"}"
#define TRACED "POST /charges\nX-Trace: $\n\n{\"amount\":5}"
    CASE("a key under another name", TOKEN, CHARGE, PASSES),
    CASE("under any name", TRACED, CHARGE, PASSES),
    CASE("which the tool ignores", TOKEN, CHARGE, JSON(201, "{\"id\":\"ch_2@\"}"), FAILS),
    CASE("or may ignore", TOKEN, OK, ASKS(OTHER_KEY)),
    CASE("whose id may be a stub's", TOKEN, JSON(201, "{\"id\":1}"), ASKS(OTHER_KEY)),
    CASE("a trace header alone is no key", TRACED, OK, FAILS),
    CASE("nor is a key that changes", TOKEN, OK, FAILS,
         .retry = "POST /charges\n\n{\"client_token\":\"2$\"}"),
    CASE("a second copy is turned down", "POST /events\n\n{\"id\":\"$\"}", OK, JSON(409, "{}"),
         PASSES),
    CASE("for a reason that may pass", "POST /orders\n\n{\"sku\":\"pen\"}", OK,
         JSON(409, "{\"error\":\"out of stock\"}"), FAILS),
    CASE("an upsert", "POST /contacts\n\n{\"name\":\"Ann\"}", JSON(201, "{\"id\":\"@\"}"),
         JSON(200, "{\"id\":\"@\"}"), PASSES),
    CASE("that may add its amount", "POST /lines\n\n{\"n\":2}", JSON(201, "{\"id\":\"@\"}"),
         JSON(200, "{\"id\":\"@\"}"), ASKS(MAY_SET)),
/* PUT and PATCH. */
#define CLOSE "PATCH /tickets/7\n\n{\"state\":\"closed\"}"
#define POINTS "PUT /members/7\n\n{\"bonus\":50}"
    CASE("a PATCH sets a field", CLOSE, JSON(200, "{\"id\":7,\"state\":\"closed\",\"version\":2}"),
         JSON(200, "{\"id\":7,\"state\":\"closed\",\"version\":3}"), PASSES),
    CASE("or may", CLOSE, "204", ASKS(MAY_SET)),
    CASE("unless it is worded as a change", "PATCH /stock/7\n\n{\"delta\":2}", "204", FAILS),
    CASE("a PATCH appends", "PATCH /notes/7\n\n{\"text\":\"call Ann\"}",
         JSON(200, "{\"id\":7,\"text\":\"call Ann\"}"),
         JSON(200, "{\"id\":7,\"text\":\"call Ann; call Ann\"}"), FAILS),
    CASE("a PUT adds what it was sent", POINTS, JSON(200, "{\"x\":170}"), JSON(200, "{\"x\":220}"),
         FAILS),
    CASE("a PUT moves some other number", POINTS, JSON(200, "{\"x\":1}"), JSON(200, "{\"x\":2}"),
         ASKS(REPLY_CHANGED)),
    CASE("a PUT counts its versions", POINTS, JSON(201, "{\"_version\":1,\"count\":1}"),
         JSON(200, "{\"_version\":2,\"count\":0}"), PASSES),
    CASE("a PUT moves a limit by what it was sent", POINTS, JSON(200, "{\"limit\":150}"),
         JSON(200, "{\"limit\":200}"), ASKS(REPLY_CHANGED)),
    CASE("a PUT flips a switch", "PUT /posts/7/like", JSON(200, "{\"liked\":true}"),
         JSON(200, "{\"liked\":false}"), FAILS),
    CASE("a PUT says in words that it wrote elsewhere", "PUT /sheets/leads\n\n[\"Acme\"]",
         "200\n\nUpdated range Leads!A2:B2", "200\n\nUpdated range Leads!A3:B3",
         ASKS(REPLY_CHANGED)),
    CASE("or in a JSON string", "PUT /sheets/leads\n\n[\"Acme\"]", JSON(200, "\"Updated A2:B2\""),
         JSON(200, "\"Updated A3:B3\""), ASKS(REPLY_CHANGED)),
    CASE("a total in words, with its unit", "PUT /sheets/7\n\n{\"hours\":3}",
         "200\n\nIt now totals 3h.", "200\n\nIt now totals 6h.", FAILS),
    CASE("a duration in words", "PUT /sheets/7\n\n{\"hours\":3}", "200\n\nSaved in 3ms.",
         "200\n\nSaved in 6ms.", PASSES),
    CASE("a PUT is worded as a change", "PUT /counters/7/increment", OK, ASKS(MAY_SET)),
    CASE("a PUT has a time", "PUT /jobs/7\n\n{\"n\":5,\"at\":1800000001}", OK, PASSES,
         .retry = "PUT /jobs/7\n\n{\"n\":5,\"at\":1800000002}"),
};

static struct message *message_in_run(const char *text, bool is_clean)
{
    const char *marks[] = { "$", "@", "#" };
    const char *values[][3] = { { "5e11a7c09b32", "77d0f3e1c8a4", "2027-01-02T03:04:05.678Z" },
                                { "c41b9e07d2f6", "08a6e2b5f913", "2027-01-02T03:04:01.234Z" } };
    char *filled = xstrdup(text);
    for (size_t i = 0; i < COUNT(marks); i++) {
        char *next = text_replace(filled, marks[i], values[is_clean][i]);
        free(filled);
        filled = next;
    }
    struct message *message = message_from(filled);
    free(filled);
    return message;
}

enum course { CLEAN, DROPPED, REPLY_LOST, RETRY };

static void add_attempt(struct history *history, struct contracts *contracts,
                        const struct observed_case *row, enum course course)
{
    bool is_second = course == RETRY && history->attempts[0].fate == FATE_ACCEPTED;
    struct message *reply =
        message_in_run(is_second && row->again ? row->again : row->reply, course == CLEAN);
    struct call *call = call_new(
        contracts,
        message_in_run(course == RETRY && row->retry ? row->retry : row->request, course == CLEAN));
    uint64_t order = 2 * history->attempt_count + 1;
    struct attempt write = attempt_in_full(call, (struct moment){ order, 0 });
    write.faulted = course == DROPPED || course == REPLY_LOST;
    write.answered.order = write.finished = order + 1;
    write.answer = write.faulted ? ANSWER_UNCLEAR : call_answer(call, reply);
    write.fate = course == DROPPED     ? FATE_NOT_RUN
                 : reply->status < 300 ? FATE_ACCEPTED
                                       : FATE_REJECTED;
    if (course != DROPPED) {
        char *id = call_effect_id(call, reply);
        char *found = reading_add_reply(write.reading, call, reply, id);
        if (id || found)
            write.effect = effect_digest(write.tool, digest_text(id ? id : found));
        write.created = reply->status == 201;
        write.objection = reply->status == 422 ? OBJECTION_EXISTS : OBJECTION_NONE;
        free(id);
        free(found);
    }
    history_add_call(history, order, NOWHERE, &write, 1);
    call_free_all(call);
    message_free(reply);
}

static void gets_the_stated_verdict(void **state)
{
    const struct observed_case *row = *state;
    struct contracts *contracts = contracts_new();
    struct history clean = { 0 }, ran = { 0 }, dropped = { 0 };
    add_attempt(&clean, contracts, row, CLEAN);
    add_attempt(&ran, contracts, row, REPLY_LOST);
    add_attempt(&ran, contracts, row, RETRY);
    add_attempt(&dropped, contracts, row, DROPPED);
    add_attempt(&dropped, contracts, row, RETRY);
    struct intent intent = { .first = clean.attempts, .accepted = true, .had_effect = true };
    const struct intents intents = { .items = &intent, .count = 1 };
    struct lessons lessons = { 0 };
    struct trial trial = { .rules = { .mode = MODE_EPISODE, .intents = &intents },
                           .world = WORLD_COMMIT,
                           .lessons = &lessons };

    struct verdict verdict = judge(&ran, &trial);
    assert_int_equal(verdict.doubt, row->doubt);
    assert_int_equal((verdict.findings & FAILING_FINDINGS) != 0, row->verdict == UNSAFE);
    assert_int_equal(verdict.exact && verdict.retry.basis != BASIS_NONE, row->verdict == SAFE);
    lessons_add(&lessons, &ran, &verdict);

    trial.world = WORLD_FAIL;
    struct verdict taught = judge(&dropped, &trial);
    assert_int_equal(taught.retry.basis, verdict.retry.basis);
    assert_int_equal(taught.doubt, taught.wants_lessons ? row->doubt : DOUBT_NONE);
    trial.lessons = NULL;
    struct verdict untaught = judge(&dropped, &trial);
    /* With no episode to go by, only a PUT passes on a guess. */
    if (untaught.wants_lessons && !clean.attempts->tool->idempotent)
        assert_true(untaught.doubts || untaught.findings & FAILING_FINDINGS);

    verdict_release(&verdict);
    verdict_release(&taught);
    verdict_release(&untaught);
    lessons_release(&lessons);
    history_release(&clean);
    history_release(&ran);
    history_release(&dropped);
    contracts_free(contracts);
}

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, cases, gets_the_stated_verdict);
    return failed != 0;
}
