#include "commands/run/resume.h"

#include "review/result.h"
#include "store/known_secrets.h"
#include "support/file.h"
#include "support/json.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct earlier_sweep {
    struct archive *archive;
    const struct planned **ended; /* NULL once taken */
    size_t ended_count, first;    /* all before the first have been taken */
    struct map copies;            /* the new number of each trace that was copied */
};

static char *subfolder(const char *folder, unsigned number)
{
    return xformat("%s/cut-short-%u", folder, number);
}

static unsigned count_subfolders(const char *folder)
{
    for (unsigned count = 0;; count++) {
        char *path = subfolder(folder, count + 1);
        bool exists = access(path, F_OK) == 0;
        free(path);
        if (!exists)
            return count;
    }
}

static bool has_episodes(const struct archive *archive)
{
    for (size_t i = 0; i < archive->journal.episode_count; i++)
        if (archive->journal.episodes[i].trace)
            return true;
    return false;
}

/* A stored word is compared up to its first credential. */
static bool same_words(const json_t *stored, const char *const *words)
{
    size_t count = 0;
    for (; words && words[count]; count++) {
        const char *word = json_string_value(json_array_get(stored, count));
        /* A sweep that stopped at this limit goes on under another. */
        if (word && count && text_equal(words[count - 1], "--max-model-calls"))
            continue;
        const char *mask = word ? strstr(word, MASK_START) : NULL;
        if (mask ? strncmp(word, words[count], (size_t)(mask - word)) != 0
                 : !text_equal(word, words[count]))
            return false;
    }
    return count == json_array_size(stored);
}

/* What differs, for a message, or NULL. */
static const char *difference(const json_t *run, const struct run_settings *settings)
{
    json_t *wanted = run_description_new(settings, "run"), *value;
    const char *name, *differs = NULL;
    json_object_foreach (wanted, name, value)
        if (!differs && !json_equal(value, json_object_get(run, name)))
            differs = text_equal(name, "version")     ? "another version of retrytrap"
                      : text_equal(name, "contracts") ? "other contracts"
                                                      : "other options";
    json_decref(wanted);
    if (!same_words(json_object_get(run, "command"), settings->command))
        return "another agent command";
    if (!differs && !same_words(json_object_get(run, "options"), settings->options))
        return "other options";
    return differs;
}

/* A resumed sweep may itself have been cut short before it had taken anything. */
static struct archive *open_latest(const char *folder, struct error *err)
{
    struct archive *archive = archive_open(folder, err);
    /* One that was killed at its very start does not say what it is. */
    const char *kind = archive ? jget_text(archive->journal.run, "kind") : NULL;
    if (kind && (!text_equal(kind, "run") || jget_bool(archive->journal.end, "complete"))) {
        error_format(err,
                     "%s holds no sweep that was cut short; choose another --out to sweep again",
                     folder);
        archive_close(archive);
        return NULL;
    }
    for (unsigned number = count_subfolders(folder); archive && number && !has_episodes(archive);
         number--) {
        char *path = subfolder(folder, number);
        archive_close(archive);
        archive = archive_open(path, err);
        free(path);
    }
    return archive;
}

static bool list_ended(struct earlier_sweep *earlier, struct error *err)
{
    const struct journal *journal = &earlier->archive->journal;
    for (size_t i = 0; i < journal->episode_count; i++) {
        struct judged_trace judged;
        if (!journal->episodes[i].trace)
            continue;
        if (!review_judge(earlier->archive->review, &journal->episodes[i], &judged, err))
            return false;
        if (!judged_trace_is_spoiled(&judged))
            *ARRAY_PUSH(earlier->ended, earlier->ended_count) = &journal->episodes[i];
        judged_trace_release(&judged);
    }
    return true;
}

static bool move_aside(const char *folder, struct error *err)
{
    static const char *const names[] = { STORE_FILE, STORE_FILE "-lock", REPORT_FILE };
    char *aside = subfolder(folder, count_subfolders(folder) + 1);
    bool ok = folder_create(aside, err);
    for (size_t i = 0; ok && i < COUNT(names); i++) {
        char *from = xformat("%s/%s", folder, names[i]), *to = xformat("%s/%s", aside, names[i]);
        ok = rename(from, to) == 0 || errno == ENOENT ||
             error_set(err, "cannot move %s: %s", from, strerror(errno));
        free(from);
        free(to);
    }
    free(aside);
    return ok;
}

static bool read_earlier(struct earlier_sweep *earlier, const char *folder,
                         const struct run_settings *settings, struct error *err)
{
    if (store_is_in_use(folder))
        return error_set(err, "the sweep in %s is still going", folder);
    if (!(earlier->archive = open_latest(folder, err)))
        return false;
    const char *differs =
        has_episodes(earlier->archive) ? difference(earlier->archive->journal.run, settings) : NULL;
    if (differs)
        return error_set(err, "the sweep in %s had %s; repeat its command, or choose another --out",
                         folder, differs);
    return (!has_episodes(earlier->archive) ||
            journal_add_unnamed(earlier->archive->journal.run, settings->contracts, err)) &&
           list_ended(earlier, err) && move_aside(folder, err);
}

struct earlier_sweep *earlier_sweep_open(const char *folder, const struct run_settings *settings,
                                         struct error *err)
{
    struct earlier_sweep *earlier = xcalloc(1, sizeof(*earlier));
    if (read_earlier(earlier, folder, settings, err))
        return earlier;
    error_format(err, "--resume: %s", err->message);
    earlier_sweep_close(earlier);
    return NULL;
}

void earlier_sweep_close(struct earlier_sweep *earlier)
{
    if (!earlier)
        return;
    archive_close(earlier->archive);
    map_release(&earlier->copies);
    free(earlier->ended);
    free(earlier);
}

static bool same_episode(const struct planned *a, const struct planned *b)
{
    const struct fault *x = &a->fault, *y = &b->fault;
    return a->follow_up == b->follow_up && text_equal(x->tool, y->tool) && x->nth == y->nth &&
           x->kind == y->kind && x->world == y->world && x->symptom == y->symptom &&
           x->failures == y->failures && x->lag == y->lag;
}

/* Gives its new number, or 0 if it cannot be read. */
static uint32_t copy_trace(struct earlier_sweep *earlier, struct store *store, uint32_t trace,
                           uint32_t *last_trace)
{
    struct error unused; /* the episode is then run again */
    size_t copy = map_get(&earlier->copies, digest_number(trace));
    if (copy != NOWHERE)
        return (uint32_t)copy;
    if (!store_copy_trace(store, ++*last_trace, earlier->archive->store, trace, &unused))
        return 0;
    map_put(&earlier->copies, digest_number(trace), *last_trace);
    return *last_trace;
}

bool earlier_sweep_take(struct earlier_sweep *earlier, const struct review *review,
                        struct planned *plan, uint32_t *last_trace)
{
    /* An agent that was edited, or now makes other writes, is swept from the start. */
    if (!earlier ||
        jget_int(earlier->archive->journal.run, "sources") != jget_int(review->run, "sources") ||
        earlier->archive->review->intents.count != review->intents.count ||
        !text_equal(earlier->archive->review->intended_tools, review->intended_tools))
        return false;
    while (earlier->first < earlier->ended_count && !earlier->ended[earlier->first])
        earlier->first++;
    for (size_t i = earlier->first; i < earlier->ended_count; i++) {
        const struct planned *ended = earlier->ended[i];
        if (!ended || !same_episode(ended, plan))
            continue;
        earlier->ended[i] = NULL;
        uint32_t clean = copy_trace(earlier, review->store,
                                    ended->clean_run ? ended->clean_run : CLEAN_TRACE, last_trace);
        uint32_t trace = copy_trace(earlier, review->store, ended->trace, last_trace);
        if (!clean || !trace)
            return false;
        plan->fault.target = ended->fault.target;
        plan->clean_run = clean;
        plan->trace = trace;
        plan->replayed = ended->replayed;
        return true;
    }
    return false;
}
