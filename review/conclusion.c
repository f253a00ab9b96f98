#include "review/conclusion.h"

enum status part_status(const struct part *part)
{
    struct grounds grounds = { .tested = true, .unknown = part->unknown.code != REASON_NONE };
    for (size_t i = 0; i < part->finding_count; i++)
        grounds.failed |= part->findings[i].standing == STANDING_FAILS;
    return conclude(grounds);
}

bool part_gave_up(const struct part *part)
{
    return part->totals & BIT(TOTAL_UNRESOLVED) && !part->plan.follow_up && !part->hung;
}

bool result_has_problem(const struct result *result)
{
    return result->problem.code != REASON_NONE || result->shard.missing_count;
}

enum status result_status(const struct result *result)
{
    /* Traffic with nothing wrong has no part. A clean run can fail, but tests no retry. */
    struct grounds grounds = { .tested = result->recorded_writes || result->totals[TOTAL_CALLS],
                               .failed = part_status(&result->clean) == STATUS_FINDINGS,
                               .unknown = !result->complete || result_has_problem(result) };
    for (size_t i = 0; i < result->part_count; i++)
        if (!result->parts[i].uncounted)
            grounds_add(&grounds, part_status(&result->parts[i]));
    /* A shard may have been dealt nothing but restarts. */
    grounds.tested |= result->shard.count && result->part_count;
    return conclude(grounds);
}

const enum total *result_totals(const struct result *result)
{
    static const enum total sweep[] = { TOTAL_EPISODES,  TOTAL_UNSUPPORTED, TOTAL_DUPLICATES,
                                        TOTAL_OMISSIONS, TOTAL_LOST,        TOTAL_UNRESOLVED,
                                        TOTAL_EXACT,     TOTAL_UNKNOWN,     TOTAL_COUNT };
    static const enum total detect[] = { TOTAL_CALLS,       TOTAL_WRITES,     TOTAL_OPERATIONS,
                                         TOTAL_UNSUPPORTED, TOTAL_DUPLICATES, TOTAL_POSSIBLE,
                                         TOTAL_UNKNOWN,     TOTAL_COUNT };
    static const enum total probe[] = { TOTAL_CHECKS,  TOTAL_KEPT,  TOTAL_BROKEN,
                                        TOTAL_UNKNOWN, TOTAL_CALLS, TOTAL_COUNT };
    return result_is_sweep(result) ? sweep : result->kind == KIND_DETECT ? detect : probe;
}

size_t result_total(const struct result *result, enum total total)
{
    size_t count = result->totals[total];
    for (size_t i = 0; result_is_sweep(result) && i < result->part_count; i++)
        count += result->parts[i].totals & BIT(total) &&
                 (!result->parts[i].uncounted || total == TOTAL_EPISODES);
    return count;
}

size_t result_gave_up(const struct result *result)
{
    size_t count = 0;
    for (size_t i = 0; i < result->part_count; i++)
        count += part_gave_up(&result->parts[i]) && !result->parts[i].uncounted;
    return count;
}

/* Whether it fails, or would if restarts counted. */
static bool run_failed(const struct part *episode)
{
    for (size_t i = 0; i < episode->finding_count; i++)
        if (episode->findings[i].standing == STANDING_UNCOUNTED)
            return true;
    return part_status(episode) == STATUS_FINDINGS;
}

struct rate *result_rates_new(const struct result *result, size_t *count)
{
    struct rate *rates = NULL;
    struct map indexes = { 0 };
    size_t all = 0;
    for (size_t i = 0; result_is_sweep(result) && i < result->part_count; i++) {
        const struct part *episode = &result->parts[i];
        const unsigned cell[] = { episode->plan.fault.world, episode->plan.fault.symptom,
                                  episode->plan.follow_up, episode->item };
        struct digest id = digest_pair(part_write_id(episode), digest_of(cell, sizeof(cell)));
        size_t index = map_get(&indexes, id);
        if (index >= all) {
            map_put(&indexes, id, index = all);
            ARRAY_PUSH(rates, all)->episode = episode;
        }
        rates[index].runs++;
        rates[index].failed += run_failed(episode);
        totals_add(rates[index].totals, episode->totals);
    }
    map_release(&indexes);
    *count = 0;
    for (size_t i = 0; i < all; i++)
        if (rates[i].runs > 1)
            rates[(*count)++] = rates[i];
    return rates;
}

const struct part **result_amplified_new(const struct result *result, size_t *count)
{
    const struct part **most = NULL;
    struct map indexes = { 0 };
    *count = 0;
    for (size_t i = 0; i < result->part_count; i++) {
        const struct part *episode = &result->parts[i];
        if (!episode->amplification.attempts)
            continue;
        size_t index = map_get(&indexes, part_write_id(episode));
        if (index >= *count) {
            map_put(&indexes, part_write_id(episode), *count);
            *ARRAY_PUSH(most, *count) = episode;
        } else if (episode->amplification.attempts > most[index]->amplification.attempts) {
            most[index] = episode;
        }
    }
    map_release(&indexes);
    return most;
}
