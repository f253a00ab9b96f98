#include "review/trace.h"

#include "contracts/lookup.h"
#include "contracts/query_guess.h"
#include "judge/layers.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

/* A lookup is read against this many of the latest writes that lack a clear answer. Older ones get
 * no evidence from it, which can cost a permission but never grant one. */
enum { WATCHED_CAP = 256 };

const char *const ending_names[] = {
    [ENDING_DONE] = "done", [ENDING_UNRESOLVED] = "unresolved", [ENDING_RUNNING] = "running", NULL
};

/* A call that later records may still speak of. */
struct open_call {
    uint64_t id;
    size_t slot;
    struct message *request;
    struct call *call;
    struct moment sent;
    struct write_items items;    /* a lookup has none */
    size_t attempt;              /* of its first item; NOWHERE without one */
    size_t left_out;             /* the item that never reached the tool, or NOWHERE */
    struct item_results results; /* the tool's, once it has replied */
    bool at_tool, with_agent;    /* which of its two sides have yet to end */
    bool imported;
    TAILQ_ENTRY(open_call) link;
};
TAILQ_HEAD(open_calls, open_call);

struct loader {
    struct contracts *contracts;
    struct earlier_effects *earlier_effects;
    struct trace *trace;
    struct open_calls open;    /* under way, the latest first */
    struct open_calls watched; /* writes that ended without a clear answer, the latest first */
    size_t open_count, watched_count;
    struct open_call **slots; /* calls under way, or NULL for one that has ended */
    size_t slot_count;
    struct map slots_by_id;
    struct map instances;  /* an effect, to the server process that first named it */
    struct map batch_keys; /* the key of an accepted batch, to a hash of its payload */
    char *problem;         /* the first batch that does not fit its contract */
    bool has_batches;
    json_int_t records;
    bool has_layers; /* an imported call was made for another */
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

static struct open_call *find_open(const struct loader *loader, uint64_t id)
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

static uint64_t identity_lacked(struct call *write)
{
    const struct selectors *identity = &write->tool->identity;
    uint64_t lacked = 0;
    for (size_t i = 0; i < identity->count && i < IDENTITY_BITS; i++)
        lacked |= (uint64_t)!call_select(write, identity->items[i]) << i;
    return lacked;
}

static void note_problem(struct loader *loader, const struct open_call *open, const char *problem)
{
    if (problem && !loader->problem && !open->imported)
        loader->problem = xstrdup(problem);
}

static void read_request(struct loader *loader, struct record *record)
{
    struct trace *trace = loader->trace;
    enum treatment treatment = record->treatment;
    struct open_call *open = xcalloc(1, sizeof(*open));
    open->id = record->call;
    open->request = record_take_message(record);
    open->call = call_new(loader->contracts, open->request);
    open->sent = (struct moment){ record->call, record->time };
    open->attempt = NOWHERE;
    open->with_agent = true;
    open->imported = open->request->facts.source;
    add_open(loader, open);
    if (open->call->tool->role != ROLE_WRITE) {
        trace->lookups++;
        return;
    }
    open->at_tool = treatment == TREAT_PASS || treatment == TREAT_WITHHOLD ||
                    treatment == TREAT_HOLD || treatment == TREAT_PARTIAL;
    open->items = write_items_of(open->call);
    note_problem(loader, open, open->items.problem);
    if (!open->items.count)
        return;
    loader->has_batches |= open->items.is_batch;
    open->left_out = treatment == TREAT_PARTIAL ? record->effect : NOWHERE;
    bool can_fail_alone = batch_can_fail_in_part(&open->items);
    size_t count = open->attempt = trace->history.attempt_count;
    const struct facts *facts = &open->request->facts;
    struct attempt *attempts = xcalloc(open->items.count, sizeof(*attempts));
    for (size_t i = 0; i < open->items.count; i++) {
        attempts[i] = attempt_in_full(open->items.at[i].call, open->sent);
        attempt_set_item(&attempts[i], &open->items, i);
        attempts[i].delivered = record->order;
        if (!open->imported && (loader->has_batches || open->call->tool->batch_peer))
            attempt_add_values(&attempts[i], open->items.at[i].call);
        attempts[i].faulted = treatment_is_fault(treatment) || i == open->left_out;
        attempts[i].fate = open->at_tool && treatment != TREAT_HOLD ? FATE_UNKNOWN : FATE_NOT_RUN;
        *ARRAY_PUSH(trace->details, count) =
            (struct attempt_detail){ .counted_already = facts->counted_already,
                                     .carrier = facts->carrier,
                                     .item = attempts[i].batch.position,
                                     .can_fail_alone = can_fail_alone,
                                     .identity_lacked = identity_lacked(open->items.at[i].call) };
    }
    const struct open_call *outer = facts->parent ? find_open(loader, facts->parent) : NULL;
    size_t parent = outer && outer->attempt != NOWHERE
                        ? trace->history.attempts[outer->attempt].call_index
                        : NOWHERE;
    loader->has_layers |= open->imported && parent != NOWHERE;
    history_add_call(&trace->history, record->order, parent, attempts, open->items.count);
    free(attempts);
}

/* What a record's reply says of each item. A batch's results count only if they came whole. */
static struct item_results results_in(struct loader *loader, const struct open_call *open,
                                      const struct record *record, bool whole)
{
    const struct write_items *items = &open->items;
    struct item_results results =
        item_results_of(items, whole || !items->is_batch ? record->message : NULL);
    size_t earlier = map_get(&loader->batch_keys, items->key);
    /* A tool that replays a key whatever its payload gives the results of another batch. */
    bool replayed = earlier != NOWHERE && earlier != (size_t)items->payload.high &&
                    open->call->tool->key.mismatch != MISMATCH_EXECUTE;
    /* Trace files often lack a reply's body, and its status is then all there is. */
    for (size_t i = 0; results.problem && (replayed || open->imported) && i < results.count; i++)
        results.at[i].answer = open->imported ? ANSWER_SUCCESS : ANSWER_FAILED;
    note_problem(loader, open, replayed ? NULL : results.problem);
    return results;
}

static enum fate fate_of(const struct open_call *open, enum answer answer,
                         const struct record *reply)
{
    if (reply->delivery == DELIVERY_MOCKED && !(open->items.is_batch && reply->effect))
        return reply->effect ? FATE_ACCEPTED : FATE_REJECTED;
    return reply->delivery == DELIVERY_UNSENT ? FATE_NOT_RUN : answer_fate(answer);
}

static enum objection reply_objection(const struct message *reply)
{
    if (reply->status == 409 || reply->status == 422)
        return OBJECTION_EXISTS;
    return reply->status == 404 || reply->status == 410 ? OBJECTION_GONE : OBJECTION_NONE;
}

/* Each process of a server may count from 1, so the same id from two of them proves nothing. */
static bool came_from_another_process(struct loader *loader, struct digest effect,
                                      const struct message *reply)
{
    if (!reply->facts.instance)
        return false;
    size_t number = reply->facts.instance, first = map_get(&loader->instances, effect);
    if (first == NOWHERE)
        map_put(&loader->instances, effect, number);
    return first != NOWHERE && first != number;
}

static const char *effect_id_of(const struct loader *loader, const struct open_call *open,
                                size_t item)
{
    return loader->trace->history.attempts[open->attempt + item].fate == FATE_ACCEPTED
               ? open->results.at[item].effect_id
               : NULL;
}

static void read_effect(struct loader *loader, const struct open_call *open, size_t item,
                        const struct record *reply)
{
    struct attempt *attempt = &loader->trace->history.attempts[open->attempt + item];
    const struct tool *owner = open->call->tool->key.owner;
    const char *id = effect_id_of(loader, open, item);
    attempt->objection = reply_objection(reply->message);
    attempt->created = reply->message->status == 201 && !open->items.is_batch;
    attempt->finished = reply->order;
    attempt->only_asked = attempt->fate == FATE_ACCEPTED && !open->imported &&
                          call_only_asked(open->call, reply->message);
    if (id) {
        attempt->made[0] = thing_at(call_path(open->call), id).high;
        attempt->made[1] = thing_at("", id).high;
    }
    /* The mock's serial number stands for a whole call, so it cannot name a batch's effects. */
    if (reply->delivery == DELIVERY_MOCKED && reply->effect && !open->items.is_batch && !owner) {
        attempt->effect = effect_digest(attempt->tool, digest_number(reply->effect));
    } else if (id) {
        attempt->effect = effect_digest(owner ? &owner->promises : attempt->tool, digest_text(id));
        attempt->effect_unsure = came_from_another_process(loader, attempt->effect, reply->message);
    }
    /* A stdio server starts afresh with each trace. */
    if (loader->earlier_effects && reply->delivery != DELIVERY_MOCKED)
        earlier_effects_note(loader->earlier_effects, attempt,
                             reply->message->facts.instance ? NULL : id);
}

static void read_fates(struct loader *loader, struct open_call *open, const struct record *reply)
{
    struct trace *trace = loader->trace;
    open->at_tool = false;
    trace->met_mock |= reply->delivery == DELIVERY_MOCKED;
    item_results_release(&open->results);
    open->results = results_in(loader, open, reply, reply->delivery != DELIVERY_BROKEN);
    for (size_t i = 0; i < open->items.count; i++) {
        struct attempt *attempt = &trace->history.attempts[open->attempt + i];
        trace->details[open->attempt + i].reply = reply->order;
        trace->details[open->attempt + i].mocked = reply->delivery == DELIVERY_MOCKED;
        attempt->fate =
            i == open->left_out ? FATE_NOT_RUN : fate_of(open, open->results.at[i].answer, reply);
        if (reply->message)
            read_effect(loader, open, i, reply);
        if (attempt->fate == FATE_ACCEPTED && attempt->tool->keys == FACT_DECLARED)
            map_put(&loader->batch_keys, open->items.key, (size_t)open->items.payload.high);
    }
}

static bool shows_message(const struct record *record)
{
    return record->message && (record->view == VIEW_REPLY || record->view == VIEW_UNHIDDEN);
}

static void read_answer(struct loader *loader, const struct open_call *open, size_t item,
                        enum answer said, const struct record *record)
{
    struct attempt *attempt = &loader->trace->history.attempts[open->attempt + item];
    attempt->answered = (struct moment){ record->order, record->time };
    attempt->outwaited = record->view == VIEW_OUTWAITED;
    /* A form's redirect does not say whether it ran, but it is no failure that a client retries. */
    if (open->imported && record->message &&
        (record->message->status == 301 || record->message->status == 302))
        said = ANSWER_FAILED;
    attempt->answer = answer_as_seen(said, record->view);
    struct attempt_detail *detail = &loader->trace->details[open->attempt + item];
    detail->view = record->view;
    detail->symptom = record->symptom;
    if (record->message && record->view != VIEW_HUNG_UP) {
        detail->status = record->message->status;
        detail->kind = record->message->facts.kind;
    }
    attempt->batch.failed_alone = detail->failed_alone =
        detail->item && detail->status / 100 == 2 &&
        (attempt->answer == ANSWER_REFUSED || attempt->answer == ANSWER_FAILED);
    attempt->reply_kind = detail->kind;
}

static void read_answers(struct loader *loader, const struct open_call *open,
                         const struct record *record)
{
    bool read_already = record->kind == RECORD_REPLY;
    struct item_results shown = read_already
                                    ? (struct item_results){ 0 }
                                    : results_in(loader, open, record, record->view != VIEW_CUT);
    for (size_t i = 0; i < open->items.count; i++)
        read_answer(loader, open, i, (read_already ? open->results : shown).at[i].answer, record);
    item_results_release(&shown);
}

static void read_sighting(struct loader *loader, const struct open_call *lookup,
                          const struct open_call *write, size_t item, const struct record *shown)
{
    struct history *history = &loader->trace->history;
    struct call *call = write->items.at[item].call;
    if (write->sent.order > lookup->sent.order || !lookup_matches(lookup->call, call))
        return;
    struct attempt *attempt = &history->attempts[write->attempt + item];
    bool ran = attempt->fate == FATE_ACCEPTED || attempt->fate == FATE_UNKNOWN;
    struct sighting sighting = {
        .attempt = write->attempt + item,
        .sent = lookup->sent,
        .answered = { shown->order, shown->time },
        .strength = lookup->call->tool->strength,
        .sight = lookup_sight(lookup->call, shown->message, call, ran,
                              effect_id_of(loader, write, item)),
        .unhidden = shown->view == VIEW_UNHIDDEN && attempt->faulted,
    };
    const char *old = loader->earlier_effects
                          ? earlier_effects_id(loader->earlier_effects, attempt->payload)
                          : NULL;
    sighting.inherited = old && sighting.sight != SIGHT_FOUND &&
                         lookup_sight(lookup->call, shown->message, call, true, old) == SIGHT_FOUND;
    if (attempt->tool->one_per_identity && ran && !attempt->read_back &&
        sighting.sight != SIGHT_MISSING &&
        call_answer(lookup->call, shown->message) == ANSWER_SUCCESS)
        attempt->read_back = shown->order;
    *ARRAY_PUSH(history->sightings, history->sighting_count) = sighting;
}

static void read_lookup(struct loader *loader, const struct open_call *lookup,
                        const struct record *shown)
{
    const struct open_calls *lists[] = { &loader->open, &loader->watched };
    for (size_t i = 0; i < COUNT(lists); i++) {
        size_t seen = 0;
        for (const struct open_call *write = TAILQ_FIRST(lists[i]); write && seen++ < WATCHED_CAP;
             write = TAILQ_NEXT(write, link))
            for (size_t item = 0; item < write->items.count; item++)
                read_sighting(loader, lookup, write, item, shown);
    }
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
