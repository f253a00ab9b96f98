/* A request to a model, its reply, and the request of a later run, which gets that reply by way of
 * a recording. The whole input is also read as a recording. */
#include "tests/fuzz/fuzz.h"

#include "contracts/model_api.h"
#include "contracts/model_faults.h"
#include "proxy/recording.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_LINE "{\"retrytrap_recording\":1}\n"

static void replay(void *context, struct digest request, struct kept_reply kept)
{
    const struct conversation *asked = context;
    if (digest_equal(request, asked->id) && kept_reply_suits(&kept, asked)) {
        struct message *reply = kept_reply_renew(&kept, asked);
        json_t *before = jparse(kept.reply->body.data, kept.reply->body.len),
               *after = jparse(reply->body.data, reply->body.len);
        assert(!before || after);
        json_decref(before);
        json_decref(after);
        message_free(reply);
    }
    kept_reply_release(&kept);
}

static void show_faults(struct call *call, const struct message *reply)
{
    unsigned symptoms = model_symptoms(call);
    if (symptoms & BIT(SYMPTOM_500))
        message_free(model_error_new(call, SYMPTOM_500));
    if (symptoms & BIT(SYMPTOM_CONTEXT_FULL))
        message_free(model_error_new(call, SYMPTOM_CONTEXT_FULL));
    assert(model_stream_cut(reply) <= reply->body.len);
}

static void keep_and_replay(struct call *first, const struct message *reply, struct call *later)
{
    /* 2026-01-01 00:00:00 UTC, so that the times in the inputs are the present. */
    struct run_values run = { .began = 1767225600, .now = 1767225601 };
    struct conversation asked = conversation_of(first, &run), again = conversation_of(later, &run);
    struct buffer said = { 0 }, lines = { 0 };
    struct kept_reply kept = { 0 };
    struct error err;
    buffer_add_text(&lines, FIRST_LINE);
    if (kept_reply_make(&kept, reply, &asked, &run, &said)) {
        assert(kept_reply_suits(&kept, &asked));
        recording_add_line(&lines, asked.id, &kept);
        kept_reply_release(&kept);
    }
    run_values_add_tool_calls(&run, reply);
    assert(recording_read(scratch_file((struct bytes){ lines.data, lines.len }), replay, &again,
                          &err));
    buffer_release(&said);
    buffer_release(&lines);
    conversation_release(&asked);
    conversation_release(&again);
    run_values_release(&run);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    struct bytes rest = { (const char *)data, len };
    struct error err;
    const char *path = scratch_file(rest);
    assert(recording_read(path, replay, &(struct conversation){ 0 }, &err) ||
           strstr(err.message, path));
    struct message *first = message_of(take_part(&rest));
    struct message *reply = message_of(take_part(&rest));
    struct message *later = message_of(take_part(&rest));
    if (first && first->method && reply && !reply->method && later && later->method) {
        struct contracts *contracts = contracts_new();
        struct call *calls[] = { call_new(contracts, first), call_new(contracts, later) };
        if (side_call_of(calls[0]) == SIDE_MODEL && side_call_of(calls[1]) == SIDE_MODEL) {
            show_faults(calls[0], reply);
            keep_and_replay(calls[0], reply, calls[1]);
        }
        call_free(calls[0]);
        call_free(calls[1]);
        contracts_free(contracts);
    }
    message_free(first);
    message_free(reply);
    message_free(later);
    return 0;
}
