#include "judge/addresses.h"

#include "judge/lessons.h"
#include "judge/linker.h"

#include <stdlib.h>

struct addresses {
    const struct intents *intents;
    struct map known;     /* the tools of the clean run */
    struct map taken;     /* those that a write has, or stands for */
    struct stacks shaped; /* a shape, to the intents that have it, the earliest on top */
    struct map given;     /* a new tool, or a shape, to the intent that it got last */
};

struct addresses *addresses_new(const struct intents *intents)
{
    struct addresses *addresses = xcalloc(1, sizeof(*addresses));
    addresses->intents = intents;
    for (size_t i = intents->count; i-- > 0;) {
        const struct attempt *intended = intents->items[i].first;
        map_put(&addresses->known, intended->tool->id, i);
        if (intended->tool->idempotent)
            stacks_push(&addresses->shaped, intended->shape, i);
    }
    return addresses;
}

void addresses_free(struct addresses *addresses)
{
    if (!addresses)
        return;
    map_release(&addresses->known);
    map_release(&addresses->taken);
    map_release(&addresses->given);
    stacks_release(&addresses->shaped);
    free(addresses);
}

static const struct promises *tool_at(const struct addresses *addresses, size_t intent)
{
    return addresses->intents->items[intent].first->tool;
}

/* The intent whose tool this write would stand for, or NOWHERE. */
static size_t intent_for(struct addresses *addresses, const struct attempt *write)
{
    size_t intent = map_get(&addresses->given, write->tool->id);
    if (intent != NOWHERE || map_get(&addresses->known, write->tool->id) != NOWHERE)
        return intent;
    while ((intent = stacks_peek(&addresses->shaped, write->shape)) != NOWHERE &&
           map_get(&addresses->taken, tool_at(addresses, intent)->id) != NOWHERE)
        stacks_pop(&addresses->shaped, write->shape);
    return intent != NOWHERE ? intent : map_get(&addresses->given, write->shape);
}

static void give(struct addresses *addresses, struct attempt *write, size_t intent)
{
    map_put(&addresses->given, write->tool->id, intent);
    map_put(&addresses->given, write->shape, intent);
    write->tool = tool_at(addresses, intent);
    write->moved = true;
}

void addresses_guess(struct addresses *addresses, struct attempt *write)
{
    size_t intent = intent_for(addresses, write);
    if (intent != NOWHERE)
        give(addresses, write, intent);
    map_put(&addresses->taken, write->tool->id, 0);
}

bool addresses_settle(struct history *history, const struct intents *intents,
                      const struct lessons *lessons)
{
    struct addresses *addresses = addresses_new(intents);
    bool after_fault = false, wants_lessons = false;
    for (size_t i = 0; i < history->attempt_count; i++)
        map_put(&addresses->taken, history->attempts[i].tool->id, 0);
    for (size_t i = 0; i < history->attempt_count; i++) {
        struct attempt *write = &history->attempts[i];
        size_t intent = intent_for(addresses, write);
        after_fault |= history->side_fault && history->side_fault < write->sent.order;
        if (intent != NOWHERE) {
            struct digest tool = tool_at(addresses, intent)->id;
            /* Only this function has taken a tool that it offers. */
            bool moves = !after_fault || map_get(&addresses->taken, tool) != NOWHERE ||
                         (lessons && map_get(&lessons->moving_tools, tool) != NOWHERE);
            wants_lessons |= !moves;
            write->moved_unprompted = !after_fault;
            if (moves)
                give(addresses, write, intent);
            map_put(&addresses->taken, write->tool->id, 0);
        }
        after_fault |= write->faulted;
    }
    addresses_free(addresses);
    return wants_lessons;
}
