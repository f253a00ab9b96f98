/* The tools that an agent offers its model, and those that its conversations show a call to. A
 * tool that is never called is never tested. No I/O. */
#pragma once

#include "contracts/call.h"

/* Each is a set of names, or NULL. */
struct model_tools {
    json_t *offered, *called;
    bool hidden; /* the provider keeps earlier turns, so the calls cannot be seen */
};

void model_tools_add(struct model_tools *tools, struct call *model_call);
/* The first few that were never called, less those named like a read, as "a, b"; or NULL. */
char *model_tools_unused_new(const struct model_tools *tools);
void model_tools_release(struct model_tools *tools);
