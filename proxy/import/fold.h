/* Makes one call of a call and those that were made for it, such as a tool's HTTP requests. */
#pragma once

#include "proxy/import/intake.h"

struct layer {
    struct entry entry;      /* examined */
    const struct tool *tool; /* NULL if nothing of it is to be stored */
};

/* The outer call takes from the inner ones what they know better: the key, the payload, what the
 * tool really replied. Where inner calls are retries of one another they are added to the intake
 * too, under `scope`. Releases the inner layers. `is_mcp`: HTTP only carries the outer call. */
void fold_layers(struct intake *intake, struct layer *outer, struct layer *inner, size_t count,
                 uint64_t scope, bool is_mcp);
