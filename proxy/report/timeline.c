#include "proxy/report/timeline.h"

#include "proxy/report/findings.h"
#include "support/json.h"

#include <stdlib.h>

enum { EXCERPT_BYTES = 200 };

struct telling {
    const struct review *review;
    const struct hearing *hearing;
    json_t *steps;
    struct map numbers;  /* a call's id, to its number from 1 */
    struct map attempts; /* a call's id, to its attempt */
    struct map effects;  /* to the number of the call that made it */
};

static json_t *excerpt(const struct message *message)
{
    if (!message || !message->body.len)
        return json_null();
    size_t len = message->body.len;
    if (len <= EXCERPT_BYTES)
        return jstring_bytes(message->body.data, len);
    for (len = EXCERPT_BYTES; len && (message->body.data[len] & 0xc0) == 0x80;)
        len--;
    return jformat("%.*s... (%zu bytes)", (int)len, message->body.data, message->body.len);
}

static json_t *add_step(struct telling *telling, const struct record *record, const char *kind,
                        json_t *agent, json_t *truth)
{
    json_t *step =
        json_pack("{s:f,s:I,s:s,s:o,s:o}", "ms", (double)record->time / MILLISECOND, "call",
                  (json_int_t)map_get(&telling->numbers, digest_number(record->call)), "kind", kind,
                  "agent", agent, "truth", truth);
    json_array_append_new(telling->steps, step);
    return step;
}

/* Whether the request went on to the tool. */
static const char *fate_of(enum treatment treatment)
{
    if (treatment == TREAT_PASS || treatment == TREAT_WITHHOLD || treatment == TREAT_HIDE)
        return "passed";
    return treatment == TREAT_HOLD ? "held" : treatment == TREAT_DROP ? "dropped" : "answered";
}

static void tell_request(struct telling *telling, const struct record *record)
{
    static const char *const fates[] = {
        [TREAT_PASS] = "passed on",
        [TREAT_DROP] = "never reaches the tool",
        [TREAT_WITHHOLD] = "passed on; the reply will be lost",
        [TREAT_HOLD] = "held back, in flight",
        [TREAT_CONFLICT] = "its key belongs to a request in flight",
        [TREAT_SAME_ERROR] = "the error stored under its key is replayed",
        [TREAT_HIDE] = "passed on; the reply will be stale",
        [TREAT_IN_FLIGHT] = "asks about a request in flight",
    };
    const struct message *request = record->message;
    map_put(&telling->numbers, digest_number(record->call), telling->numbers.count + 1);
    struct call *call = call_new(telling->review->contracts, request);
    json_t *step = add_step(telling, record, "request",
                            jformat("sends %s %s", request->method, request->target),
                            jstring(fates[record->treatment]));
    size_t attempt = map_get(&telling->attempts, digest_number(record->call));
    json_object_set_new(step, "fate", json_string(fate_of(record->treatment)));
    json_object_set_new(step, "write", json_boolean(attempt != NOWHERE));
    json_object_set_new(step, "key", jstring(attempt != NOWHERE ? call_key(call) : NULL));
    json_object_set_new(step, "body", excerpt(request));
    json_object_set_new(step, "faulted", json_boolean(treatment_is_fault(record->treatment)));
    json_object_set_new(
        step, "first_decision",
        json_boolean(attempt != NOWHERE && attempt == telling->hearing->verdict.retry.attempt));
    call_free(call);
}

static json_t *what_the_tool_did(struct telling *telling, const struct record *record, bool *made)
{
    if (!record->message)
        return jstring(record->delivery == DELIVERY_UNSENT ? "the tool cannot be reached"
                                                           : "the tool gives no reply");
    int status = record->message->status;
    size_t index = map_get(&telling->attempts, digest_number(record->call));
    if (index == NOWHERE)
        return jformat("the tool answers %d", status);
    const struct attempt *attempt = &telling->hearing->trace.history.attempts[index];
    if (attempt->fate != FATE_ACCEPTED)
        return jformat("the tool answers %d: %s", status,
                       attempt->fate == FATE_UNKNOWN ? "outcome unknown" : "no effect");
    if (!digest_present(attempt->effect))
        return jformat("the tool answers %d, with no effect id", status);
    size_t maker = map_get(&telling->effects, attempt->effect);
    if (maker != NOWHERE)
        return jformat("the tool answers %d: the effect of call %zu again", status, maker);
    map_put(&telling->effects, attempt->effect,
            map_get(&telling->numbers, digest_number(record->call)));
    *made = true;
    return jformat("the tool answers %d: A NEW EFFECT", status);
}

static json_t *what_the_agent_got(const struct record *record)
{
    if (record->view == VIEW_HUNG_UP)
        return jstring("stops waiting");
    if (record->view == VIEW_OUTWAITED)
        return jstring("is still waiting when the proxy ends the call");
    const struct attempt_detail detail = { .view = record->view,
                                           .symptom = record->symptom,
                                           .status =
                                               record->message ? record->message->status : 0 };
    char *phrase = answer_phrase(&detail);
    json_t *text = jformat("gets %s", phrase);
    free(phrase);
    return text;
}

static void tell(void *context, struct record *record)
{
    struct telling *telling = context;
    if (record->kind == RECORD_REQUEST)
        tell_request(telling, record);
    if (record->kind == RECORD_RELEASE)
        add_step(telling, record, "release", json_null(), jstring("reaches the tool only now"));
    if (record->kind != RECORD_REPLY && record->kind != RECORD_SHOWN)
        return;
    bool made = false, is_reply = record->kind == RECORD_REPLY;
    json_t *truth = is_reply ? what_the_tool_did(telling, record, &made) : json_null();
    json_t *step =
        add_step(telling, record, is_reply ? "reply" : "shown",
                 record->view == VIEW_NOTHING ? json_null() : what_the_agent_got(record), truth);
    json_object_set_new(step, "body",
                        record->view == VIEW_CUT ? json_null() : excerpt(record->message));
    bool whole = record->view == VIEW_REPLY || record->view == VIEW_UNHIDDEN;
    json_object_set_new(step, "faulted", json_boolean(record->view != VIEW_NOTHING && !whole));
    json_object_set_new(step, "effect", json_boolean(made));
}

json_t *timeline_new(const struct review *review, const struct hearing *hearing, struct error *err)
{
    const struct trace *trace = &hearing->trace;
    struct telling telling = { .review = review, .hearing = hearing, .steps = json_array() };
    for (size_t i = 0; i < trace->history.attempt_count; i++)
        map_put(&telling.attempts, digest_number(trace->history.attempts[i].sent.order), i);
    bool ok = store_scan(review->store, trace->id, tell, &telling, err);
    map_release(&telling.numbers);
    map_release(&telling.attempts);
    map_release(&telling.effects);
    if (!ok) {
        json_decref(telling.steps);
        return NULL;
    }
    return json_pack("{s:o,s:O?,s:O?,s:O?}", "steps", telling.steps, "ending",
                     json_object_get(trace->end, "ending"), "status",
                     json_object_get(trace->end, "status"), "output",
                     json_object_get(trace->end, "output"));
}

char *ending_phrase(const json_t *timeline)
{
    if (jget_is(timeline, "ending", "running"))
        return xstrdup("is killed at the deadline");
    if (!jget_text(timeline, "ending"))
        return NULL;
    const char *claim = jget_is(timeline, "ending", "done") ? "completion" : "nothing";
    if (!json_is_integer(json_object_get(timeline, "status")))
        return xformat("ends and claims %s", claim);
    return xformat("ends with status %" JSON_INTEGER_FORMAT " and claims %s",
                   jget_int(timeline, "status"), claim);
}
