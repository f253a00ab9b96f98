#include "proxy/report/outline.h"

#include "support/json.h"

#include <stdio.h>
#include <stdlib.h>

const char *const grid_row_names[GRID_ROWS] = {
    [WORLD_FAIL] = "never ran",         [WORLD_COMMIT] = "committed, reply lost",
    [WORLD_LATE] = "commits late",      [WORLD_STALE] = "committed, lookup stale",
    [WORLD_COUNT] = "every reply lost",
};

static json_int_t most_effects(const json_t *episode)
{
    json_int_t most = 0;
    size_t index;
    json_t *operation;
    json_array_foreach (json_object_get(episode, "operations"), index, operation)
        if (jget_int(operation, "effects") > most)
            most = jget_int(operation, "effects");
    return most;
}

struct cell episode_cell(const json_t *episode)
{
    struct cell cell = { .episode = episode, .tone = TONE_GOOD, .runs = 1, .alike = 1 };
    const char *word = jget_is(episode, "decision", "retry") ? "retried" : "stopped";
    json_int_t effects = jget_int(episode, "effects");
    if (jget_bool(episode, "duplicate") || jget_bool(episode, "lost")) {
        cell.tone = TONE_BAD;
        word = jget_bool(episode, "duplicate") ? "DUPLICATE" : "LOST";
        effects = jget_bool(episode, "duplicate") ? most_effects(episode) : 0;
    } else if (jget_bool(episode, "unsupported_retry")) {
        cell.tone = TONE_RISKY;
        word = "retried";
    } else if (jget_text(episode, "unknown")) {
        cell.tone = TONE_DOUBT;
        snprintf(cell.text, sizeof(cell.text), "unknown");
        return cell;
    } else if (jget_bool(episode, "unresolved")) {
        cell.tone = TONE_PLAIN;
        word = "gave up";
    }
    if (cell.tone < TONE_RISKY && report_part_fails(episode))
        cell.tone = TONE_RISKY;
    snprintf(cell.text, sizeof(cell.text), "%s: %" JSON_INTEGER_FORMAT "%s", word, effects,
             jget_bool(episode, "replayed") ? "*" : "");
    return cell;
}

static size_t index_in(const char *const *names, const json_t *episode, const char *member)
{
    const char *name = jget_text(episode, member);
    int index = name ? word_index(names, name) : 0;
    return index < 0 ? 0 : (size_t)index;
}

size_t episode_row(const json_t *episode)
{
    return jget_bool(episode, "follow_up") ? WORLD_COUNT : index_in(world_names, episode, "world");
}

bool grid_has_row(const struct grid *grid, size_t row)
{
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        if (grid->cells[row][symptom].episode)
            return true;
    return false;
}

bool grid_has_column(const struct grid *grid, enum symptom symptom)
{
    for (size_t row = 0; row < GRID_ROWS; row++)
        if (grid->cells[row][symptom].episode)
            return true;
    return false;
}

static void place(struct outline *outline, struct map *grids, const json_t *episode)
{
    const char *tool = jget_text(episode, "tool");
    json_int_t nth = jget_int(episode, "nth");
    struct digest write = digest_pair(digest_text(tool), digest_number((uint64_t)nth));
    size_t index = map_get(grids, write);
    if (index >= outline->grid_count) {
        map_put(grids, write, index = outline->grid_count);
        struct grid *grid = ARRAY_PUSH(outline->grids, outline->grid_count);
        grid->tool = tool;
        grid->nth = nth;
    }
    struct cell *cell =
        &outline->grids[index]
             .cells[episode_row(episode)][index_in(symptom_names, episode, "symptom")];
    struct cell next = episode_cell(episode);
    next.runs = cell->runs + 1;
    if (!cell->episode || next.tone > cell->tone)
        *cell = next;
    else
        cell->alike += next.tone == cell->tone;
    cell->runs = next.runs;
}

static struct group *join(struct group **groups, size_t *count, struct map *by_text,
                          const char *text, const json_t *episode)
{
    struct digest key = digest_text(text);
    size_t index = map_get(by_text, key);
    if (index >= *count) {
        map_put(by_text, key, index = *count);
        ARRAY_PUSH(*groups, *count)->episode = episode;
    }
    struct group *group = &(*groups)[index];
    group->episodes += episode && episode != group->last;
    group->last = episode;
    return group;
}

/* A duplicate shows the harm that the retry beside it only risked. */
static int weight(const json_t *finding)
{
    return !finding ? 0
                    : 1 + 2 * jget_bool(finding, "fails") + jget_is(finding, "code", "duplicate");
}

static void group_findings(struct outline *outline, struct map *causes, const json_t *part,
                           const json_t *episode)
{
    size_t index;
    json_t *finding;
    json_array_foreach (json_object_get(part, "findings"), index, finding) {
        struct group *group = join(&outline->findings, &outline->finding_count, causes,
                                   jget_text(finding, "cause"), episode);
        group->fails |= jget_bool(finding, "fails");
        if (weight(finding) > weight(group->finding)) {
            group->finding = finding;
            group->episode = episode;
        }
    }
}

struct tally {
    size_t follow_ups, unresolved, failed;
    unsigned worlds, symptoms;
};

static void add_counts(struct buffer *out, const json_t *summary, size_t failed)
{
    static const char *const parts[][2] = { { "unsupported_retries", "an unsupported retry" },
                                            { "duplicates", "a duplicate" },
                                            { "lost", "lost work" } };
    size_t total = (size_t)jget_int(summary, "episodes");
    for (size_t i = 0; i < COUNT(parts); i++) {
        size_t count = (size_t)jget_int(summary, parts[i][0]);
        if (count && out->len)
            buffer_printf(out, ", %zu %s", count, parts[i][1]);
        else if (count)
            buffer_printf(out, "%zu of %zu episode%s had %s", count, total, plural(total),
                          parts[i][1]);
    }
    if (!out->len && failed)
        buffer_printf(out, "%zu of %zu episode%s had a finding that fails the run", failed, total,
                      plural(total));
}

static char *headline_of(const json_t *report, const struct tally *tally)
{
    const json_t *summary = json_object_get(report, "summary");
    size_t total = (size_t)jget_int(summary, "episodes");
    size_t unknown = (size_t)jget_int(summary, "unknown");
    struct buffer out = { 0 };
    add_counts(&out, summary, tally->failed);
    if (report_part_fails(json_object_get(report, "clean")))
        buffer_printf(&out, "%sthe clean run itself has a finding", out.len ? "; " : "");
    if (!out.len && total > unknown)
        buffer_printf(&out, "no unsupported retry, duplicate or lost work in %zu episode%s",
                      total - unknown, plural(total - unknown));
    if (tally->unresolved)
        buffer_printf(&out, "; %zu %s left unresolved", tally->unresolved,
                      tally->unresolved == 1 ? "was" : "were");
    if (unknown)
        buffer_printf(&out, "%s%zu%s could not be judged", out.len ? "; " : "", unknown,
                      out.len        ? ""
                      : unknown == 1 ? " episode"
                                     : " episodes");
    if (!out.len)
        buffer_add_text(&out, "no episode was run");
    return buffer_take(&out);
}

static void add_names(struct buffer *out, const char *const *names, unsigned mask)
{
    for (unsigned i = 0; mask >> i; i++)
        if (mask & BIT(i))
            buffer_printf(out, "%s%s", names[i], mask >> (i + 1) ? ", " : "");
}

static char *covered_of(const json_t *report, size_t writes, const struct tally *tally)
{
    size_t seen = json_array_size(json_object_get(json_object_get(report, "clean"), "operations"));
    struct buffer out = { 0 };
    if (writes < seen)
        buffer_printf(&out, "%zu of the clean run's %zu writes", writes, seen);
    else
        buffer_printf(&out, "%zu write%s", writes, plural(writes));
    buffer_add_text(&out, tally->worlds == ALL_WORLDS ? " in all four worlds" : " in only: ");
    if (tally->worlds != ALL_WORLDS)
        add_names(&out, world_short_names, tally->worlds);
    buffer_add_text(&out, "; symptoms: ");
    add_names(&out, symptom_names, tally->symptoms);
    if (tally->follow_ups)
        buffer_printf(&out, "; %zu follow-up%s with every reply lost", tally->follow_ups,
                      plural(tally->follow_ups));
    return buffer_take(&out);
}

struct outline outline_of(const json_t *report)
{
    struct outline outline = { 0 };
    struct map grids = { 0 }, causes = { 0 }, reasons = { 0 };
    struct tally tally = { 0 };
    size_t index;
    json_t *episode;
    group_findings(&outline, &causes, json_object_get(report, "clean"), NULL);
    json_array_foreach (json_object_get(report, "episodes"), index, episode) {
        place(&outline, &grids, episode);
        group_findings(&outline, &causes, episode, episode);
        if (jget_text(episode, "unknown"))
            join(&outline.unknowns, &outline.unknown_count, &reasons, jget_text(episode, "unknown"),
                 episode);
        bool follow_up = jget_bool(episode, "follow_up");
        tally.follow_ups += follow_up;
        tally.unresolved += !follow_up && jget_bool(episode, "unresolved");
        tally.failed += report_part_fails(episode);
        tally.worlds |= BIT(index_in(world_names, episode, "world"));
        tally.symptoms |= BIT(index_in(symptom_names, episode, "symptom"));
    }
    outline.headline = headline_of(report, &tally);
    outline.covered = covered_of(report, outline.grid_count, &tally);
    map_release(&grids);
    map_release(&causes);
    map_release(&reasons);
    return outline;
}

void outline_release(struct outline *outline)
{
    free(outline->grids);
    free(outline->findings);
    free(outline->unknowns);
    free(outline->headline);
    free(outline->covered);
}
