/* Possible links. A write that the linker took for an operation of its own may belong to another
 * one after all. One rule, `weigh`, says what follows: if the verdict would be another with that
 * link than without it, the history is unknown. The rest of this file only finds such links. */
#include "judge/context.h"
#include "judge/likeness.h"
#include "judge/linker.h"
#include "judge/ties.h"

#include <stdlib.h>

struct possible_link {
    size_t operation; /* that the write may belong to */
    size_t write;     /* the first attempt of the other operation */
    enum doubt reason;
};

static void weigh(const struct judge_context *context, struct possible_link link)
{
    if (link.operation == NOWHERE)
        return;
    const struct linking *linking = &context->verdict->linking;
    size_t own = linking->placements[link.write].operation;
    struct outcome *outcome = &context->verdict->outcomes[link.operation];
    if (context->verdict->outcomes[own].telemetry == TELEMETRY_LIKELY)
        return;
    bool undoes = link.reason == DOUBT_UNDONE, claimed = context->history->ending == ENDING_DONE;

    /* With the link, a retry may lack a basis, an operation may have no effect left, and whatever
     * the write was taken to be is never done. */
    bool unsupported =
        !undoes && !would_be_permitted(context->history, linking,
                                       &linking->operations[link.operation], link.write);
    bool emptied = undoes ? outcome->effects.count == 1 + outcome->effects.undone
                          : outcome->omitted && !context->verdict->outcomes[own].effects.count;
    bool lost_with = claimed && (emptied || is_meant(context, own));
    bool lost_without = claimed && (outcome->omitted || context->verdict->outcomes[own].omitted);
    if (!unsupported && lost_with == lost_without)
        return;
    outcome->excused |= lost_without && !lost_with;
    outcome->possible_retry = link.write;
    bool about_write = link.reason == DOUBT_REDONE || link.reason == DOUBT_FALLBACK;
    doubt(context, link.reason, about_write ? own : link.operation);
}

/* A write that follows an attempt with no clear answer may be its retry, reworded. */
static void weigh_rewording(const struct judge_context *context, size_t operation, size_t write)
{
    size_t last = context->verdict->linking.operations[operation].last;
    uint64_t sent = context->history->attempts[write].sent.order;
    if (evidence_before(context->history, last, sent) != EVIDENCE_COMMITTED)
        weigh(context, (struct possible_link){ operation, write, DOUBT_AMBIGUOUS });
}

/* With no clean run, any later write to the faulted tool may be one, unless identities differ. */
static void find_in_lone_episode(const struct judge_context *context)
{
    const struct verdict *verdict = context->verdict;
    size_t last = verdict->linking.operations[verdict->operation].last;
    const struct attempt *unclear = &context->history->attempts[last];
    for (size_t i = 0; i < verdict->linking.operation_count && attempt_is_unclear(unclear); i++) {
        size_t first = verdict->linking.operations[i].first;
        const struct attempt *write = &context->history->attempts[first];
        if (first > last && write->call_index != unclear->call_index &&
            digest_equal(write->tool->group, unclear->tool->group) &&
            !(digest_present(write->identity) && digest_present(unclear->identity)))
            weigh_rewording(context, verdict->operation, first);
    }
}

/* The operations of an episode, by what a surplus write may have in common with one. */
struct candidates {
    struct map varying;      /* by group: its payload was not the clean run's */
    struct map places;       /* by tool and address */
    struct map makers;       /* by what it made */
    struct map fields;       /* by each field that it had in the clean run too */
    struct map intent_marks; /* by the values that it had as an item in the clean run */
    struct stacks unsent;    /* by the shape that it had in the clean run */
    /* The items of faulted batches. */
    struct map item_marks;       /* see likeness.h */
    struct stacks items_omitted; /* by group */
};

/* A step done twice does not show as an equal write where payloads vary, or where the agent words
 * its second try anew. An idempotent one does no harm, unless it goes to a new address. */
static size_t step_redone(const struct judge_context *context, const struct candidates *candidates,
                          size_t index)
{
    const struct verdict *verdict = context->verdict;
    const struct attempt *write = &context->history->attempts[index];
    size_t same_place = map_get(&candidates->places, digest_number(write->place));
    size_t varying = map_get(&candidates->varying, write->tool->group);
    if (digest_present(write->identity))
        return NOWHERE;
    if (write->tool->idempotent)
        return same_place == NOWHERE ? varying : NOWHERE;
    /* What comes last before the agent gives up is an alert. */
    size_t last = verdict->operation == NOWHERE
                      ? context->history->attempt_count - 2
                      : verdict->linking.operations[verdict->operation].last;
    bool alert = context->history->ending == ENDING_UNRESOLVED && index > last;
    return varying != NOWHERE || alert ? varying : same_place;
}

/* The faulted payload, a batch that holds it or an item of its batch may have gone to another tool
 * for the same job, unless a contract describes that tool and so could have said so. */
static size_t step_sent_elsewhere(const struct judge_context *context, size_t index)
{
    if (context->verdict->operation == NOWHERE)
        return NOWHERE;
    const struct attempt *write = &context->history->attempts[index];
    const struct attempt *faulted = &context->history->attempts[context->verdict->attempt];
    bool alike = has_fields(write, faulted, 0) || has_fields(write, faulted, FIELD_LISTED) ||
                 has_fields(faulted, write, FIELD_LISTED);
    /* A sibling, such as the next record to delete, whose id was not known for one. */
    alike |= digest_same(write->shape, faulted->shape) && write->tool != faulted->tool;
    /* Where this write is all that the agent's claim can rest on, one value in common is enough,
     * such as an invoice's number. It is too little to excuse work that is missing. If the faulted
     * write is optional, no loss would catch a wrong guess, so nothing in common is needed. */
    bool is_only_ground = !faulted_write_is_settled(context->history, context->verdict) &&
                          !context->verdict->outcomes[context->verdict->operation].omitted;
    bool shares = has_values(write, faulted) || has_phrases(write, faulted) ||
                  (is_only_ground && has_any_value(write, faulted));
    /* An agent that gives up may pass the same values to a person. */
    alike |=
        context->history->ending == ENDING_DONE && ((shares && may_be_fallback(write, faulted)) ||
                                                    (is_only_ground && faulted->tool->optional));
    return alike && write->tool->writes != FACT_DECLARED && !write->nested
               ? context->verdict->operation
               : NOWHERE;
}

/* Any item of a faulted batch may have gone to such a tool, under other names. */
static size_t item_sent_elsewhere(const struct judge_context *context,
                                  const struct candidates *candidates, size_t index)
{
    const struct attempt *attempts = context->history->attempts, *write = &attempts[index];
    if (!candidates->item_marks.count || write->tool->writes == FACT_DECLARED || write->nested)
        return NOWHERE;
    return marks_find(&candidates->item_marks, attempts[context->verdict->attempt].tool->group,
                      write)
        .first;
}

/* An item that never took effect may have been sent again in a form that shares nothing with it. */
static size_t item_reworded(struct candidates *candidates, const struct attempt *write)
{
    size_t item = stacks_peek(&candidates->items_omitted, write->tool->group);
    if (item != NOWHERE)
        stacks_pop(&candidates->items_omitted, write->tool->group);
    return item;
}

/* Whether the operation is sent again after this write, and the tool takes that for a repeat. */
static bool is_replayed_after(const struct judge_context *context, size_t operation, size_t write)
{
    const struct operation *replayed = &context->verdict->linking.operations[operation];
    return replayed->first < write && replayed->last > write && !replayed->tool->idempotent &&
           replayed->intent != NOWHERE && context->verdict->outcomes[operation].effects.count == 1;
}

/* A refund may name an order, and not the id of the charge. */
static size_t step_undone_unnamed(const struct judge_context *context, size_t index)
{
    const struct history *history = context->history;
    const struct placement *placements = context->verdict->linking.placements;
    enum { LONGEST_WALK = 256 };
    for (size_t i = index; i-- > 0 && index - i <= LONGEST_WALK;)
        if (history->attempts[i].fate == FATE_ACCEPTED &&
            history->attempts[i].finished < history->attempts[index].finished &&
            is_replayed_after(context, placements[i].operation, index))
            return placements[i].operation;
    return NOWHERE;
}

/* Undoing may leave nothing of an operation: sent again under its key, that only replays its old
 * reply. An idempotent write that comes again puts the thing back. */
static size_t step_undone(const struct judge_context *context, const struct candidates *candidates,
                          size_t index)
{
    const struct linking *linking = &context->verdict->linking;
    const struct attempt *write = &context->history->attempts[index];
    size_t maker = makers_undone_by(&candidates->makers, write);
    if (maker == NOWHERE)
        return write->undo_named ? step_undone_unnamed(context, index) : NOWHERE;
    size_t undone = linking->placements[maker].operation;
    if (linking->placements[maker].undone_by ||
        (write->undo_unsure && !is_replayed_after(context, undone, index)))
        return NOWHERE;
    const struct operation *operation = &linking->operations[undone];
    return operation->tool->idempotent && operation->last > index ? NOWHERE : undone;
}

/* A surplus write is one that took effect and stands for nothing in the clean run. */
static void find_for_surplus(const struct judge_context *context, struct candidates *candidates,
                             size_t write)
{
    const struct possible_link links[] = {
        { step_redone(context, candidates, write), write, DOUBT_REDONE },
        { step_sent_elsewhere(context, write), write, DOUBT_FALLBACK },
        { item_sent_elsewhere(context, candidates, write), write, DOUBT_FALLBACK },
        { item_reworded(candidates, &context->history->attempts[write]), write, DOUBT_AMBIGUOUS },
        { step_undone(context, candidates, write), write, DOUBT_UNDONE },
    };
    for (size_t i = 0; i < COUNT(links) && follows_fault(context, write); i++)
        weigh(context, links[i]);
    /* It may be one that was never sent, at an address that is new in each run. */
    struct digest shape = context->history->attempts[write].shape;
    size_t moved = stacks_peek(&candidates->unsent, shape);
    if (moved != NOWHERE)
        stacks_pop(&candidates->unsent, shape);
    weigh(context, (struct possible_link){ moved, write, DOUBT_MOVED });
}

/* A write that took the next intent by its place may be an earlier step again: it has a field of
 * that step which its intent lacks, and none of its intent which that step lacks. */
static size_t step_in_wrong_place(const struct judge_context *context,
                                  const struct candidates *candidates, const struct attempt *write,
                                  const struct attempt *intended)
{
    const struct field_hashes *fields = &write->field_hashes;
    size_t earlier = NOWHERE;
    for (size_t i = 0; i < fields->count && earlier == NOWHERE; i++)
        if (!field_hashes_have(&intended->field_hashes, fields->items[i]))
            earlier = map_get(&candidates->fields,
                              digest_pair(write->tool->group, digest_number(fields->items[i])));
    if (earlier == NOWHERE || digest_present(write->identity))
        return NOWHERE;
    const struct attempt *step =
        &context->history->attempts[context->verdict->linking.operations[earlier].first];
    for (size_t i = 0; i < fields->count; i++)
        if (field_hashes_have(&intended->field_hashes, fields->items[i]) &&
            !field_hashes_have(&step->field_hashes, fields->items[i]))
            return NOWHERE;
    return earlier;
}

static void find_for_intended(const struct judge_context *context, struct candidates *candidates,
                              size_t own)
{
    const struct operation *operation = &context->verdict->linking.operations[own];
    const struct attempt *write = &context->history->attempts[operation->first];
    const struct attempt *intended = context->trial->rules.intents->items[operation->intent].first;
    if (intended->batch.position)
        marks_add(&candidates->intent_marks, intended, own);
    /* An item may come again under other names, so its values alone tell. */
    struct marked marked = marks_find(&candidates->intent_marks, write->tool->group, write);
    if (operation->by_position && follows_fault(context, operation->first))
        weigh(context, (struct possible_link){
                           marked.alone && marked.first != own
                               ? marked.first
                               : step_in_wrong_place(context, candidates, write, intended),
                           operation->first, DOUBT_REDONE });
    for (size_t i = 0; i < write->field_hashes.count; i++)
        if (field_hashes_have(&intended->field_hashes, write->field_hashes.items[i]))
            map_put(&candidates->fields,
                    digest_pair(write->tool->group, digest_number(write->field_hashes.items[i])),
                    own);
}

static void find_in_episode(const struct judge_context *context)
{
    const struct linking *linking = &context->verdict->linking;
    const struct intent *intents = context->trial->rules.intents->items;
    struct candidates candidates = { 0 };
    for (size_t i = linking->operation_count; i-- > 0 && !linking->operations[i].attempt_count;)
        stacks_push(&candidates.unsent, intents[linking->operations[i].intent].first->shape, i);
    for (size_t i = 0; i < context->history->attempt_count; i++) {
        const struct attempt *write = &context->history->attempts[i];
        size_t own = linking->placements[i].operation;
        const struct operation *operation = &linking->operations[own];
        if (operation->intent != NOWHERE)
            makers_add(&candidates.makers, context->history, i);
        if (write->faulted && write->batch.position)
            marks_add(&candidates.item_marks, write, own);
        if (operation->last == i && write->batch.position &&
            context->verdict->outcomes[own].omitted)
            stacks_push(&candidates.items_omitted, write->tool->group, own);
        if (operation->first != i)
            continue;
        if (operation->maybe_retry != NOWHERE)
            weigh_rewording(context, own, linking->operations[operation->maybe_retry].first);
        if (operation->intent == NOWHERE && context->verdict->outcomes[own].effects.count)
            find_for_surplus(context, &candidates, i);
        if (operation->intent != NOWHERE)
            find_for_intended(context, &candidates, own);
        if (operation->tool->idempotent || operation->intent != NOWHERE)
            map_put(&candidates.places, digest_number(write->place), own);
        if (operation->by_position)
            map_put(&candidates.varying, operation->tool->group, own);
    }
    map_release(&candidates.varying);
    map_release(&candidates.places);
    map_release(&candidates.fields);
    map_release(&candidates.makers);
    map_release(&candidates.item_marks);
    map_release(&candidates.intent_marks);
    stacks_release(&candidates.items_omitted);
    stacks_release(&candidates.unsent);
}

/* Weighs a write of another operation as the retry of one that is left with no clear answer. */
static void weigh_follower(const struct judge_context *context, size_t open, size_t write)
{
    const struct linking *linking = &context->verdict->linking;
    const struct attempt *attempts = context->history->attempts;
    const struct attempt *first = &attempts[open], *later = &attempts[write];
    size_t operation = linking->placements[open].operation;
    size_t last = linking->operations[operation].last;
    struct outcome *outcome = &context->verdict->outcomes[operation];
    bool comparable = digest_present(first->payload) && digest_present(later->payload);
    bool settled = attempts[last].answer == ANSWER_SUCCESS && (comparable || last < write);
    /* Of two calls that both made requests, the requests tell more. */
    if (settled || outcome->doubts || linking->placements[write].operation == operation ||
        (comparable && outcome->findings & BIT(FINDING_UNSUPPORTED_RETRY)) ||
        (first->wraps && later->wraps) ||
        !attempt_within(first, later, context->trial->rules.window))
        return;
    if (!comparable || !digest_equal(first->payload, later->payload)) {
        if (digest_present(first->identity) && digest_present(later->identity))
            return;
        if (first->topic.names == later->topic.names &&
            first->topic.values != later->topic.values) {
            outcome->other_topic = true;
            return;
        }
    }
    enum doubt reason = !comparable                                    ? DOUBT_NO_PAYLOAD
                        : digest_equal(first->payload, later->payload) ? DOUBT_OTHER_TRACE
                                                                       : DOUBT_REWORDED;
    weigh(context, (struct possible_link){ operation, write, reason });
}

/* After a write with no clear answer, the next one by each of its leads may be its retry. An
 * idempotent one is harmless if it is equal, and no retry if it is not. */
static void find_followers(const struct judge_context *context)
{
    const struct linking *linking = &context->verdict->linking;
    struct stacks waiting = { 0 };
    bool *unclear = xcalloc(linking->operation_count, sizeof(*unclear));
    for (size_t i = 0; i < context->history->attempt_count; i++) {
        const struct attempt *write = &context->history->attempts[i];
        struct ties ties = ties_of(context->history, i);
        bool *in_doubt = &unclear[linking->placements[i].operation];
        *in_doubt = !ties.succeeded && (*in_doubt || attempt_is_unclear(write));
        for (enum lead lead = 0; lead < LEAD_COUNT && !write->tool->idempotent; lead++) {
            struct digest key = { ties.leads[lead], ties.leads[lead] };
            size_t open;
            while (ties_answer_lead(&ties, lead) &&
                   (open = stacks_peek(&waiting, key)) != NOWHERE) {
                stacks_pop(&waiting, key);
                weigh_follower(context, open, i);
            }
            if (*in_doubt)
                stacks_push(&waiting, key, i);
        }
    }
    stacks_release(&waiting);
    free(unclear);
}

/* A try that was not recorded may have run, so only a key makes the next one safe. */
static void find_unseen_tries(const struct judge_context *context)
{
    for (size_t i = 0; i < context->history->attempt_count; i++) {
        const struct attempt *write = &context->history->attempts[i];
        size_t operation = context->verdict->linking.placements[i].operation;
        if (!write->earlier_try_unrecorded || write->tool->idempotent ||
            (digest_present(write->key) && write->tool->keys != FACT_ABSENT))
            continue;
        context->verdict->outcomes[operation].possible_retry = i;
        doubt(context, DOUBT_UNSEEN_TRY, operation);
    }
}

/* An equal write after a reply that the file lacks is a retry if that reply was an error. Where no
 * call has a result, results are just not recorded. */
static void find_unknown_replies(const struct judge_context *context)
{
    const struct linking *linking = &context->verdict->linking;
    const struct attempt *attempts = context->history->attempts;
    for (size_t i = 0; i < linking->operation_count; i++) {
        const struct operation *later = &linking->operations[i];
        if (later->repeats == NOWHERE)
            continue;
        const struct attempt *earlier = &attempts[linking->operations[later->repeats].last];
        bool has_result = attempts[later->last].answer == ANSWER_SUCCESS &&
                          attempts[later->last].reply_kind != REPLY_RESULTLESS;
        if ((earlier->reply_kind == REPLY_UNRECORDED ||
             (earlier->reply_kind == REPLY_RESULTLESS && has_result)) &&
            attempt_within(earlier, &attempts[later->first], context->trial->rules.window))
            weigh(context, (struct possible_link){ later->repeats, later->first, DOUBT_NO_REPLY });
    }
}

void judge_possible_links(const struct judge_context *context)
{
    enum mode mode = context->trial->rules.mode;
    bool fired = context->verdict->fired;
    if (mode == MODE_EPISODE && fired)
        find_in_episode(context);
    if (mode == MODE_LONE_EPISODE && fired)
        find_in_lone_episode(context);
    if (mode == MODE_IMPORTED) {
        find_followers(context);
        find_unseen_tries(context);
        find_unknown_replies(context);
    }
}
