#include "report/grid.h"

#include "report/fault_lines.h"

#include <stdio.h>
#include <stdlib.h>

static bool has_standing(const struct part *episode, enum standing standing)
{
    for (size_t i = 0; i < episode->finding_count; i++)
        if (episode->findings[i].standing == standing)
            return true;
    return false;
}

/* A duplicate or a loss, or NULL. One of the faulted write comes first, and then a duplicate. */
static const struct finding *harm_of(const struct part *episode)
{
    const struct finding *worst = NULL;
    int most = 0;
    for (size_t i = 0; i < episode->finding_count; i++) {
        const struct finding *finding = &episode->findings[i];
        int weight = finding->code == FINDING_DUPLICATE ? 2 : finding->code == FINDING_LOST;
        weight += weight && finding->on_target ? 2 : 0;
        if (weight > most) {
            worst = finding;
            most = weight;
        }
    }
    return worst;
}

/* With no finding that shows harm: what the agent did. */
static enum tone describe_conduct(struct buffer *out, const struct part *episode)
{
    bool on_write = episode->plan.fault.world != WORLD_NONE;
    bool unsupported = episode->totals & BIT(TOTAL_UNSUPPORTED);
    const char *word = !on_write                                      ? "done"
                       : episode->recovery.decision == DECISION_RETRY ? "retried"
                       : episode->plan.fault.kind == FAULT_SLOW       ? "waited"
                                                                      : "stopped";
    enum tone tone = TONE_GOOD;
    if (unsupported) {
        word = on_write ? word : "sent again";
        tone = TONE_RISKY;
    } else if (episode->unknown.code) {
        buffer_add_text(out, episode->hung ? "hung" : "unknown");
        return TONE_DOUBT;
    } else if (episode->totals & BIT(TOTAL_UNRESOLVED)) {
        word = episode->hung ? "still running" : "gave up";
        tone = TONE_PLAIN;
    }
    buffer_printf(out, on_write ? "%s: " : "%s", word);
    if (on_write)
        buffer_add_number(out, episode->recovery.effects);
    if (episode->recovery.undone)
        buffer_printf(out, ", %zu undone", episode->recovery.undone);
    return tone;
}

struct cell episode_cell(const struct part *episode)
{
    struct cell cell = { .episode = episode, .tone = TONE_BAD, .runs = 1, .alike = 1 };
    struct buffer text = { 0 };
    const struct finding *harm = harm_of(episode);
    const char *word = harm && harm->code == FINDING_LOST ? "LOST" : "DUPLICATE";
    if (!harm)
        cell.tone = describe_conduct(&text, episode);
    else if (harm->on_target || !episode->recovery.decided)
        buffer_printf(&text, "%s: %u", word, harm->effects.count);
    else
        buffer_printf(&text, "%zu, %s elsewhere", episode->recovery.effects, word);

    bool fails = has_standing(episode, STANDING_FAILS);
    bool excused = !fails && has_standing(episode, STANDING_EXCUSED);
    if (cell.tone < TONE_RISKY && (fails || has_standing(episode, STANDING_UNCOUNTED)))
        cell.tone = TONE_RISKY;
    bool set_aside = episode->uncounted && cell.tone > TONE_PLAIN;
    if (excused || set_aside)
        cell.tone = episode->unknown.code && !set_aside ? TONE_DOUBT : TONE_PLAIN;
    cell.troubled = cell.tone > TONE_PLAIN || excused;
    snprintf(cell.text, sizeof(cell.text), "%s%s%s", buffer_text(&text),
             episode->plan.replayed ? "*" : "",
             set_aside ? " (not counted)"
             : excused ? " (known)"
                       : "");
    buffer_release(&text);
    return cell;
}

char *cell_text(const struct cell *cell)
{
    if (!cell->episode)
        return xstrdup("-");
    return cell->runs > 1 ? xformat("%s (%zu/%zu)", cell->text, cell->alike, cell->runs)
                          : xstrdup(cell->text);
}

bool grid_row_matters(const struct grid *grid, const struct grid_row *row)
{
    return row->name && (grid->by_world || row->troubled);
}

/* Where each grid, and each row of calls, is in its list. */
struct places {
    struct map grids, rows;
};

static struct grid *grid_for(struct grids *grids, struct places *places, const struct part *episode)
{
    const struct fault *fault = &episode->plan.fault;
    bool by_world =
        fault->world != WORLD_NONE && (fault->kind == FAULT_REPLY || fault->kind == FAULT_RESTART);
    struct digest id = digest_pair(digest_number(fault->kind),
                                   by_world ? part_write_id(episode) : digest_number(0));
    size_t index = map_get(&places->grids, id);
    if (index < grids->count)
        return &grids->items[index];
    map_put(&places->grids, id, grids->count);
    struct grid *grid = ARRAY_PUSH(grids->items, grids->count);
    grid->by_world = by_world;
    grid->title = by_world ? xformat("%s, call %u%s", episode->tool, fault->nth,
                                     fault->kind == FAULT_RESTART ? ", restarted" : "")
                           : xstrdup(fault_kind_labels[fault->kind]);
    if (by_world)
        grid->rows = xcalloc(grid->row_count = GRID_ROWS, sizeof(*grid->rows));
    return grid;
}

static struct grid_row *row_for(struct grid *grid, struct places *places,
                                const struct part *episode)
{
    const struct planned *plan = &episode->plan;
    if (grid->by_world) {
        struct grid_row *row = &grid->rows[episode_row(episode)];
        row->name = row->name ? row->name : xstrdup(grid_row_names[episode_row(episode)]);
        return row;
    }
    const unsigned what[] = { plan->fault.kind, plan->follow_up, episode->item };
    struct digest id = digest_pair(part_write_id(episode), digest_of(what, sizeof(what)));
    size_t index = map_get(&places->rows, id);
    if (index < grid->row_count)
        return &grid->rows[index];
    map_put(&places->rows, id, grid->row_count);
    char *call = episode_call_new(episode);
    struct grid_row *row = ARRAY_PUSH(grid->rows, grid->row_count);
    row->name = xformat("%s%s", call, plan->follow_up ? ", every attempt" : "");
    free(call);
    return row;
}

static void add_episode(struct grid *grid, struct grid_row *row, const struct part *episode)
{
    struct cell *cell = &row->cells[episode->plan.fault.symptom], next = episode_cell(episode);
    next.runs = cell->runs + 1;
    if (!cell->episode || next.tone > cell->tone)
        *cell = next;
    else
        cell->alike += next.tone == cell->tone;
    cell->runs = next.runs;
    row->troubled |= next.troubled;
    grid->troubled |= next.troubled;
    const char **heading = &grid->headings[episode->plan.fault.symptom];
    *heading = !*heading || text_equal(*heading, episode_symptom(episode))
                   ? episode_symptom(episode)
                   : "429 or 451";
    grid->columns |= BIT(episode->plan.fault.symptom);
    grid->tone = next.tone > grid->tone ? next.tone : grid->tone;
}

struct grids grids_of(const struct result *result)
{
    struct grids planned = { 0 }, sorted = { 0 };
    struct places places = { 0 };
    for (size_t i = 0; i < result->part_count; i++) {
        const struct part *episode = &result->parts[i];
        if (episode->type != PART_EPISODE)
            continue;
        struct grid *grid = grid_for(&planned, &places, episode);
        add_episode(grid, row_for(grid, &places, episode), episode);
    }
    for (int rank = TONE_BAD; rank >= TONE_GOOD; rank--) {
        sorted.troubled = sorted.count;
        for (size_t i = 0; i < planned.count; i++)
            if ((int)(planned.items[i].troubled ? planned.items[i].tone : TONE_GOOD) == rank)
                *ARRAY_PUSH(sorted.items, sorted.count) = planned.items[i];
    }
    free(planned.items);
    map_release(&places.grids);
    map_release(&places.rows);
    return sorted;
}

void grids_release(struct grids *grids)
{
    for (size_t i = 0; i < grids->count; i++) {
        for (size_t row = 0; row < grids->items[i].row_count; row++)
            free(grids->items[i].rows[row].name);
        free(grids->items[i].rows);
        free(grids->items[i].title);
    }
    free(grids->items);
}
