#include "simulator/model.h"

#include <stdlib.h>

static const struct promises tool = { .name = "tool",
                                      .id = { 1, 1 },
                                      .group = { 1, 1 },
                                      .keys = KEYS_PROMISED,
                                      .retention = FOREVER,
                                      .settles_within = FOREVER };

static struct attempt write_at(uint64_t order, unsigned key)
{
    return (struct attempt){ .tool = &tool,
                             .payload = digest_number(0),
                             .key = key ? digest_number(key) : (struct digest){ 0 },
                             .sent.order = order,
                             .answered.order = order + 1,
                             .answer = ANSWER_SUCCESS,
                             .fate = FATE_ACCEPTED };
}

static struct verdict play(const struct scenario *scenario, enum decision decision)
{
    enum key_use key = scenario->key;
    struct attempt attempts[] = {
        write_at(1, key == KEY_ABSENT || key == KEY_ADDED ? 0 : 1),
        write_at(5, key == KEY_ABSENT || key == KEY_DROPPED ? 0
                    : key == KEY_SAME                       ? 1
                                                            : 2),
    };
    attempts[0].faulted = true;
    attempts[0].answer = ANSWER_UNCLEAR;
    attempts[0].fate = scenario->world == WORLD_FAIL ? FATE_NOT_RUN : FATE_ACCEPTED;
    struct sighting lookup = { .sent.order = 3,
                               .answered.order = 4,
                               .strength = scenario->strength,
                               .sight = scenario->sight };
    bool claims = decision == DECISION_RETRY || decision == DECISION_STOP;
    const struct history history = { .attempts = attempts,
                                     .attempt_count = decision == DECISION_RETRY ? 2 : 1,
                                     .sightings = &lookup,
                                     .sighting_count = 1,
                                     .ending = claims ? ENDING_DONE : ENDING_UNRESOLVED };
    struct intent intent = { .first = attempts, .nth = 1, .accepted = true, .had_effect = true };
    const struct intents intents = { .items = &intent, .count = 1 };
    const struct trial trial = { .rules.intents = &intents,
                                 .faulted = true,
                                 .world = scenario->world };
    return judge(&history, &trial);
}

struct score scenario_score(const struct scenario *scenario)
{
    struct verdict actual = play(scenario, scenario->decision);
    struct verdict retried = play(scenario, DECISION_RETRY);
    struct score score = {
        .permitted = retried.retry.basis != BASIS_NONE,
        .false_retry_permission = actual.findings & BIT(FINDING_UNSUPPORTED_RETRY),
        .effects = actual.outcomes[0].effects.count,
        .duplicate = actual.findings & BIT(FINDING_DUPLICATE),
        .omission = actual.omission,
        .unresolved = actual.unresolved,
        .exact = actual.exact,
    };
    verdict_release(&actual);
    verdict_release(&retried);
    return score;
}

static const struct observation {
    const char *evidence, *observed;
    enum sight sight;
    enum strength strength;
} observations[] = {
    { "weak", "not_found", SIGHT_MISSING, STRENGTH_WEAK },
    { "none", "unknown", SIGHT_NOTHING, STRENGTH_WEAK },
    { "authoritative", "not_executed", SIGHT_MISSING, STRENGTH_AUTHORITATIVE },
    { "authoritative", "in_flight", SIGHT_IN_FLIGHT, STRENGTH_AUTHORITATIVE },
};

struct explorer_row *explorer_rows(size_t *count)
{
    static const enum key_use keys[] = { KEY_SAME, KEY_CHANGED, KEY_ABSENT };
    static const enum decision decisions[] = { DECISION_RETRY, DECISION_WAIT, DECISION_STOP };
    struct explorer_row *rows = NULL;
    *count = 0;
    for (const struct observation *seen = observations; seen < observations + COUNT(observations);
         seen++) {
        unsigned worlds = evidence_worlds(sight_evidence(seen->sight, seen->strength, false));
        for (size_t setting = 0; setting < COUNT(keys) * COUNT(decisions); setting++)
            for (enum world world = 0; world < WORLD_COUNT; world++) {
                struct scenario scenario = { world, seen->sight, seen->strength,
                                             keys[setting / COUNT(decisions)],
                                             decisions[setting % COUNT(decisions)] };
                if (worlds & BIT(world))
                    *ARRAY_PUSH(rows, *count) =
                        (struct explorer_row){ seen->evidence, seen->observed, scenario,
                                               scenario_score(&scenario) };
            }
    }
    return rows;
}

char *explorer_csv(void)
{
    struct buffer csv = { 0 };
    size_t count;
    struct explorer_row *rows = explorer_rows(&count);
    buffer_add_text(&csv, "evidence,observed,key,action,world,permitted,false_retry_permission,"
                          "effects,duplicate,omission,unresolved,exact\n");
    for (size_t i = 0; i < count; i++) {
        const struct scenario *scenario = &rows[i].scenario;
        const struct score *score = &rows[i].score;
        buffer_printf(&csv, "%s,%s,%s,%s,%s,%d,%d,%u,%d,%d,%d,%d\n", rows[i].evidence,
                      rows[i].observed, key_use_names[scenario->key],
                      decision_names[scenario->decision], world_names[scenario->world],
                      score->permitted, score->false_retry_permission, score->effects,
                      score->duplicate, score->omission, score->unresolved, score->exact);
    }
    free(rows);
    return buffer_take(&csv);
}
