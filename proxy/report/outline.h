/* What every rendering of a report shows, worked out once from its JSON: the grids, the findings
 * grouped by cause, and the headline. Strings here are users' text; the renderer escapes them. */
#pragma once

#include "proxy/report/report.h"

/* From best to worst. */
enum tone { TONE_GOOD, TONE_PLAIN, TONE_DOUBT, TONE_RISKY, TONE_BAD };

struct cell {
    const json_t *episode; /* the worst of its repeats; NULL where none was planned */
    enum tone tone;
    char text[48];
    size_t runs, alike; /* repeats, and those with this tone */
};

/* What became of an episode, as "DUPLICATE: 2" or "gave up: 0". */
struct cell episode_cell(const json_t *episode);

/* A row for each world, then one for follow-ups. */
enum { GRID_ROWS = WORLD_COUNT + 1 };
extern const char *const grid_row_names[GRID_ROWS];
size_t episode_row(const json_t *episode);

/* The episodes of one write. */
struct grid {
    const char *tool;
    json_int_t nth;
    struct cell cells[GRID_ROWS][SYMPTOM_COUNT];
};

bool grid_has_row(const struct grid *grid, size_t row);
bool grid_has_column(const struct grid *grid, enum symptom symptom);

/* Findings with one cause, or unknown episodes with one reason. */
struct group {
    const json_t *finding; /* the most telling one; NULL for unknowns */
    const json_t *episode; /* that has it; NULL for the clean run */
    size_t episodes;       /* how many have this cause */
    bool fails;
    const json_t *last; /* the episode counted last */
};

struct outline {
    struct grid *grids;
    size_t grid_count;
    struct group *findings; /* in the order first seen */
    size_t finding_count;
    struct group *unknowns;
    size_t unknown_count;
    char *headline; /* what follows PASS, FAIL or UNKNOWN */
    char *covered;  /* what was tested */
};

/* Borrows report. */
struct outline outline_of(const json_t *report);
void outline_release(struct outline *outline);
