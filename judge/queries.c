#include "judge/queries.h"

bool *queries_find(const struct history *history)
{
    struct map asked = { 0 }, wrote = { 0 };
    for (size_t i = 0; i < history->attempt_count; i++) {
        const struct attempt *attempt = &history->attempts[i];
        if (attempt->faulted || attempt->wraps ||
            (attempt->fate == FATE_ACCEPTED && !attempt->only_asked))
            map_put(&wrote, attempt->tool->id, i);
        else if (attempt->only_asked)
            map_put(&asked, attempt->tool->id, i);
    }
    bool *is_query = xcalloc(history->attempt_count, sizeof(*is_query));
    for (size_t i = 0; i < history->attempt_count; i++) {
        struct digest tool = history->attempts[i].tool->id;
        is_query[i] = map_get(&asked, tool) != NOWHERE && map_get(&wrote, tool) == NOWHERE;
    }
    map_release(&asked);
    map_release(&wrote);
    return is_query;
}
