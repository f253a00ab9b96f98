#include "proxy/store/leftovers.h"

#include "proxy/store/record.h"

#include <stdlib.h>

/* "Exists already" or "is gone", said of what the clean run made or removed. */
void leftovers_note_answer(struct leftovers *leftovers, uint32_t trace, struct attempt *attempt,
                           const struct message *reply)
{
    int status = reply ? reply->status : 0;
    if (trace == CLEAN_TRACE && attempt->fate == FATE_ACCEPTED)
        map_put(&leftovers->accepted, attempt->payload, CLEAN_TRACE);
    else if (trace != CLEAN_TRACE &&
             (status == 404 || status == 409 || status == 410 || status == 422))
        attempt->inherited = map_get(&leftovers->accepted, attempt->payload) != NOWHERE;
}

void leftovers_note_effect(struct leftovers *leftovers, uint32_t trace, struct attempt *attempt,
                           const char *effect_id)
{
    if (digest_present(attempt->key)) {
        struct digest both = digest_pair(attempt->key, attempt->effect);
        size_t first = map_get(&leftovers->keyed, both);
        if (first == NOWHERE)
            map_put(&leftovers->keyed, both, trace);
        attempt->inherited = first != NOWHERE && first != trace;
    }
    /* An id of the clean run under a new key is a stub's constant, and names no effect. */
    size_t owner = map_get(&leftovers->effects, attempt->effect);
    if (trace != CLEAN_TRACE && owner != NOWHERE && digest_present(attempt->key) &&
        !attempt->inherited && !attempt->tool->idempotent)
        attempt->effect_unsure = true;
    if (trace == CLEAN_TRACE) {
        map_put(&leftovers->effects, attempt->effect, trace);
        map_put(&leftovers->clean, attempt->payload, leftovers->id_count);
        *ARRAY_PUSH(leftovers->ids, leftovers->id_count) = xstrdup(effect_id);
    }
}

const char *leftovers_clean_effect(const struct leftovers *leftovers, struct digest payload)
{
    size_t index = map_get(&leftovers->clean, payload);
    return index == NOWHERE ? NULL : leftovers->ids[index];
}

void leftovers_release(struct leftovers *leftovers)
{
    map_release(&leftovers->keyed);
    map_release(&leftovers->clean);
    map_release(&leftovers->accepted);
    map_release(&leftovers->effects);
    for (size_t i = 0; i < leftovers->id_count; i++)
        free(leftovers->ids[i]);
    free(leftovers->ids);
}
