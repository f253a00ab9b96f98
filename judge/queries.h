/* Tools that were taken for writes, and that a history shows to be queries. */
#pragma once

#include "judge/history.h"

/* For each attempt, whether its tool is a query: every success of that tool only asked for
 * something, and none of its calls was faulted or sent writes of its own. The caller frees it. */
bool *queries_find(const struct history *history);
