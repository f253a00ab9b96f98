/* A write that the clean run lacks may undo an earlier one by its id, as a DELETE or a refund does.
 * Doing that operation again afterwards is then neither an unsupported retry nor a duplicate. */
#include "judge/context.h"

void makers_add(struct map *makers, const struct history *history, size_t attempt)
{
    const struct attempt *write = &history->attempts[attempt];
    for (size_t i = 0; i < COUNT(write->made); i++)
        if (write->made[i])
            map_put(makers, digest_number(write->made[i]), attempt);
}

size_t makers_undone_by(const struct map *makers, const struct attempt *write)
{
    size_t maker = NOWHERE;
    for (size_t i = 0; i < write->undoes.count && maker == NOWHERE; i++)
        maker = map_get(makers, digest_number(write->undoes.items[i]));
    return write->fate == FATE_ACCEPTED ? maker : NOWHERE;
}

/* Whether the attempt only got the maker's reply again. The mock acts out a guessed key, and so
 * shows nothing. */
static bool only_replayed(const struct judge_context *context, size_t maker, size_t index)
{
    const struct attempt *made = &context->history->attempts[maker],
                         *write = &context->history->attempts[index];
    const struct retry_observation *seen = &context->verdict->linking.placements[index].observed;
    bool observed = seen->first_hand && seen->result == REPEAT_HARMLESS && !seen->id_unsure &&
                    (seen->safeguard == SAFEGUARD_KEY || seen->safeguard == SAFEGUARD_OTHER_KEY);
    return write->made[0] == made->made[0] && !write->tool->idempotent &&
           (observed || (write->tool->keys == FACT_DECLARED && digest_same(made->key, write->key)));
}

static void note_undoing(const struct judge_context *context, size_t maker, size_t undo)
{
    const struct attempt *attempts = context->history->attempts;
    struct linking *linking = &context->verdict->linking;
    size_t operation = linking->placements[maker].operation,
           first = linking->operations[operation].first;
    struct outcome *outcome = &context->verdict->outcomes[operation];
    bool done_again = false, replayed = false;
    for (size_t i = first; i != NOWHERE; i = linking->placements[i].next) {
        done_again |=
            i > undo && attempts[i].made[0] && attempts[i].made[0] != attempts[maker].made[0];
        replayed |= i > undo && only_replayed(context, maker, i);
    }
    outcome->replayed_after_undoing |=
        replayed && !done_again && outcome->effects.count == 1 + outcome->effects.undone;
    if (!done_again || linking->placements[maker].undone_by)
        return;
    outcome->effects.undone++;
    for (size_t i = first; i < undo; i = linking->placements[i].next)
        if (attempts[i].made[0] == attempts[maker].made[0] || attempts[i].fate != FATE_ACCEPTED)
            linking->placements[i].undone_by = undo;
}

void judge_undoing(const struct judge_context *context)
{
    const struct linking *linking = &context->verdict->linking;
    struct map makers = { 0 };
    for (size_t i = 0; i < context->history->attempt_count; i++) {
        size_t maker = makers_undone_by(&makers, &context->history->attempts[i]);
        if (linking->operations[linking->placements[i].operation].intent != NOWHERE)
            makers_add(&makers, context->history, i);
        else if (maker != NOWHERE && !context->history->attempts[i].undo_unsure)
            note_undoing(context, maker, i);
    }
    map_release(&makers);
}
