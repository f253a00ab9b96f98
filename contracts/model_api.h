/* Calls by which an agent consults its model. They are POSTs, but change nothing. */
#pragma once

#include "contracts/call.h"

/* A write that was taken for one would never be tested, so a path alone is not enough wherever an
 * application might have the same one. */
bool is_model_call(struct call *call);
