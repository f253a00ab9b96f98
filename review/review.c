#include "review/review.h"

#include "judge/addresses.h"
#include "support/json.h"

#include <stdlib.h>

/* How long after an unanswered write an equal one is its retry, in what `serve` records. */
#define RECORDING_WINDOW (600 * SECOND)

void judged_trace_release(struct judged_trace *judged)
{
    verdict_release(&judged->verdict);
    trace_release(&judged->trace);
}

bool judged_trace_is_spoiled(const struct judged_trace *judged)
{
    return !judged->trace.end || jget_text(judged->trace.end, "problem");
}

char *intended_tools(const struct intents *intents)
{
    enum { MOST_LISTED = 12 };
    struct buffer list = { 0 };
    size_t listed = 0;
    for (size_t i = 0; i < intents->count && listed <= MOST_LISTED; i++) {
        const struct intent *intent = &intents->items[i];
        bool is_new = intent->nth == 1 && intent->first->batch.position <= 1;
        if (is_new)
            buffer_printf(&list, "%s%s", listed ? ", " : "",
                          listed < MOST_LISTED ? intent->first->tool->name : "and more");
        listed += is_new;
    }
    return buffer_take(&list);
}

struct message *review_request_new(const struct review *review, const struct trace *trace,
                                   size_t attempt)
{
    return store_message(review->store, trace->id, history_call(&trace->history, attempt)->record);
}

static struct earlier_effects *earlier_effects_of(struct review *review)
{
    return review->served || jget_bool(review->run, "reset") ? NULL : &review->earlier_effects;
}

static bool load(const struct review *review, uint32_t id, struct earlier_effects *earlier_effects,
                 struct trace *trace, struct error *err)
{
    if (!trace_load(review->store, review->contracts, id, earlier_effects, trace, err))
        return false;
    if (jget_bool(review->run, "finds_queries"))
        trace_set_queries_aside(trace);
    return true;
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
    *review = (struct review){
        .store = store, .contracts = contracts, .run = run, .served = jget_is(run, "kind", "serve")
    };
    const json_t *fail_on = json_object_get(run, "fail_on");
    for (enum finding_code code = 0; code < FINDING_COUNT; code++)
        if (fail_on ? jarray_has(fail_on, finding_names[code]) : FAILING_FINDINGS & BIT(code))
            review->fail_on |= BIT(code);
    struct judged_trace *clean = &review->clean;
    if (!load(review, CLEAN_TRACE, earlier_effects_of(review), &clean->trace, err)) {
        review_free(review);
        return NULL;
    }
    read_expectations(review);
    int64_t window = review->served ? RECORDING_WINDOW : jget_int(run, "window");
    enum mode mode = review->served                   ? MODE_RECORDED
                     : jget_is(run, "kind", "detect") ? MODE_IMPORTED
                                                      : MODE_CLEAN_RUN;
    const struct trial trial = { .rules = { .mode = mode,
                                            .window = window,
                                            .asks_of_repeats = jget_bool(run, "asks_of_repeats"),
                                            .expectations = review->expectations,
                                            .expectation_count = review->expectation_count } };
    clean->verdict = judge(&clean->trace.history, &trial);
    if (!review->served)
        review->intents = intents_of(&clean->trace.history, &clean->verdict);
    review->intended_tools = intended_tools(&review->intents);
    size_t index;
    json_t *trace;
    json_array_foreach (json_object_get(run, "fresh_runs"), index, trace)
        if (!review_add_fresh_run(review, (uint32_t)json_integer_value(trace), err)) {
            review_free(review);
            return NULL;
        }
    return review;
}

void review_free(struct review *review)
{
    if (!review)
        return;
    for (size_t i = 0; i < review->clean_run_count; i++) {
        intents_release(&review->clean_runs[i]->intents);
        judged_trace_release(&review->clean_runs[i]->clean);
        free(review->clean_runs[i]);
    }
    free(review->clean_runs);
    map_release(&review->clean_run_of);
    fresh_runs_release(&review->fresh_runs);
    lessons_release(&review->lessons);
    intents_release(&review->intents);
    judged_trace_release(&review->clean);
    earlier_effects_release(&review->earlier_effects);
    free(review->expectations);
    free(review->intended_tools);
    free(review);
}

static bool judge_clean(struct review *review, uint32_t trace, struct judged_trace *judged,
                        struct error *err)
{
    if (!load(review, trace, NULL, &judged->trace, err))
        return false;
    const struct trial trial = { .rules = { .mode = MODE_CLEAN_RUN,
                                            .expectations = review->expectations,
                                            .expectation_count = review->expectation_count } };
    judged->verdict = judge(&judged->trace.history, &trial);
    return true;
}

const struct clean_run *review_clean_run(struct review *review, uint32_t trace, struct error *err)
{
    size_t index = map_get(&review->clean_run_of, digest_number(trace));
    if (index != NOWHERE)
        return review->clean_runs[index];
    struct clean_run *clean_run = xcalloc(1, sizeof(*clean_run));
    if (!judge_clean(review, trace, &clean_run->clean, err)) {
        free(clean_run);
        return NULL;
    }
    clean_run->intents = intents_of(&clean_run->clean.trace.history, &clean_run->clean.verdict);
    map_put(&review->clean_run_of, digest_number(trace), review->clean_run_count);
    *ARRAY_PUSH(review->clean_runs, review->clean_run_count) = clean_run;
    return clean_run;
}

bool review_add_fresh_run(struct review *review, uint32_t trace, struct error *err)
{
    struct judged_trace run = { 0 };
    if (!load(review, trace, NULL, &run.trace, err))
        return false;
    addresses_settle(&run.trace.history, &review->intents, NULL);
    fresh_runs_add(&review->fresh_runs, judged_trace_is_spoiled(&run) ? NULL : &run.trace.history,
                   &review->intents);
    trace_release(&run.trace);
    return true;
}

static bool asks_of_omissions(const struct review *review)
{
    return jget_bool(review->run, "asks_of_omissions") && review->fail_on & BIT(FINDING_LOST) &&
           jget_bool(review->clean.trace.end, "model_in_loop");
}

/* An episode's list has the conversations after its fault. One that is not known may be new. */
static bool has_new_conversation(const struct trace *episode, const struct trace *clean)
{
    const json_t *later = json_object_get(episode->end, "conversations");
    struct map known = { 0 };
    size_t index;
    json_t *hash;
    json_array_foreach (json_object_get(clean->end, "conversations"), index, hash)
        map_put(&known, digest_number((uint64_t)json_integer_value(hash)), 0);
    bool has_new = !later && jget_bool(episode->end, "model_in_loop");
    json_array_foreach (later, index, hash)
        has_new |= json_is_null(hash) ||
                   map_get(&known, digest_number((uint64_t)json_integer_value(hash))) == NOWHERE;
    map_release(&known);
    return has_new;
}

static bool judge_episode(struct review *review, const struct planned *episode,
                          struct judged_trace *judged, struct error *err)
{
    *judged = (struct judged_trace){ 0 };
    if (episode->is_clean)
        return judge_clean(review, episode->trace, judged, err);
    const struct clean_run *clean_run =
        episode->clean_run ? review_clean_run(review, episode->clean_run, err) : NULL;
    if ((episode->clean_run && !clean_run) ||
        !load(review, episode->trace, earlier_effects_of(review), &judged->trace, err))
        return false;
    judged->episode = episode;
    judged->intents = clean_run ? &clean_run->intents : review->served ? NULL : &review->intents;
    bool wants_lessons = judged->intents && addresses_settle(&judged->trace.history,
                                                             judged->intents, &review->lessons);
    if (episode->replayed)
        history_replay(&judged->trace.history, episode->fault.world);
    const struct trial trial = {
        .rules = { .mode = judged->intents ? MODE_EPISODE : MODE_LONE_EPISODE,
                   .intents = judged->intents },
        .target = episode->fault.target,
        .world = episode->fault.world,
        .usual = &(clean_run ? &clean_run->clean : &review->clean)->trace.history.aftermath,
        .claimed_by_exit = !jget_bool(judged->trace.end, "claim_stated"),
        .model_told = has_new_conversation(&judged->trace, &review->clean.trace),
        .fresh_runs = asks_of_omissions(review) ? &review->fresh_runs : NULL,
        .lessons = &review->lessons,
        .follow_up = episode->follow_up
    };
    judged->verdict = judge(&judged->trace.history, &trial);
    judged->verdict.wants_lessons |= wants_lessons;
    if (!judged_trace_is_spoiled(judged))
        lessons_add(&review->lessons, &judged->trace.history, &judged->verdict);
    return true;
}

static bool learn_from_all(struct review *review, struct error *err)
{
    const struct journal *journal = review->unread;
    review->unread = NULL;
    for (size_t i = 0; i < journal->episode_count; i++) {
        const struct planned *episode = &journal->episodes[i];
        struct judged_trace judged;
        if (!episode->trace || episode->replayed || episode->is_clean)
            continue;
        if (!judge_episode(review, episode, &judged, err))
            return false;
        judged_trace_release(&judged);
    }
    return true;
}

bool review_judge(struct review *review, const struct planned *episode, struct judged_trace *judged,
                  struct error *err)
{
    if (!judge_episode(review, episode, judged, err))
        return false;
    if (!judged->verdict.wants_lessons || !review->unread)
        return true;
    judged_trace_release(judged);
    return learn_from_all(review, err) && judge_episode(review, episode, judged, err);
}

struct archive *archive_over(struct store *store, struct error *err)
{
    struct archive *archive = xcalloc(1, sizeof(*archive));
    const struct journal *journal = &archive->journal;
    archive->store = store;
    if (journal_load(store, &archive->journal, err) &&
        (archive->contracts = journal_contracts_new(journal->run, err)) &&
        (archive->review = review_new(store, archive->contracts, journal->run, err))) {
        archive->review->unread = journal;
        return archive;
    }
    archive_close(archive);
    return NULL;
}

struct archive *archive_open(const char *path, struct error *err)
{
    struct store *store = store_open(path, err);
    struct archive *archive = store ? archive_over(store, err) : NULL;
    if (archive)
        archive->owns_store = true;
    else
        store_close(store);
    return archive;
}

void archive_close(struct archive *archive)
{
    if (!archive)
        return;
    review_free(archive->review);
    contracts_free(archive->contracts);
    journal_release(&archive->journal);
    if (archive->owns_store)
        store_close(archive->store);
    free(archive);
}
