/* The sightings of a trace: what each lookup showed of the writes before it. */
#include "contracts/lookup.h"
#include "review/trace_loader.h"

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

void read_lookup(struct loader *loader, const struct open_call *lookup, const struct record *shown)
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
