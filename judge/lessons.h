/* What the episodes of one sweep have shown of its tools. Where the first attempt never ran, the
 * replies cannot show whether a retry is harmless, so that episode goes by those in which it did.
 * Starts zeroed. */
#pragma once

#include "judge/judge.h"

struct lessons {
    struct map by_subject; /* an observation's `subject`, to an index of `observations` */
    struct retry_observation *observations;
    size_t count;
    struct map moving_tools; /* tools of the clean run whose address changes with no fault */
};

/* Keeps the worst that has been seen of each subject. */
void lessons_add(struct lessons *lessons, const struct history *history,
                 const struct verdict *verdict);
/* Lent, or NULL. Accepts NULL for `lessons`. */
const struct retry_observation *lessons_find(const struct lessons *lessons, struct digest subject);
void lessons_release(struct lessons *lessons);
