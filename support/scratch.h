/* Private temporary folders. Each is locked while its owner lives, so those that a killed process
 * left behind can be told apart; the next process that makes one in the same place removes them. */
#pragma once

#include "support/error.h"

struct scratch {
    char *path; /* NULL if there is no folder */
    int lock;
};

/* Makes it in $TMPDIR, or in /tmp if that is unset or `suits`, which may be NULL, turns it down. */
bool scratch_create(struct scratch *scratch, bool (*suits)(const char *parent), struct error *err);
/* Removes the folder and all in it. Accepts a scratch that is all zeros. */
void scratch_remove(struct scratch *scratch);
