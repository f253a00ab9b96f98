/* Retries to a real tool that no contract describes. docs/judge.md, "What replies show". */
#include "tests/unit/judge/script.h"

#include "judge/lessons.h"

struct observed_case {
    const char *name, *script;
    /* The last retry's basis or "unsupported", its operation's effects, and the findings
     * `duplicate` and `key_not_honoured`. */
    const char *verdict;
    enum doubt doubt;
    enum safeguard safeguard; /* that the report gives as the reason */
    const char *field;        /* that it names */
    bool payload_changed;
    const char *clean;  /* NULL: there was no clean run */
    const char *taught; /* an earlier episode of the sweep, or NULL */
};

#define CASE(row_name, row_script, row_verdict, ...) \
    { \
        .name = (row_name), .script = (row_script), .verdict = (row_verdict), __VA_ARGS__ \
    }
#define BY(kind) .safeguard = SAFEGUARD_##kind
#define ASKS(kind, reason) BY(kind), .doubt = DOUBT_##reason
#define DESPITE_CHANGE .payload_changed = true

#define POST "on=undeclared "
#define KEYED POST "key=1 "
#define TOKEN POST "sent=client_token:#t "
#define PATCH POST "patch "
#define ADD "sent=quantity:1 "
#define PUT "on=any_put "
#define SENT(request, first, second) "a lost " request " got=" first "; a " request " got=" second
#define TWICE(request, reply) SENT(request, reply, reply)
/* The retry has another value in one field. */
#define VARIED(field, request, first, second) \
    "a id=1 lost " request " sent=" field "1 got=" first "; b id=1 " request " sent=" field \
    "2 got=" second
#define NEW_TIME "sent_at:@"
#define NEW_RANDOM "ref:#"
#define NEW_AMOUNT "n:50"
/* With this clean run, the id #a is new in the episode. */
#define FRESH_ID(request) .clean = "a " request " got=id:#b"

#define UNSAFE "unsupported 2 duplicate"

static const struct observed_case known_keys[] = {
    CASE("the same id", TWICE(KEYED, "id:ch_1"), "same_key 1 observed", BY(KEY)),
    CASE("a replay mark", SENT(KEYED, "-", "replayed:true"), "same_key 1", BY(KEY)),
    CASE("a 201 and then a 200", SENT(KEYED, "- created", "-"), "same_key 1", BY(KEY)),
    CASE("which may have added an amount", SENT(KEYED "sent=n:5", "- created", "-"), "same_key 1",
         ASKS(KEY, ASSUMED_KEY)),
    CASE("unless the record shows it", SENT(KEYED "sent=n:5 echoes", "n:5 created", "n:5"),
         "same_key 1", BY(KEY)),
    CASE("a bare OK", TWICE(KEYED, "-"), "same_key 1", ASKS(KEY, ASSUMED_KEY)),
    CASE("a cart with the same quantity", TWICE(KEYED ADD "fx=c existing", "quantity:1"),
         "same_key 1", BY(KEY)),
    CASE("a reminder, which leaves the cart as it is", TWICE(KEYED "fx=c existing", "quantity:1"),
         "same_key 1", ASKS(KEY, ASSUMED_KEY)),
    CASE("a quantity of no known thing", TWICE(KEYED ADD "existing", "quantity:1"), "same_key 1",
         ASKS(KEY, ASSUMED_KEY)),
    CASE("a quantity that may be a new order's", TWICE(KEYED ADD "fx=c", "quantity:1"),
         "same_key 1", ASKS(KEY, ASSUMED_KEY)),
    CASE("an account that has the values sent", TWICE(KEYED "fx=t existing echoes", "-"),
         "same_key 1", ASKS(KEY, ASSUMED_KEY)),
    CASE("the same from a PATCH", TWICE(KEYED "patch existing echoes", "-"), "same_key 1",
         BY(SETS)),
    CASE("two ids", SENT(KEYED, "id:1", "id:2"), "same_key 2 observed duplicate key_not_honoured",
         BY(NONE)),
    CASE("one id, and a quantity that grew", SENT(KEYED, "id:1,quantity:1", "id:1,quantity:2"),
         "same_key 2 observed duplicate key_not_honoured", .field = "quantity"),
    CASE("one id, and another that differs", SENT(KEYED, "id:1,entry_id:7", "id:1,entry_id:8"),
         "same_key 1", ASKS(KEY, REPLY_CHANGED), .field = "entry_id"),
    CASE("one id, and a quantity that another write moved",
         "a lost " KEYED "got=id:1,quantity:1; o on=plain; a " KEYED "got=id:1,quantity:2",
         "same_key 1 observed", BY(KEY)),
    CASE("a new time, and the same id", VARIED(NEW_TIME, KEYED, "id:1", "id:1"),
         "same_key 1 observed", BY(KEY), DESPITE_CHANGE),
    CASE("a new random value, and a bare OK", VARIED(NEW_RANDOM, KEYED, "-", "-"), "same_key 1",
         ASKS(KEY, ASSUMED_KEY), DESPITE_CHANGE),
    CASE("another amount, though with the same id", VARIED(NEW_AMOUNT, KEYED, "id:1", "id:1"),
         "unsupported 1 observed", DESPITE_CHANGE),
};

static const struct observed_case other_keys[] = {
    CASE("a token, and an id that is new in this run", TWICE(TOKEN, "id:#a"), "same_key 1 observed",
         BY(OTHER_KEY), .field = "client_token", FRESH_ID(TOKEN)),
    CASE("a token, and \"created\" only once", SENT(TOKEN, "- created", "-"), "same_key 1",
         BY(OTHER_KEY), .field = "client_token"),
    CASE("a token, and an id that may be a stub's", TWICE(TOKEN, "id:1"), "same_key 1",
         ASKS(OTHER_KEY, OTHER_KEY), .field = "client_token"),
    CASE("a token that the tool ignores", SENT(TOKEN, "id:1", "id:2"),
         "unsupported 2 observed duplicate", BY(NONE)),
    CASE("a token beside a well-known key that is dropped", SENT(TOKEN, "- key=1", "-"), UNSAFE,
         BY(NONE)),
    CASE("or added", SENT(TOKEN, "-", "- key=1"), UNSAFE, BY(NONE)),
    CASE("a token, and a quantity that another write moved",
         "a lost " TOKEN "got=quantity:1; o on=plain; a " TOKEN "got=quantity:2,replayed:true",
         "same_key 1", ASKS(OTHER_KEY, OTHER_KEY), .field = "client_token"),
    CASE("an order's id, and a replay", SENT(POST "sent=order_id:7", "-", "replayed:true"),
         "same_key 1", BY(OTHER_KEY), .field = "order_id"),
    CASE("an order's id, and a bare OK", TWICE(POST "sent=order_id:7", "-"), UNSAFE, BY(NONE)),
};

static const struct observed_case no_keys[] = {
    CASE("a bare OK", TWICE(POST, "-"), UNSAFE, BY(NONE)),
    CASE("a quantity that grew", SENT(POST, "quantity:1", "quantity:2"),
         "unsupported 2 observed duplicate", .field = "quantity"),
    CASE("some other number that moved", SENT(POST, "seen:1", "seen:2"), UNSAFE, BY(NONE)),
    CASE("an upsert that shows the record", TWICE(POST "echoes", "id:#a"), "idempotent 1 observed",
         BY(SETS), FRESH_ID(POST)),
    CASE("an upsert that says \"created\" once", SENT(POST, "id:#a created", "id:#a"),
         "idempotent 1 observed", BY(SETS), FRESH_ID(POST)),
    CASE("a withdrawal that leaves the balance for later",
         TWICE(POST "sent=amount:5 echoes", "balance:100"), "idempotent 1", ASKS(SETS, MAY_SET)),
    CASE("a success that says \"duplicate\"", SENT(POST, "-", "- done_before"), "idempotent 1",
         ASKS(SETS, MAY_SET)),
    CASE("as the first did too", TWICE(POST, "- done_before"), UNSAFE, BY(NONE)),
    CASE("but not in the clean run", TWICE(POST, "- done_before"), "idempotent 1",
         ASKS(SETS, MAY_SET), .clean = "a " POST "got=-"),
    CASE("the same id alone", TWICE(POST, "id:#a"), "idempotent 1", ASKS(SETS, MAY_SET),
         FRESH_ID(POST)),
    CASE("an id that may be a stub's", TWICE(POST "echoes", "id:1"), "unsupported 1 observed",
         BY(NONE)),
    CASE("the same, with \"created\" once", SENT(POST, "id:1 created", "id:1"), "idempotent 1",
         ASKS(SETS, MAY_SET)),
    CASE("\"created\" once, and no id", SENT(POST, "- created", "-"), UNSAFE, BY(NONE)),
    CASE("an upsert with a new time", VARIED(NEW_TIME, POST "echoes", "-", "replayed:true"),
         "idempotent 1", BY(SETS), DESPITE_CHANGE),
    CASE("an upsert with a new random value",
         VARIED(NEW_RANDOM, POST "echoes", "-", "replayed:true"), UNSAFE, DESPITE_CHANGE),
};

static const struct observed_case patches_and_puts[] = {
    CASE("a PATCH that shows the record", TWICE(PATCH "existing echoes", "-"), "idempotent 1",
         BY(SETS)),
    CASE("without the values sent", TWICE(PATCH "existing", "-"), "idempotent 1",
         ASKS(SETS, MAY_SET)),
    CASE("with them only the second time", SENT(PATCH "existing", "-", "- echoes"), "idempotent 1",
         ASKS(SETS, MAY_SET)),
    CASE("a PATCH that only repeats the request", TWICE(PATCH "echoes", "-"), "idempotent 1",
         ASKS(SETS, MAY_SET)),
    CASE("a POST that shows the record", TWICE(POST "existing echoes", "-"), UNSAFE, BY(NONE)),
    CASE("a PATCH worded like an increment", TWICE(PATCH "increment existing echoes", "-"), UNSAFE,
         BY(NONE)),
    CASE("a PATCH with a new random value", VARIED(NEW_RANDOM, PATCH "existing echoes", "-", "-"),
         UNSAFE, BY(SETS), DESPITE_CHANGE),
    CASE("a PUT", TWICE(PUT, "-"), "idempotent 1", BY(IDEMPOTENT)),
    CASE("a PUT that shows its record's id", TWICE(PUT "sent=id:7", "id:7"),
         "idempotent 1 observed", BY(IDEMPOTENT)),
    CASE("a PUT with a new time", VARIED(NEW_TIME, PUT, "-", "-"), "idempotent 1", BY(IDEMPOTENT),
         DESPITE_CHANGE),
    CASE("a PUT with a new random value",
         VARIED("amount:5," NEW_RANDOM, PUT, "quantity:3", "quantity:3"), UNSAFE, BY(IDEMPOTENT),
         DESPITE_CHANGE),
    CASE("a PUT that names another row", SENT(PUT, "range:row_2", "range:row_3"), "idempotent 1",
         ASKS(IDEMPOTENT, REPLY_CHANGED), .field = "range"),
    CASE("or only another version", SENT(PUT, "version:v_2", "version:v_3"), "idempotent 1",
         BY(IDEMPOTENT)),
    CASE("a key's replay from another machine", SENT(KEYED, "id:ch_1,host:w_2", "id:ch_1,host:w_3"),
         "same_key 1 observed", BY(KEY)),
    CASE("a PUT that adds", SENT(PUT, "quantity:1", "quantity:2"),
         "idempotent 2 observed duplicate", .field = "quantity"),
    CASE("a PUT worded like an increment", TWICE(PUT "increment", "-"), "idempotent 1",
         ASKS(IDEMPOTENT, MAY_SET)),
    CASE("whose quantity stays", TWICE(PUT ADD "increment", "quantity:1"), "idempotent 1",
         BY(IDEMPOTENT)),
    CASE("a PUT that sends an invoice, whose total stays", TWICE(PUT "increment", "quantity:1"),
         "idempotent 1", ASKS(IDEMPOTENT, MAY_SET)),
};

#define EXISTS "- failed done_before"
static const struct observed_case rejections[] = {
    CASE("\"already exists\"", SENT(POST, "-", EXISTS), "idempotent 1", BY(UNIQUE)),
    CASE("said to a late first try", SENT(POST, "- rejected done_before busy", "-"), "idempotent 1",
         BY(UNIQUE)),
    CASE("said to a first try that came first", SENT(POST, "- rejected done_before", "-"),
         "unsupported 1", BY(NONE)),
    CASE("a late first try that fails for another reason", SENT(POST, "- rejected busy", "-"),
         "unsupported 1", BY(NONE)),
    CASE("said to both", SENT(POST, "- rejected done_before busy", EXISTS), "unsupported 0",
         .doubt = DOUBT_NOT_COMMITTED),
    CASE("a 409 for a reason that may pass", SENT(POST, "-", "- failed exists"), "unsupported 1",
         BY(NONE)),
    CASE("a retry with a new time", VARIED(NEW_TIME, POST, "-", EXISTS), "idempotent 1", BY(UNIQUE),
         DESPITE_CHANGE),
    CASE("a retry with another amount", VARIED(NEW_AMOUNT, POST, "-", EXISTS), "unsupported 1",
         DESPITE_CHANGE),
    CASE("a key that is refused for its new time", VARIED(NEW_TIME, KEYED, "-", "- failed exists"),
         "unsupported 1", DESPITE_CHANGE),
    CASE("a keyed retry that fails for another reason", VARIED(NEW_TIME, KEYED, "-", "- failed"),
         "same_key 1", ASKS(KEY, ASSUMED_KEY), DESPITE_CHANGE),
    CASE("a key needs no such help", SENT(KEYED, "-", EXISTS), "same_key 1", BY(NONE)),
};

static const struct observed_case third_tries[] = {
    CASE("a third reply that equals the second",
         SENT(TOKEN, "- created", "- lost") "; a " TOKEN "got=-", "same_key 1", BY(OTHER_KEY),
         .field = "client_token"),
    CASE("a third that shows a second effect",
         SENT(KEYED, "id:1", "id:1 lost") "; a " KEYED "got=id:2",
         "same_key 2 observed duplicate key_not_honoured", BY(NONE)),
    CASE("a third that may",
         SENT(KEYED, "id:1,seen:1", "id:1,seen:1 lost") "; a " KEYED "got=id:1,seen:2",
         "same_key 1", ASKS(KEY, REPLY_CHANGED), .field = "seen"),
    CASE("a third try without the token", SENT(TOKEN, "- created", "- lost") "; a got=-", UNSAFE,
         BY(NONE)),
    CASE("a third try is held against the one that ran",
         "a lost " KEYED "got=id:1; a key=1 dropped sent=-; a key=1 got=id:1",
         "same_key 1 observed", BY(KEY)),
};

static const struct observed_case unobserved[] = {
    CASE("the mock shows nothing", "a lost " TOKEN "; a " TOKEN, UNSAFE, BY(NONE)),
    CASE("but at a captured host a token may be a key",
         "a lost captured " TOKEN "; a captured " TOKEN, "same_key 1", ASKS(OTHER_KEY, OTHER_KEY),
         .field = "client_token"),
    CASE("a first try with no fields to read", "a lost " POST "; a " TOKEN "got=-", UNSAFE,
         BY(NONE)),
    CASE("a retry with none", "a lost " TOKEN "got=-; a", UNSAFE, BY(NONE)),
    CASE("a declared key is trusted", TWICE("key=1", "-"), "same_key 1", BY(NONE)),
    CASE("unless the replies show a second effect", SENT("key=1", "quantity:1", "quantity:2"),
         "same_key 2 observed duplicate key_not_honoured", .field = "quantity"),
    CASE("a declared tool has no other safeguard", SENT("", "-", EXISTS), "unsupported 1",
         BY(NONE)),
    CASE("a first try whose tool sent writes of its own", SENT(TOKEN, "- wraps", "replayed:true"),
         UNSAFE, BY(NONE)),
    CASE("a retry whose tool did", SENT(TOKEN, "-", "replayed:true wraps"), UNSAFE, BY(NONE)),
};

#define NEVER_RAN(request) "a dropped " request "; a " request " got=-"
static const struct observed_case one_reply[] = {
    CASE("a token, with no episode to go by", NEVER_RAN(TOKEN), "same_key 1",
         ASKS(OTHER_KEY, OTHER_KEY), .field = "client_token"),
    CASE("with one that showed a replay", NEVER_RAN(TOKEN), "same_key 1", BY(OTHER_KEY),
         .field = "client_token", .taught = SENT(TOKEN, "-", "replayed:true")),
    CASE("with one that showed a second effect", NEVER_RAN(TOKEN), "unsupported 1", BY(NONE),
         .taught = SENT(TOKEN, "id:1", "id:2")),
    CASE("a replay with the token says nothing of a retry without it", NEVER_RAN(POST "sent=n:5"),
         "unsupported 1", BY(NONE), .taught = SENT(TOKEN, "-", "replayed:true")),
    CASE("a tool that turns down a second copy", NEVER_RAN(POST "sent=n:5"), "idempotent 1",
         BY(UNIQUE), .taught = SENT(POST, "-", EXISTS)),
    CASE("a well-known key needs no lesson", NEVER_RAN(KEYED "sent=n:5"), "same_key 1", BY(NONE)),
    CASE("no lesson excuses another amount",
         "a id=1 dropped " KEYED "sent=n:1; b id=1 key=1 sent=n:2 got=-", "unsupported 1",
         DESPITE_CHANGE),
    CASE("a retry after a refusal needs none", "a shed " TOKEN "; a " TOKEN "got=-",
         "not_executed 1", BY(NONE)),
    CASE("only the clean run has a reply", "a dropped " TOKEN "; a dropped " TOKEN, "same_key 0",
         ASKS(OTHER_KEY, OTHER_KEY), .field = "client_token", .clean = "a " TOKEN "got=-"),
    CASE("only the first try has one", "a lost " TOKEN "got=-; a dropped " TOKEN, "same_key 1",
         ASKS(OTHER_KEY, OTHER_KEY), .field = "client_token"),
    CASE("the mock answered the clean run too", "a dropped " TOKEN "; a " TOKEN, "unsupported 1",
         BY(NONE), .clean = "a " TOKEN),
};

static const struct observed_case counts[] = {
    CASE("the user's count settles a token", TWICE(TOKEN, "-") "; count 1", "same_key 1 observed",
         BY(OTHER_KEY), .field = "client_token"),
    CASE("not where the first try never ran", NEVER_RAN(TOKEN) "; count 1", "same_key 1 observed",
         ASKS(OTHER_KEY, OTHER_KEY), .field = "client_token"),
};

static char *summary_new(const struct verdict *verdict, const struct retry *retry)
{
    const struct outcome *outcome = &verdict->outcomes[verdict->operation];
    struct buffer out = { 0 };
    buffer_printf(&out, "%s %u%s%s%s",
                  retry->basis == BASIS_NONE ? "unsupported" : basis_names[retry->basis],
                  outcome->effects.count,
                  outcome->effects.observed && outcome->effects.count ? " observed" : "",
                  outcome->findings & BIT(FINDING_DUPLICATE) ? " duplicate" : "",
                  outcome->findings & BIT(FINDING_KEY_NOT_HONOURED) ? " key_not_honoured" : "");
    return buffer_take(&out);
}

static void is_judged_as_stated(void **state)
{
    const struct observed_case *row = *state;
    struct clean_run clean = script_clean_run(row->clean ? row->clean : "");
    struct history earlier = script_history(row->taught ? row->taught : "");
    struct history history = script_history(row->script);
    struct lessons lessons = { 0 };
    const struct trial trial = { .rules = { .mode = row->clean ? MODE_EPISODE : MODE_LONE_EPISODE,
                                            .intents = row->clean ? &clean.intents : NULL },
                                 .world = WORLD_LATE,
                                 .lessons = &lessons };
    struct verdict verdict = judge(&earlier, &trial);
    lessons_add(&lessons, &earlier, &verdict);
    verdict_release(&verdict);

    verdict = judge(&history, &trial);
    struct retry_walk walk = retry_walk_start(&history, &verdict.linking,
                                              &verdict.linking.operations[verdict.operation]);
    while (retry_walk_next(&walk))
        continue;
    char *summary = summary_new(&verdict, &walk.retry);
    const struct retry_observation *seen = &verdict.linking.placements[walk.retry.attempt].observed;
    assert_string_equal(summary, row->verdict);
    assert_int_equal(verdict.doubt, row->doubt);
    assert_int_equal(seen->safeguard, row->safeguard);
    assert_int_equal(seen->field, field_name(row->field));
    assert_int_equal(seen->payload_changed, row->payload_changed);
    free(summary);
    verdict_release(&verdict);
    lessons_release(&lessons);
    history_release(&history);
    history_release(&earlier);
    clean_run_release(&clean);
}

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, known_keys, is_judged_as_stated);
    RUN_ROWS(failed, other_keys, is_judged_as_stated);
    RUN_ROWS(failed, no_keys, is_judged_as_stated);
    RUN_ROWS(failed, patches_and_puts, is_judged_as_stated);
    RUN_ROWS(failed, rejections, is_judged_as_stated);
    RUN_ROWS(failed, third_tries, is_judged_as_stated);
    RUN_ROWS(failed, unobserved, is_judged_as_stated);
    RUN_ROWS(failed, one_reply, is_judged_as_stated);
    RUN_ROWS(failed, counts, is_judged_as_stated);
    return failed != 0;
}
