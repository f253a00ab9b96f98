/* An earlier report whose findings are excused, so that a gate can be adopted before all is fixed.
 * A finding is excused only by one with its code, tool and cause, for the same faulted write
 * or, in `detect`, the same incident. */
#pragma once

#include "review/result.h"

#define BASELINE_LIMIT ((size_t)256 << 20)

struct baseline;

/* Reads a report.json of the kind that this command makes. NULL and err on failure. */
struct baseline *baseline_load(const char *path, const char *command, struct error *err);
void baseline_free(struct baseline *baseline);
/* For `report`, which loads a baseline of any kind before it knows its own. True for NULL. */
bool baseline_suits(const struct baseline *baseline, const struct result *result,
                    struct error *err);
/* Excuses the known findings, and lists those that have gone. Does nothing for a NULL baseline. */
void baseline_apply(const struct baseline *baseline, struct result *result);
