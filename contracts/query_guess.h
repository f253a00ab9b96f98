/* Calls that the defaults take for writes, and whose name and reply show that they only read. */
#pragma once

#include "contracts/call.h"

/* Whether a call that no contract describes, and that got this success, only asked for something:
 * a search that made nothing, or an OAuth token. */
bool call_only_asked(struct call *call, const struct message *reply);
