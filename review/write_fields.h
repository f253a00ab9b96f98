/* The fields of stored writes by their selectors, to say how two writes differ and which fields
 * could name an operation. */
#pragma once

#include "review/findings.h"

/* One attempt of some trace. */
struct stored_write {
    const struct trace *trace;
    size_t attempt;
};

const struct tool *stored_write_tool(struct stored_write write);
/* The clean run's first attempt at one of the intents that the source's episode went by. */
struct stored_write intended_write(const struct part_source *source, size_t intent);
/* An operation's first attempt, or the clean run's if it was never sent. */
struct stored_write first_write(const struct part_source *source, size_t operation);

/* An object from selector to text, of the path's parameters, the query and the body, less the key
 * and what is ignored. A long value is cut, and ends in its digest. */
json_t *write_fields_new(const struct review *review, struct stored_write write);

struct write_comparison {
    json_t *first, *second;     /* as write_fields_new gives them */
    json_t *shared, *differing; /* lists of selectors */
    json_t *intended;           /* the fields of the clean run's distinct writes to that tool */
};

/* `shared` has only a few, and first those in which the clean run's writes differ. */
struct write_comparison compare_writes(const struct part_source *source, struct stored_write first,
                                       struct stored_write second);
void write_comparison_release(struct write_comparison *comparison);
/* Whether these selectors, as an `identity`, would keep the clean run's writes apart. */
bool keeps_intents_apart(const struct write_comparison *comparison, const json_t *selectors);
