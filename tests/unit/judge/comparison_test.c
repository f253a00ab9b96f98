/* In each script, the last write is held against the first attempt of its operation. */
#include "tests/unit/judge/script.h"

#include "judge/comparison.h"

struct compared {
    struct requests_compared requests;
    struct replies_compared replies;
};

/* `usual` is the operation as the clean run had it, or NULL. */
static struct compared compare(const char *script, const char *usual)
{
    struct history history = script_history(script), clean = script_history(usual ? usual : "");
    struct linking linking = link_history(&history, &(struct link_rules){ .mode = MODE_CLEAN_RUN });
    struct origins origins = origins_find(&history, &linking);
    size_t last = history.attempt_count - 1;
    const struct attempt_pair pair = { &origins,
                                       linking.operations[linking.placements[last].operation].first,
                                       last, clean.attempts };
    assert_int_not_equal(pair.earlier, pair.later);
    struct compared compared = { compare_requests(&pair), compare_replies(&pair) };
    origins_release(&origins);
    linking_release(&linking);
    history_release(&history);
    history_release(&clean);
    return compared;
}

#define RESENT(first, second) "a id=1 lost sent=" first "; b id=1 sent=" second
static const struct change_case {
    const char *name, *script;
    enum change change;
} changes[] = {
    { "an exact copy", "a lost sent=n:5; a sent=n:5", CHANGE_NONE },
    { "a new time", RESENT("n:5,sent_at:@1", "n:5,sent_at:@2"), CHANGE_PER_CALL },
    { "a time that only the retry has", RESENT("n:5", "n:5,sent_at:@2"), CHANGE_PER_CALL },
    { "headers are no payload", RESENT("X-Trace:#a,sent_at:@1", "X-Trace:#b,sent_at:@2"),
      CHANGE_PER_CALL },
    { "a new random value", RESENT("ref:#a,sent_at:@1", "ref:#b,sent_at:@2"), CHANGE_RANDOM },
    { "another amount", RESENT("n:5,sent_at:@1", "n:6,sent_at:@2"), CHANGE_CONTENT },
    { "a field is added", RESENT("sent_at:@1", "n:5,sent_at:@2"), CHANGE_CONTENT },
    { "a field is left out", RESENT("n:5,sent_at:@1", "sent_at:@2"), CHANGE_CONTENT },
    { "a list in another order", RESENT("to[]:ann,to[]:bob", "to[]:bob,to[]:ann"), CHANGE_CONTENT },
    { "another address", RESENT("sent_at:@1", "sent_at:@2 at=2"), CHANGE_CONTENT },
    { "a first try too big to read", RESENT("sent_at:@1 huge", "sent_at:@2"), CHANGE_CONTENT },
    { "a retry too big to read", RESENT("sent_at:@1", "sent_at:@2 huge"), CHANGE_CONTENT },
};

static void the_payload_changes_as_stated(void **state)
{
    const struct change_case *row = *state;
    assert_int_equal(compare(row->script, NULL).requests.change, row->change);
}

#define KEPT(fields) "a lost sent=" fields "; a sent=" fields
static const struct candidate_case {
    const char *name, *script, *usual;
    enum candidate candidate;
    const char *key;
} candidates[] = {
    { "plain content", KEPT("n:5,sku:pen"), "a sent=n:6,sku:ink", CANDIDATE_NONE, NULL },
    { "a field named like a key", KEPT("n:5,client_token:t"), NULL, CANDIDATE_LIKELY,
      "client_token" },
    { "not if the retry renews it", RESENT("client_token:#a", "client_token:#b"), NULL,
      CANDIDATE_NONE, NULL },
    { "an id that the agent makes in each run", KEPT("event_id:#a"), "a sent=event_id:#b",
      CANDIDATE_LIKELY, "event_id" },
    { "an id that every run has", KEPT("order_id:#a"), "a sent=order_id:#a", CANDIDATE_WEAK,
      "order_id" },
    { "an id that the clean run lacks", KEPT("order_id:#a"), "a sent=n:5", CANDIDATE_WEAK,
      "order_id" },
    { "an id, with no clean run", KEPT("order_id:#a"), NULL, CANDIDATE_WEAK, "order_id" },
    { "an id that a tool handed out", "o got=id:#a; " KEPT("order_id:#a"), "a sent=order_id:#b",
      CANDIDATE_NONE, NULL },
    { "one that it only repeated", "o sent=ref:#a got=ref:#a; " KEPT("order_id:#a"),
      "a sent=order_id:#b", CANDIDATE_LIKELY, "order_id" },
    { "a number that another table has too", "o got=id:7; " KEPT("order_id:7"), NULL,
      CANDIDATE_WEAK, "order_id" },
    { "the id of a cart", KEPT("cart_id:#a"), "a sent=cart_id:#b", CANDIDATE_NONE, NULL },
    { "a checksum", KEPT("checksum:#a"), "a sent=checksum:#b", CANDIDATE_NONE, NULL },
    { "a header that is new in each run", KEPT("X-Span-id:#a"), "a sent=X-Span-id:#b",
      CANDIDATE_WEAK, "X-Span-id" },
    { "a header that never changes", KEPT("X-App-id:#a"), "a sent=X-App-id:#a", CANDIDATE_NONE,
      NULL },
    { "a key's name outranks an id", KEPT("event_id:#a,nonce:n"), "a sent=event_id:#b",
      CANDIDATE_LIKELY, "nonce" },
    { "a random key outranks a plain one", KEPT("client_token:t,nonce:#a"), NULL, CANDIDATE_LIKELY,
      "nonce" },
};

static void the_candidate_key_is_as_stated(void **state)
{
    const struct candidate_case *row = *state;
    struct requests_compared compared = compare(row->script, row->usual).requests;
    assert_int_equal(compared.candidate, row->candidate);
    assert_int_equal(compared.key, field_name(row->key));
    assert_int_equal(compared.kept != 0, row->key != NULL);
}

struct reply_case {
    const char *name, *script;
    const char *shown; /* the members of replies_compared that are true */
    const char *field, *usual;
};

#define SHOWS(row_name, row_script, row_shown, ...) \
    { \
        .name = (row_name), .script = (row_script), .shown = row_shown, __VA_ARGS__ \
    }
#define ASKED(request, first, second) "a lost " request " got=" first "; a " request " got=" second
#define GOT(first, second) ASKED("", first, second)
#define TWICE(reply) GOT(reply, reply)
#define NO_FIELD .field = NULL

static const struct reply_case shared_values[] = {
    SHOWS("an id that is new in this run", TWICE("id:#a"), "replayed same_id",
          .usual = "a got=id:#b"),
    SHOWS("an id that the next operation did not get", "o got=id:#b; " TWICE("id:#a"),
          "replayed same_id", NO_FIELD),
    SHOWS("an id with nothing to hold it against", TWICE("id:#a"), "same_id", NO_FIELD),
    SHOWS("another tool's ids say nothing of it",
          "o on=plain got=id:#b; " ASKED("on=keyed", "id:#a", "id:#a"), "same_id", NO_FIELD),
    SHOWS("an exact time that is new in this run", TWICE("time:@2.5"), "replayed",
          .usual = "a got=time:@1.5"),
    SHOWS("a time in whole seconds", TWICE("time:@2"), "", .usual = "a got=time:@1"),
    SHOWS("an id that the request supplied", ASKED("sent=ref:#a", "id:#a", "id:#a"), "",
          .usual = "a sent=ref:#b got=id:#b"),
    SHOWS("though the clean run got one of the tool's", ASKED("sent=ref:#a", "id:#a", "id:#a"), "",
          .usual = "a got=id:#b"),
    SHOWS("a number that the request supplied", ASKED("sent=order_id:41", "id:41", "id:41"), "",
          .usual = "a sent=order_id:40 got=id:40"),
    SHOWS("the same with no clean run", ASKED("sent=order_id:41", "id:41", "id:41"), "", NO_FIELD),
    SHOWS("a counter that passes that number by chance",
          ASKED("sent=order_id:41", "id:41", "id:41"), "replayed same_id",
          .usual = "a sent=order_id:41 got=id:40"),
    SHOWS("the id of a cart", TWICE("cart_id:#a"), "", .usual = "a got=cart_id:#b"),
    SHOWS("a checksum", TWICE("checksum:#a"), "", .usual = "a got=checksum:#b"),
    SHOWS("an id that an earlier step made",
          "o on=plain got=id:#a; " ASKED("on=keyed", "id:#a", "id:#a"), "", .usual = "a got=id:#b"),
    SHOWS("not if that step's tool only passed it on from this write",
          "o on=plain wraps got=id:#a; " ASKED("on=keyed", "id:#a", "id:#a"), "replayed same_id",
          .usual = "a got=id:#b"),
    SHOWS("a number that another operation got too", "o got=id:7; " TWICE("id:7"), "",
          .usual = "a got=id:6"),
    SHOWS("a key that came again replays its first owner's id",
          "o key=1 got=id:#a; " ASKED("key=1", "id:#a", "id:#a"), "replayed same_id",
          .usual = "a got=id:#b"),
    SHOWS("the time of a thing that was there", TWICE("time:@2.5 existing"), "",
          .usual = "a got=time:@1.5"),
    SHOWS("the charge that was made for that thing", TWICE("charge_id:#a existing"), "replayed",
          .usual = "a got=charge_id:#b"),
    SHOWS("the charges that it lists", TWICE("charge_id[]:#a existing"), "",
          .usual = "a got=charge_id[]:#b"),
    SHOWS("a stub's id, which every run gets", TWICE("id:#a"), "", .usual = "a got=id:#a"),
    SHOWS("unless every run has one key", ASKED("key=1", "id:#a", "id:#a"), "same_id",
          .usual = "a key=1 got=id:#a"),
    SHOWS("the first id after a reset", TWICE("id:ch_101"), "same_id", .usual = "a got=id:ch_101"),
    SHOWS("a later number in every run", TWICE("id:q_7"), "", .usual = "a got=id:q_7"),
    SHOWS("unless it comes with a 201", TWICE("id:q_7 created"), "same_id",
          .usual = "a got=id:q_7"),
    SHOWS("or with the record", TWICE("id:q_7 echoes"), "same_id", .usual = "a got=id:q_7"),
    SHOWS("a first id from another server process", GOT("id:1 unsure", "id:1"), "", NO_FIELD),
    SHOWS("a second one", GOT("id:1", "id:1 unsure"), "", NO_FIELD),
};

#define RAN_AGAIN "second_effect changed"
static const struct reply_case ids[] = {
    SHOWS("another effect id", GOT("id:1", "id:2"), "second_effect", NO_FIELD),
    SHOWS("an id that only the first reply has", GOT("id:1", "-"), "", NO_FIELD),
    SHOWS("or only the second", GOT("-", "id:1"), "", NO_FIELD),
    SHOWS("another id of any other kind", GOT("entry_id:7", "entry_id:8"), RAN_AGAIN,
          .field = "entry_id"),
    SHOWS("beside the same effect id", GOT("id:1,entry_id:7", "id:1,entry_id:8"), "changed same_id",
          .field = "entry_id"),
    SHOWS("beside the same exact time", GOT("time:@2.5,entry_id:7", "time:@2.5,entry_id:8"),
          "changed replayed", .field = "entry_id", .usual = "a got=time:@1.5"),
    SHOWS("beside a quantity that moved", GOT("quantity:1,entry_id:7", "quantity:2,entry_id:8"),
          RAN_AGAIN, .field = "quantity"),
    SHOWS("from a PUT", ASKED("on=put", "entry_id:7", "entry_id:8"), "changed",
          .field = "entry_id"),
    SHOWS("from a PATCH", ASKED("patch", "entry_id:7", "entry_id:8"), "changed",
          .field = "entry_id"),
    SHOWS("a PUT replaces the items of a list", ASKED("on=put", "line_id[]:1", "line_id[]:2"), "",
          NO_FIELD),
    SHOWS("a POST makes new ones", GOT("line_id[]:1", "line_id[]:2"), RAN_AGAIN,
          .field = "line_id[]"),
    SHOWS("a list of ids grows", GOT("line_id[]:1", "line_id[]:1,line_id[]:2"), "changed",
          .field = "line_id[]"),
    SHOWS("another trace id", GOT("trace_id:#a", "trace_id:#b"), "", NO_FIELD),
    SHOWS("each reply repeats its request's id",
          RESENT("try_id:#a got=try_id:#a", "try_id:#b got=try_id:#b"), "", NO_FIELD),
};

static const struct reply_case numbers[] = {
    SHOWS("a quantity moves", GOT("quantity:3", "quantity:4"), RAN_AGAIN, .field = "quantity"),
    SHOWS("a quantity stays", ASKED("sent=amount:5", "quantity:3", "quantity:3"), "same_state",
          NO_FIELD),
    SHOWS("some other number stays", ASKED("sent=amount:5", "rank:3", "rank:3"), "", NO_FIELD),
    SHOWS("the second delivery finds no rows", GOT("quantity:3", "quantity:0"), "", NO_FIELD),
    SHOWS("it takes the last of a stock", GOT("balance:3", "balance:0"), RAN_AGAIN,
          .field = "balance"),
    SHOWS("a number doubles", GOT("points:50", "points:100"), RAN_AGAIN, .field = "points"),
    SHOWS("from 1 to 2 it may count calls", ASKED("sent=n:1", "seen:1", "seen:2"), "changed",
          .field = "seen"),
    SHOWS("a number moves by what was sent", ASKED("sent=n:-5", "points:20", "points:15"),
          RAN_AGAIN, .field = "points"),
    SHOWS("by something else", ASKED("sent=n:5", "points:20", "points:23"), "changed",
          .field = "points"),
    SHOWS("by what was sent as an id", ASKED("sent=user_id:5", "points:20", "points:25"), "changed",
          .field = "points"),
    SHOWS("a score wavers", GOT("score:0.71", "score:0.74"), "", NO_FIELD),
    SHOWS("of several that move, the quantity is named",
          GOT("quantity:3,rank:5,seen:7,views:9", "quantity:4,rank:6,seen:8,views:10"), RAN_AGAIN,
          .field = "quantity"),
    SHOWS("a version goes up", GOT("version:2", "version:4"), "", .usual = "a got=version:1"),
    SHOWS("each delivery moves a limit by what was sent",
          ASKED("sent=n:50", "limit:200", "limit:250"), "changed", .field = "limit",
          .usual = "a got=limit:150"),
    SHOWS("the clean run did not", ASKED("sent=n:50", "limit:200", "limit:250"), "",
          .usual = "a got=limit:170"),
    SHOWS("there is no clean run to tell", ASKED("sent=n:50", "limit:200", "limit:250"), "",
          NO_FIELD),
};

static const struct reply_case other_signs[] = {
    SHOWS("a value of the request is listed once more",
          ASKED("sent=sku:pen", "sku[]:pen", "sku[]:pen,sku[]:pen"), RAN_AGAIN, .field = "sku[]"),
    SHOWS("it is listed as before", ASKED("sent=sku:pen", "sku[]:pen", "sku[]:pen"), "", NO_FIELD),
    SHOWS("it is listed only by the second reply",
          ASKED("sent=sku:pen", "sku[]:ink", "sku[]:ink,sku[]:pen"), "", NO_FIELD),
    SHOWS("a switch flips", GOT("liked:true", "liked:false"), RAN_AGAIN, .field = "liked"),
    SHOWS("a switch stays", TWICE("liked:true"), "", NO_FIELD),
    SHOWS("the tool says that it replays", GOT("-", "replayed:true"), "replayed", NO_FIELD),
    SHOWS("it says so of the first delivery too", TWICE("replayed:true"), "", NO_FIELD),
    SHOWS("it says so of a late first try", GOT("replayed:true busy", "-"), "replayed", NO_FIELD),
    SHOWS("the same balance after an amount", ASKED("sent=amount:5", "balance:105", "balance:105"),
          "replayed same_state", NO_FIELD),
    SHOWS("after no amount", TWICE("balance:105"), "", NO_FIELD),
    SHOWS("after a number that is no amount", ASKED("sent=year:2026", "balance:105", "balance:105"),
          "", NO_FIELD),
    SHOWS("a balance that the request set", ASKED("sent=balance:5", "balance:5", "balance:5"),
          "same_state", NO_FIELD),
    SHOWS("a cart lists the same quantities",
          ASKED("sent=amount:2 existing", "quantity[]:2", "quantity[]:2"), "replayed same_state",
          NO_FIELD),
    SHOWS("a new order would list them too", ASKED("sent=amount:2", "quantity[]:2", "quantity[]:2"),
          "same_state", NO_FIELD),
    SHOWS("a quantity outside a list may be the call's own",
          ASKED("sent=amount:2 existing", "quantity:2,tag[]:a", "quantity:2,tag[]:a"), "same_state",
          NO_FIELD),
    SHOWS("a 201 and then a 200", GOT("- created", "-"), "recognised", NO_FIELD),
    SHOWS("\"created\" only once", GOT("created:true", "-"), "recognised", NO_FIELD),
    SHOWS("\"created\" both times", TWICE("created:true"), "", NO_FIELD),
    SHOWS("a time of creation does not say so", GOT("created:@1", "-"), "", NO_FIELD),
};

#define BETWEEN(step) "a lost got=quantity:1; " step "; a got=quantity:2"
static const struct reply_case disturbances[] = {
    SHOWS("another write ran in between", BETWEEN("o got=-"), "disturbed", NO_FIELD),
    SHOWS("one to a tool with a contract", BETWEEN("o"), "disturbed", NO_FIELD),
    SHOWS("one that was rejected", BETWEEN("o failed"), RAN_AGAIN, .field = "quantity"),
    SHOWS("one that finished only afterwards", BETWEEN("o busy"), RAN_AGAIN, .field = "quantity"),
    SHOWS("a log line", BETWEEN("o log"), RAN_AGAIN, .field = "quantity"),
    SHOWS("an alert", BETWEEN("o report"), RAN_AGAIN, .field = "quantity"),
};

static void the_replies_show_what_is_stated(void **state)
{
    const struct reply_case *row = *state;
    struct replies_compared seen = compare(row->script, row->usual).replies;
    struct buffer out = { 0 };
    buffer_printf(&out, "%s%s%s%s%s%s%s", seen.second_effect ? " second_effect" : "",
                  seen.changed ? " changed" : "", seen.disturbed ? " disturbed" : "",
                  seen.replayed ? " replayed" : "", seen.same_id ? " same_id" : "",
                  seen.same_state ? " same_state" : "", seen.recognised ? " recognised" : "");
    char *shown = buffer_take(&out);
    assert_string_equal(shown + strspn(shown, " "), row->shown);
    assert_int_equal(seen.field, field_name(row->field));
    free(shown);
}

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, changes, the_payload_changes_as_stated);
    RUN_ROWS(failed, candidates, the_candidate_key_is_as_stated);
    RUN_ROWS(failed, shared_values, the_replies_show_what_is_stated);
    RUN_ROWS(failed, ids, the_replies_show_what_is_stated);
    RUN_ROWS(failed, numbers, the_replies_show_what_is_stated);
    RUN_ROWS(failed, other_signs, the_replies_show_what_is_stated);
    RUN_ROWS(failed, disturbances, the_replies_show_what_is_stated);
    return failed != 0;
}
