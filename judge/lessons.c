#include "judge/lessons.h"

#include <stdlib.h>

void lessons_add(struct lessons *lessons, const struct history *history,
                 const struct verdict *verdict)
{
    for (size_t i = 0; i < history->attempt_count; i++) {
        const struct attempt *write = &history->attempts[i];
        if (write->moved_unprompted)
            map_put(&lessons->moving_tools, write->tool->id, 0);
        struct retry_observation seen = verdict->linking.placements[i].observed;
        if (!seen.first_hand)
            continue;
        /* The user's own count settles what the replies left open. */
        if (seen.result == REPEAT_IN_DOUBT && history->counted)
            seen.result =
                verdict->findings & BIT(FINDING_DUPLICATE) ? REPEAT_AS_PROMISED : REPEAT_HARMLESS;
        seen.first_hand = seen.id_unsure = false;
        size_t index = map_get(&lessons->by_subject, seen.subject);
        if (index >= lessons->count) {
            map_put(&lessons->by_subject, seen.subject, lessons->count);
            *ARRAY_PUSH(lessons->observations, lessons->count) = seen;
        } else if (seen.result == REPEAT_AS_PROMISED ||
                   (lessons->observations[index].result != REPEAT_AS_PROMISED &&
                    seen.result > lessons->observations[index].result)) {
            lessons->observations[index] = seen;
        }
    }
}

const struct retry_observation *lessons_find(const struct lessons *lessons, struct digest subject)
{
    size_t index = lessons ? map_get(&lessons->by_subject, subject) : NOWHERE;
    return index == NOWHERE ? NULL : &lessons->observations[index];
}

void lessons_release(struct lessons *lessons)
{
    map_release(&lessons->by_subject);
    map_release(&lessons->moving_tools);
    free(lessons->observations);
    *lessons = (struct lessons){ 0 };
}
