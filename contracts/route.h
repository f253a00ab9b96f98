/* Paths and the routes that describe them. Segments compare percent-decoded, and a trailing slash
 * counts for nothing. A path ends at its query, so a whole target will do for one. */
#pragma once

#include "support/buffer.h"
#include "support/digest.h"

#include <jansson.h>

/* Whether the path fits a route such as /calls/{sid}.json. Adds the parameters to `parameters`
 * unless that is NULL. */
bool route_matches(const char *route, const char *path, json_t *parameters);
/* Higher for the route that says more: literal segments first, then partly literal ones. */
uint64_t route_specificity(const char *route);
/* Adds the route of a path that no contract describes, with its ids shown as {id}. */
void route_guess(struct buffer *out, const char *path);

/* Whether the path is `base` or lies under it. */
bool path_within(const char *path, const char *base);
/* Whether this is a segment, with or without an ending such as .json. */
bool path_has_segment(const char *path, const char *text);
/* The last segment, decoded. The caller frees it. */
NEVER_NULL char *path_last_segment(const char *path);
struct digest path_digest(const char *path);
/* Whether a segment looks made by a machine to name one thing, and not like a word. */
bool segment_is_id(const char *segment, size_t len);
