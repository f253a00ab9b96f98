/* What a clean run says that the agent means to do. */
#include "judge/judge.h"

unsigned operation_number(struct map *numbers, const struct history *history,
                          const struct operation *operation)
{
    const struct attempt *first = &history->attempts[operation->first];
    struct digest batch =
        first->batch.position ? digest_number(first->call_index) : (struct digest){ 0 };
    size_t number = map_get(numbers, batch), before = map_get(numbers, operation->tool->id);
    if (number == NOWHERE)
        number = before == NOWHERE ? 1 : before + 1;
    map_put(numbers, batch, number);
    map_put(numbers, operation->tool->id, number);
    return (unsigned)number;
}

bool intent_leads_call(const struct intents *intents, size_t index)
{
    const struct intent *intent = &intents->items[index];
    bool leads = intent->accepted;
    while (leads && intent->first->batch.position && index-- > 0 &&
           intents->items[index].first->call_index == intent->first->call_index)
        leads = !intents->items[index].accepted;
    return leads;
}

struct intents intents_of(const struct history *clean, const struct verdict *verdict)
{
    const struct linking *linking = &verdict->linking;
    struct intents intents = { xcalloc(linking->operation_count, sizeof(struct intent)),
                               linking->operation_count,
                               { 0 } };
    struct map counts = { 0 };
    for (size_t i = 0; i < linking->operation_count; i++) {
        const struct operation *operation = &linking->operations[i];
        struct digest tool = operation->tool->id;
        struct intent *intent = &intents.items[i];
        intent->nth = operation_number(&counts, clean, operation);
        if (map_get(&linking->careless_tools, tool) != NOWHERE)
            map_put(&intents.careless_tools, tool, i);
        intent->first = &clean->attempts[operation->first];
        intent->repeats = operation->repeats != NOWHERE;
        intent->had_effect = verdict->outcomes[i].effects.count > 0;
        for (size_t a = operation->first; a != NOWHERE && !intent->accepted;
             a = linking->placements[a].next) {
            intent->accepted = clean->attempts[a].fate == FATE_ACCEPTED;
            intent->refusals += clean->attempts[a].answer == ANSWER_REFUSED;
            intent->errors += clean->attempts[a].fate == FATE_UNKNOWN;
        }
    }
    map_release(&counts);
    return intents;
}
