/* What a result comes to. All of it is worked out from the parts when asked, so it holds after
 * shards are merged and a baseline is applied. */
#pragma once

#include "review/result.h"

enum status part_status(const struct part *part);
/* Whether the agent ended with no claim of completion, though it had a chance to finish. */
bool part_gave_up(const struct part *part);
enum status result_status(const struct result *result);
/* Whether something keeps the whole from being judged: its `problem`, or a missing shard. */
bool result_has_problem(const struct result *result);

/* The totals that this kind of result has, in the order shown, up to TOTAL_COUNT. */
const enum total *result_totals(const struct result *result);
size_t result_total(const struct result *result, enum total total);

/* How many of the episodes that count gave up. */
size_t result_gave_up(const struct result *result);

/* An episode that was run several times. */
struct rate {
    const struct part *episode; /* its first run */
    size_t runs, failed, totals[TOTAL_COUNT];
};

/* The caller frees both of these arrays. */
struct rate *result_rates_new(const struct result *result, size_t *count);
/* For each write that shows its amplification, the episode with the most attempts. */
const struct part **result_amplified_new(const struct result *result, size_t *count);
