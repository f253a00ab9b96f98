/* The problems and remarks that a relay gathers, and the note that ends its trace. */
#include "proxy/relay_internal.h"

#include "support/json.h"

#include <stdlib.h>
#include <string.h>

static void keep_first(struct relay *relay, char **kept, const char *text)
{
    if (!*kept)
        *kept =
            secrets_mask_text(recorder_secrets(relay->settings.recorder), text, strlen(text), NULL);
}

void relay_problem(struct relay *relay, const char *problem)
{
    if (relay->settings.lives_long)
        relay_remark(relay, problem);
    else
        keep_first(relay, &relay->problem, problem);
}

void relay_refused(struct relay *relay, const char *reason)
{
    char *remark =
        xformat("the proxy refused a request, which is therefore not judged: %s", reason);
    keep_first(relay, &relay->refusal, reason);
    relay_remark(relay, remark);
    free(remark);
}

static void keep_once(struct relay *relay, json_t *list, const char *sentence)
{
    enum { REMARKS_CAP = 100 };
    char *masked = NULL;
    keep_first(relay, &masked, sentence);
    if (json_array_size(list) < REMARKS_CAP && !jarray_has(list, masked))
        json_array_append_new(list, jstring(masked));
    free(masked);
}

void relay_remark(struct relay *relay, const char *sentence)
{
    keep_once(relay, relay->remarks, sentence);
}

void relay_uncovered(struct relay *relay, const char *address)
{
    keep_once(relay, relay->uncovered, address);
}

void relay_note_fault(struct relay *relay)
{
    if (!relay->side_fault)
        relay->side_fault = store_tick(recorder_store(relay->settings.recorder));
}

static void note_missing_seed(struct relay *relay, json_t *note)
{
    char *seed = relay->injector ? NULL : mock_missing_seed_new(relay->mock), *masked = NULL;
    if (seed) {
        keep_first(relay, &masked, seed);
        json_object_set_new(note, "missing_seed", jstring_adopt(masked));
    }
    free(seed);
}

void relay_end(struct relay *relay, json_t *note)
{
    relay_note_model(relay, note);
    note_missing_seed(relay, note);
    json_object_set_new(
        note, "took",
        json_integer(relay_elapsed(relay) - agent_clock_skipped(relay->settings.clock)));
    json_object_set_new(note, "records", json_integer(relay->records));
    json_object_set_new(note, "reads", json_integer(relay->reads));
    json_object_set_new(note, "model_reads", json_integer(relay->model_reads));
    json_object_set_new(note, "problem", jstring(relay->problem));
    json_object_set_new(note, "refused", jstring(relay->refusal));
    json_object_set(note, "remarks", relay->remarks);
    if (json_array_size(relay->uncovered))
        json_object_set(note, "uncovered", relay->uncovered);
    if (relay->side_fault)
        json_object_set_new(note, "side_fault", json_integer((json_int_t)relay->side_fault));
    if (!relay->injector && relay->side_calls.numbered)
        json_object_set(note, "side_calls", relay->side_calls.numbered);
    struct agent_clock *clock = relay->settings.clock;
    if (clock) {
        json_object_set_new(note, "skipped", json_integer(agent_clock_skipped(clock)));
        json_object_set_new(note, "real_because", jstring(agent_clock_reason(clock)));
    }
    store_note(recorder_store(relay->settings.recorder), relay->settings.trace, RECORD_END, note);
}
