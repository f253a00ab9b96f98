/* Values inside JSON, addressed and compared as contracts do it. */
#pragma once

#include "support/memory.h"

#include <jansson.h>
#include <stdbool.h>

/* The value at a dotted name such as "data.0.id", lent; NULL if absent. "" is the root itself. */
json_t *value_at(json_t *root, const char *name);
/* Sets it, making objects on the way. Takes the reference. */
void value_put(json_t *root, const char *name, json_t *value);
/* A string as it is, anything else as compact JSON. The caller frees it. */
NEVER_NULL char *value_text(const json_t *value);
/* Equal, taking 7 and "7" for the same, since paths, queries and forms have only strings. False
 * if either is NULL. */
bool value_matches(const json_t *a, const json_t *b);
