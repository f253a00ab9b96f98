/* Traffic's JSON as jansson values, for code that builds or edits it. What jansson cannot hold,
 * such as 19.990 or a 30-digit number, is kept as written, in a string that starts with a NUL.
 * Strings and names may hold any bytes. Read such a tree through value.h, and write it with
 * exact_dump. */
#pragma once

#include "support/json_text.h"

#include <jansson.h>

typedef json_t *exact_reader(struct json_text text);

/* NULL for TOKEN_NONE, or for a value with a broken escape. */
json_t *exact_value(struct json_text text);
/* The same, at a cost that does not grow with what a large value holds. If it has thousands of
 * values, a list stays closed (kept as written), and so do an object's members that do not fit in
 * that number. value_at opens what it meets. */
json_t *exact_outline(struct json_text text);
/* exact_value of a whole document. */
json_t *exact_parse(const char *data, size_t len);
/* Adds the tree as compact text, with each number as it was written. */
void exact_dump(struct buffer *out, const json_t *value);

/* A copy that may be edited. It shares the strings. */
json_t *exact_copy(json_t *value);

/* The text of a value that is kept as written, lent; else TOKEN_NONE. */
struct json_text exact_as_written(const json_t *value);
/* The digits of a number that is kept as written, lent; NULL for any other value. */
const char *exact_number(const json_t *value);
bool exact_is_closed(const json_t *value);
/* A closed value, read by exact_value or exact_outline; NULL for any other. */
json_t *exact_open(const json_t *value, exact_reader *read);
