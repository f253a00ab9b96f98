/* The text of a write, as the hashes by which the judge tells a rewording from an addition. */
#pragma once

#include "contracts/call.h"
#include "judge/history.h"

/* Of every value in its body that is not to be ignored, or of a body that is plain text. */
struct wording wording_of(struct call *write);
