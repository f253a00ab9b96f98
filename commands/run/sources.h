/* A fingerprint of the agent's code, by which --resume notices that it has been edited. */
#pragma once

#include "support/digest.h"

/* Of the source files that the command names, and of those in and under the working folder. */
struct digest sources_digest(const char *const *command);
