#include "proxy/report/review.h"

#include "support/json.h"

#include <stdlib.h>

void hearing_release(struct hearing *hearing)
{
    verdict_release(&hearing->verdict);
    trace_release(&hearing->trace);
}

const char *hearing_problem(const struct hearing *hearing)
{
    return hearing->trace.end ? jget_text(hearing->trace.end, "problem")
                              : "the run was interrupted before this part ended; run it again";
}

static struct leftovers *leftovers_of(struct review *review)
{
    return jget_bool(review->run, "reset") ? NULL : &review->leftovers;
}

static void read_expectations(struct review *review)
{
    const struct history *history = &review->clean.trace.history;
    const char *name;
    json_t *count;
    json_object_foreach (json_object_get(review->run, "expect"), name, count) {
        const struct tool *declared = contracts_find(review->contracts, name);
        const struct promises *tool = declared && declared->role == ROLE_WRITE && declared->declared
                                          ? &declared->promises
                                          : NULL;
        for (size_t i = 0; i < history->attempt_count && !tool; i++)
            if (text_equal(history->attempts[i].tool->name, name))
                tool = history->attempts[i].tool;
        if (tool)
            *ARRAY_PUSH(review->expectations, review->expectation_count) =
                (struct expectation){ tool, (size_t)json_integer_value(count) };
        else
            review->unknown_tool = name;
    }
}

struct review *review_new(struct store *store, struct contracts *contracts, const json_t *run,
                          struct error *err)
{
    struct review *review = xmalloc(sizeof(*review));
    *review = (struct review){ .store = store, .contracts = contracts, .run = run };
    const json_t *fail_on = json_object_get(run, "fail_on");
    for (enum finding_code code = 0; code < FINDING_COUNT; code++)
        if (fail_on ? jarray_has(fail_on, finding_names[code]) : FAILING_FINDINGS & BIT(code))
            review->fail_on |= BIT(code);
    struct hearing *clean = &review->clean;
    if (!trace_load(store, contracts, CLEAN_TRACE, leftovers_of(review), &clean->trace, err)) {
        review_free(review);
        return NULL;
    }
    read_expectations(review);
    const struct trial trial = { .rules = { .expectations = review->expectations,
                                            .expectation_count = review->expectation_count } };
    clean->verdict = judge(&clean->trace.history, &trial);
    review->intents = intents_of(&clean->trace.history, &clean->verdict);
    return review;
}

void review_free(struct review *review)
{
    if (!review)
        return;
    intents_release(&review->intents);
    hearing_release(&review->clean);
    leftovers_release(&review->leftovers);
    free(review->expectations);
    free(review);
}

bool review_hear(struct review *review, const struct planned *episode, struct hearing *hearing,
                 struct error *err)
{
    *hearing = (struct hearing){ .episode = episode };
    if (!trace_load(review->store, review->contracts, episode->trace, leftovers_of(review),
                    &hearing->trace, err))
        return false;
    if (episode->replayed)
        history_replay(&hearing->trace.history, episode->fault.world);
    const struct trial trial = { .rules.intents = &review->intents,
                                 .faulted = true,
                                 .target = episode->fault.target,
                                 .world = episode->fault.world,
                                 .follow_up = episode->follow_up };
    hearing->verdict = judge(&hearing->trace.history, &trial);
    return true;
}

struct archive *archive_open(const char *path, struct error *err)
{
    struct archive *archive = xcalloc(1, sizeof(*archive));
    const struct journal *journal = &archive->journal;
    bool ok = (archive->store = store_open(path, err)) &&
              journal_load(archive->store, &archive->journal, err) &&
              (archive->contracts = journal_contracts_new(journal->run, err)) &&
              (archive->review = review_new(archive->store, archive->contracts, journal->run, err));
    for (size_t i = 0; ok && i < journal->episode_count; i++)
        if (journal->episodes[i].fault.target >= archive->review->intents.count)
            ok = error_set(err, "%s is damaged: its plan names a write that it lacks", path);
    if (ok)
        return archive;
    archive_close(archive);
    return NULL;
}

void archive_close(struct archive *archive)
{
    if (!archive)
        return;
    review_free(archive->review);
    contracts_free(archive->contracts);
    journal_release(&archive->journal);
    store_close(archive->store);
    free(archive);
}
