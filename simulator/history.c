#include "simulator/history.h"

#include <stdlib.h>

static int compare_traits(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

void traits_sort(struct traits *traits)
{
    if (traits->count)
        qsort(traits->items, traits->count, sizeof(*traits->items), compare_traits);
}

bool traits_have(const struct traits *traits, uint64_t trait)
{
    return traits->count &&
           bsearch(&trait, traits->items, traits->count, sizeof(trait), compare_traits);
}

bool attempt_is_unclear(const struct attempt *attempt)
{
    return attempt->answer == ANSWER_UNCLEAR || attempt->answer == ANSWER_CUT ||
           attempt->answer == ANSWER_CONFLICT;
}

bool attempt_within(const struct attempt *attempt, const struct attempt *later, int64_t window)
{
    int64_t since = attempt->answered.time == FOREVER ? attempt->sent.time : attempt->answered.time;
    return later->sent.time - since <= window;
}

void history_release(struct history *history)
{
    for (size_t i = 0; i < history->attempt_count; i++)
        free(history->attempts[i].traits.items);
    free(history->attempts);
    free(history->sightings);
    *history = (struct history){ 0 };
}
