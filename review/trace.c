/* Goes through a trace's records, and keeps track of the calls that are under way. */
#include "review/trace_loader.h"

#include "judge/layers.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>

const char *const ending_names[] = {
    [ENDING_DONE] = "done", [ENDING_UNRESOLVED] = "unresolved", [ENDING_RUNNING] = "running", NULL
};

static void open_call_free(struct open_calls *list, struct open_call *open)
{
    TAILQ_REMOVE(list, open, link);
    item_results_release(&open->results);
    write_items_release(&open->items);
    call_free(open->call);
    message_free(open->request);
    free(open);
}

struct open_call *find_open(const struct loader *loader, uint64_t id)
{
    size_t slot = map_get(&loader->slots_by_id, digest_number(id));
    return slot < loader->slot_count ? loader->slots[slot] : NULL;
}

static void add_slot(struct loader *loader, struct open_call *open)
{
    map_put(&loader->slots_by_id, digest_number(open->id), loader->slot_count);
    open->slot = loader->slot_count;
    *ARRAY_PUSH(loader->slots, loader->slot_count) = open;
}

static void add_open(struct loader *loader, struct open_call *open)
{
    /* A map cannot forget, so it is made anew once most of its calls have ended. */
    enum { SPARE_SLOTS = 1024 };
    if (loader->slot_count > 2 * loader->open_count + SPARE_SLOTS) {
        struct open_call *live;
        map_release(&loader->slots_by_id);
        loader->slot_count = 0;
        TAILQ_FOREACH (live, &loader->open, link)
            add_slot(loader, live);
    }
    TAILQ_INSERT_HEAD(&loader->open, open, link);
    loader->open_count++;
    add_slot(loader, open);
}

static void read_request(struct loader *loader, struct record *record)
{
    struct open_call *open = xcalloc(1, sizeof(*open));
    open->id = record->call;
    open->request = record_take_message(record);
    open->call = call_new(loader->contracts, open->request);
    open->sent = (struct moment){ record->call, record->time };
    open->attempt = NOWHERE;
    open->with_agent = true;
    open->imported = open->request->facts.source;
    add_open(loader, open);
    loader->has_fault |= record->treatment != TREAT_PASS;
    if (open->call->tool->role == ROLE_WRITE)
        read_write(loader, open, record);
    else
        loader->trace->lookups++;
}

static bool shows_message(const struct record *record)
{
    return record->message && (record->view == VIEW_REPLY || record->view == VIEW_UNHIDDEN);
}

/* In recorded traffic, a success ends its operation, and no later lookup bears on it. */
static void stop_watching(struct loader *loader, const struct attempt *success)
{
    for (struct open_call *open = TAILQ_FIRST(&loader->watched), *next; open; open = next) {
        const struct attempt *earlier = &loader->trace->history.attempts[open->attempt];
        next = TAILQ_NEXT(open, link);
        if (open->items.count == 1 && digest_same(earlier->payload, success->payload) &&
            earlier->scope == success->scope && earlier->sent.order < success->sent.order) {
            open_call_free(&loader->watched, open);
            loader->watched_count--;
        }
    }
}

static void close_call(struct loader *loader, struct open_call *open)
{
    const struct attempt *attempts = loader->trace->history.attempts;
    loader->slots[open->slot] = NULL;
    loader->open_count--;
    if (open->imported && open->attempt != NOWHERE &&
        attempts[open->attempt].answer == ANSWER_SUCCESS)
        stop_watching(loader, &attempts[open->attempt]);
    bool clear = true;
    for (size_t i = 0; i < open->items.count; i++)
        clear &= attempts[open->attempt + i].answer == ANSWER_SUCCESS ||
                 attempts[open->attempt + i].answer == ANSWER_REFUSED;
    if (clear) {
        open_call_free(&loader->open, open);
        return;
    }
    TAILQ_REMOVE(&loader->open, open, link);
    TAILQ_INSERT_HEAD(&loader->watched, open, link);
    if (loader->watched_count == WATCHED_CAP)
        open_call_free(&loader->watched, TAILQ_LAST(&loader->watched, open_calls));
    else
        loader->watched_count++;
}

static void read_progress(struct loader *loader, const struct record *record)
{
    struct open_call *open = find_open(loader, record->call);
    if (!open)
        return;
    bool is_write = open->call->tool->role == ROLE_WRITE;
    for (size_t i = 0; i < open->items.count && record->kind == RECORD_RELEASE; i++) {
        loader->trace->history.attempts[open->attempt + i].fate = FATE_UNKNOWN;
        loader->trace->history.attempts[open->attempt + i].delivered = record->order;
    }
    if (is_write && record->kind == RECORD_REPLY)
        read_fates(loader, open, record);
    if (record->view != VIEW_NOTHING && open->with_agent) {
        open->with_agent = false;
        if (is_write)
            read_answers(loader, open, record);
        else if (shows_message(record) && open->call->tool->role == ROLE_LOOKUP)
            read_lookup(loader, open, record);
    }
    if (!open->at_tool && !open->with_agent)
        close_call(loader, open);
}

static void read_record(void *context, struct record *record)
{
    struct loader *loader = context;
    switch (record->kind) {
    case RECORD_NOTE:
        return;
    case RECORD_END:
        json_decref(loader->trace->end);
        loader->trace->end = json_incref((json_t *)record->note);
        return;
    case RECORD_REQUEST:
        read_request(loader, record);
        break;
    case RECORD_RELEASE:
    case RECORD_REPLY:
    case RECORD_SHOWN:
        read_progress(loader, record);
        break;
    }
    loader->records++;
    /* `serve` ends its long-lived trace for each report, and then goes on with it. */
    json_decref(loader->trace->end);
    loader->trace->end = NULL;
}

static int compare_sightings(const void *a, const void *b)
{
    const struct sighting *left = a, *right = b;
    if (left->attempt != right->attempt)
        return left->attempt < right->attempt ? -1 : 1;
    return (left->sent.order > right->sent.order) - (left->sent.order < right->sent.order);
}

static void combine_layers(struct trace *trace)
{
    size_t *answered_by = xcalloc(trace->history.attempt_count, sizeof(*answered_by));
    layers_combine(&trace->history, answered_by);
    for (size_t i = 0; i < trace->history.attempt_count; i++) {
        struct attempt_detail *detail = &trace->details[i];
        const struct attempt_detail *shown = &trace->details[answered_by[i]];
        detail->view = shown->view;
        detail->symptom = shown->symptom;
        detail->status = shown->status;
        detail->kind = shown->kind;
    }
    free(answered_by);
}

static struct aftermath aftermath_of(const json_t *end)
{
    const json_t *verified = json_object_get(end, "verified");
    struct aftermath aftermath = { .state = !verified                ? STATE_UNCHECKED
                                            : json_is_true(verified) ? STATE_RIGHT
                                                                     : STATE_WRONG,
                                   .brief_quiet = jget_int(end, "brief_quiet") != 0,
                                   .confirmed = jget_bool(end, "until"),
                                   .late_calls = jget_bool(end, "late_calls") };
    size_t index;
    json_t *command;
    json_array_foreach (json_object_get(end, "stragglers"), index, command)
        *ARRAY_PUSH(aftermath.stragglers, aftermath.straggler_count) = digest_of(
            json_is_string(command) ? json_string_value(command) : "", json_string_length(command));
    return aftermath;
}

bool trace_load(struct store *store, struct contracts *contracts, uint32_t id,
                struct earlier_effects *earlier_effects, struct trace *trace, struct error *err)
{
    *trace = (struct trace){ .id = id };
    struct loader loader = { .contracts = contracts,
                             .earlier_effects = earlier_effects,
                             .trace = trace };
    if (earlier_effects)
        earlier_effects_start(earlier_effects, id, id == CLEAN_TRACE);
    TAILQ_INIT(&loader.open);
    TAILQ_INIT(&loader.watched);
    bool ok = store_scan(store, id, read_record, &loader, err);
    struct open_calls *lists[] = { &loader.open, &loader.watched };
    for (size_t i = 0; i < COUNT(lists); i++)
        for (struct open_call *open = TAILQ_FIRST(lists[i]), *next; open; open = next) {
            next = TAILQ_NEXT(open, link);
            open_call_free(lists[i], open);
        }
    map_release(&loader.instances);
    map_release(&loader.batch_keys);
    map_release(&loader.slots_by_id);
    free(loader.slots);
    if (loader.problem)
        json_object_set_new(trace->end, "problem", jstring(loader.problem));
    free(loader.problem);
    if (ok && trace->end && jget_int(trace->end, "records") != loader.records)
        ok = error_set(err, "the trace is damaged: some of its records are missing");
    if (!ok) {
        trace_release(trace);
        return false;
    }
    if (loader.has_layers)
        combine_layers(trace);
    struct history *history = &trace->history;
    if (history->sighting_count)
        qsort(history->sightings, history->sighting_count, sizeof(*history->sightings),
              compare_sightings);
    history->side_fault = (uint64_t)jget_int(trace->end, "side_fault");
    history->aftermath = aftermath_of(trace->end);
    history->counted = json_is_integer(json_object_get(trace->end, "effects"));
    history->true_effects = (unsigned)jget_int(trace->end, "effects");
    const char *ending = jget_text(trace->end, "ending");
    int index = ending ? word_index(ending_names, ending) : -1;
    history->ending = index < 0 ? ENDING_RUNNING : (enum ending)index;
    return true;
}

void trace_release(struct trace *trace)
{
    history_release(&trace->history);
    free(trace->details);
    free(trace->queries);
    json_decref(trace->end);
    *trace = (struct trace){ 0 };
}
