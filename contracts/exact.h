/* JSON whose numbers keep their digits. jansson rounds reals and refuses large integers, so these
 * are held as marked strings. Read such a tree through value.h, and write it with exact_dump. */
#pragma once

#include "support/buffer.h"

#include <jansson.h>

/* Parses any JSON value, skipping a BOM. NULL when it is not JSON. */
json_t *exact_parse(const char *data, size_t len);
/* The same, but also NULL when an object repeats a name, since a member would be lost. */
json_t *exact_parse_lossless(const char *data, size_t len);
/* Adds the tree as compact text, with each number as it was written. */
void exact_dump(struct buffer *out, const json_t *value);

/* The digits of a marked number, lent; NULL for any other value. */
const char *exact_number(const json_t *value);
/* Adds the one spelling that all JSON numbers of this value share. False if text is no number. */
bool number_canonical(struct buffer *out, const char *text, size_t len);
