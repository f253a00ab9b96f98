/* A sweep's episodes as grids. A write has one for its lost replies and one for its restarts, with
 * a row for each world. Each other kind of fault has one grid, with a row for each call. */
#pragma once

#include "report/parts.h"

/* From best to worst. */
enum tone { TONE_GOOD, TONE_PLAIN, TONE_DOUBT, TONE_RISKY, TONE_BAD };

struct cell {
    const struct part *episode; /* the worst of its repeats; NULL where none was planned */
    enum tone tone;
    bool troubled; /* it fails, or is unknown, or would fail but for the baseline */
    char text[64];
    size_t runs, alike; /* repeats, and those with this tone */
};

/* What became of an episode, as "DUPLICATE: 2" or "gave up: 0". */
struct cell episode_cell(const struct part *episode);
/* With the share of its repeats, or "-" where none was planned. The caller frees it. */
char *cell_text(const struct cell *cell);

struct grid_row {
    char *name; /* NULL for a world that has no episode */
    struct cell cells[SYMPTOM_COUNT];
    bool troubled;
};

struct grid {
    char *title;
    struct grid_row *rows;
    size_t row_count;
    unsigned columns;                    /* a mask of symptoms */
    const char *headings[SYMPTOM_COUNT]; /* of those columns */
    enum tone tone;                      /* its worst */
    bool by_world, troubled;
};

struct grids {
    struct grid *items; /* those with trouble first, worst first; else in the plan's order */
    size_t count, troubled;
};

/* Borrows the result. */
struct grids grids_of(const struct result *result);
void grids_release(struct grids *grids);
/* Whether a short report shows the row: every world of a write, but only calls with trouble. */
bool grid_row_matters(const struct grid *grid, const struct grid_row *row);
