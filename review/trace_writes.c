/* The attempts of a trace: what each write asked for, what the tool did, and what the agent got. */
#include "contracts/query_guess.h"
#include "review/field_facts.h"
#include "review/trace_loader.h"

#include <stdlib.h>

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

void read_write(struct loader *loader, struct open_call *open, const struct record *record)
{
    struct trace *trace = loader->trace;
    enum treatment treatment = record->treatment;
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
        if (!open->imported &&
            (loader->has_batches || loader->has_fault || open->call->tool->batch_peer))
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

const char *effect_id_of(const struct loader *loader, const struct open_call *open, size_t item)
{
    return loader->trace->history.attempts[open->attempt + item].fate == FATE_ACCEPTED
               ? open->results.at[item].effect_id
               : NULL;
}

/* Where the usual places of a reply have no id, its fields may. */
static void read_fields(struct attempt *attempt, struct open_call *open, const struct record *reply)
{
    if (!attempt->reading || reply->delivery == DELIVERY_MOCKED ||
        reply->delivery == DELIVERY_BROKEN || reply->delivery == DELIVERY_UNSENT)
        return;
    char **id = &open->results.at[0].effect_id;
    char *found = reading_add_reply(attempt->reading, open->call, reply->message, *id);
    if (found)
        *id = found;
}

static void read_effect(struct loader *loader, struct open_call *open, size_t item,
                        const struct record *reply)
{
    struct attempt *attempt = &loader->trace->history.attempts[open->attempt + item];
    const struct tool *owner = open->call->tool->key.owner;
    read_fields(attempt, open, reply);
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
    /* At a host that was only captured, the mock acts out our own guess about the key. */
    attempt->effect_unsure |= reply->delivery == DELIVERY_MOCKED && open->request->facts.captured &&
                              attempt->tool->keys == FACT_GUESSED && digest_present(attempt->key);
    /* A stdio server starts afresh with each trace. */
    if (loader->earlier_effects && reply->delivery != DELIVERY_MOCKED)
        earlier_effects_note(loader->earlier_effects, attempt,
                             reply->message->facts.instance ? NULL : id);
}

void read_fates(struct loader *loader, struct open_call *open, const struct record *reply)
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

void read_answers(struct loader *loader, const struct open_call *open, const struct record *record)
{
    bool read_already = record->kind == RECORD_REPLY;
    struct item_results shown = read_already
                                    ? (struct item_results){ 0 }
                                    : results_in(loader, open, record, record->view != VIEW_CUT);
    for (size_t i = 0; i < open->items.count; i++)
        read_answer(loader, open, i, (read_already ? open->results : shown).at[i].answer, record);
    item_results_release(&shown);
}
