/* One entry of a contract's `tools`, read in two steps, since a lookup may come before its write.
 */
#pragma once

#include "contracts/fields.h"
#include "contracts/reader.h"

/* A tool that is being read, with the nodes that it came from. */
struct draft {
    struct tool *tool;
    const struct node *node;
    const struct node *fields[TOOL_FIELD_COUNT];
    const char *effect; /* in lower case, or NULL */
};

/* Fills a zeroed draft with all but `looks_up` and `by`. */
bool read_tool(struct reader *reader, const struct node *member, struct draft *draft);
/* Ties a lookup to the write that it names, and reads `by`. */
bool read_join(struct reader *reader, struct draft *lookup, const struct tool *write);
