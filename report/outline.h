/* What every format shows of a result, worded once: its parts, the grids, the findings grouped by
 * cause, and the headline. Strings here are users' text; each format escapes them. */
#pragma once

#include "report/fault_lines.h"
#include "report/questions.h"
#include "report/table.h"

/* By status: PASS, FAIL or UNKNOWN, and its tone. */
extern const char *const verdict_labels[];
extern const enum tone verdict_tones[];
/* By standing: as "known from the baseline", and its tone. */
extern const char *const standing_phrases[];
extern const enum tone standing_tones[];

/* Findings with one cause, or unknown parts with one reason. */
struct group {
    enum standing standing;
    const struct finding_text *finding; /* the one that shows the most; NULL for unknowns */
    const struct part_text *part;       /* that has it */
    const struct part_text **parts;     /* all that have this cause, the clean run aside */
    size_t part_count;
    /* In a sweep, groups that differ only in their tool are told once: the first of them leads. */
    const struct group *next_alike;
    bool leads;
};

/* What went wrong, as "POST /charges took effect twice". */
const char *group_title(const struct group *group);
/* "episode 2 and 5 others". The caller frees it. */
char *group_where(const struct group *group);

struct outline {
    const struct result *result;
    enum status status;
    struct part_text *parts; /* numbered as result_part numbers them */
    struct grids grids;
    struct fault_lines faults;
    struct group *groups; /* by standing, then in the order first seen */
    size_t group_count;
    struct question_texts questions;
    struct table table;
    char *headline;                        /* what follows PASS, FAIL or UNKNOWN */
    char *command;                         /* that made the result */
    char *clean_run;                       /* what it counted, in a sweep; else NULL */
    char *problem;                         /* or NULL */
    char *legend;                          /* of the grids */
    char *covered;                         /* what a sweep tested; else NULL */
    json_t *assumed, *notes, *not_covered; /* sentences */
};

/* Borrows the result. */
struct outline outline_of(const struct result *result);
void outline_release(struct outline *outline);
/* Whether a short report tells of the group. The line for restarts speaks for those not counted,
 * apart from the first where nothing else is wrong. */
bool outline_tells(const struct outline *outline, const struct group *group);
/* The part of a sweep that is most worth a look. */
const struct part *outline_first_look(const struct outline *outline);
