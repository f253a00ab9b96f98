/* One part of a result in words. */
#pragma once

#include "report/findings.h"

/* A row for each world, then two for follow-ups. */
enum { ROW_ALL_LOST = WORLD_COUNT, ROW_NONE_ARRIVES, GRID_ROWS };
extern const char *const grid_row_names[GRID_ROWS];
size_t episode_row(const struct part *episode);
/* What an episode strikes: "POST /issues, call 1" or "model call 2". The caller frees it. */
char *episode_call_new(const struct part *episode);
/* As the agent saw it: mail has 451 for the symptom 429. */
const char *episode_symptom(const struct part *episode);
/* "POST /issues, call 1: commits late, timeout", a case's name, or "the clean run". The caller
 * frees it. */
char *part_title(const struct part *part);

/* The command that made a result, with the options that say what it ran against. The caller frees
 * it. */
char *command_new(const struct result *result);

struct part_text {
    const struct part *facts;
    char *title;
    char *unknown, *rerun; /* or NULL */
    json_t *places;        /* strings: where a case is in the input */
    struct finding_text *findings;
};

/* Borrows the part. */
struct part_text part_text_of(const struct result *result, const struct part *part);
void part_text_release(struct part_text *text);

/* An imported attempt's place and answer; and its time, or null. */
json_t *place_where_new(const struct place *place);
json_t *place_time_new(const struct place *place);
