/* Routes and names as a contract has to spell them. */
#pragma once

#include "support/buffer.h"

/* Parameters get plain, distinct names, and spaces and what is not ASCII are percent-encoded. The
 * caller frees it. */
NEVER_NULL char *route_spelled_new(const char *route);
/* Adds to a name the text's letters, digits and `kept` marks, with one underscore for each run of
 * anything else. The text may be NULL. */
void name_add_words(struct buffer *out, const char *text, const char *kept);
