/* Small conveniences over jansson. The getters accept NULL and values of the wrong type. */
#pragma once

#include "support/memory.h"

#include <jansson.h>
#include <stdbool.h>

/* A JSON string from any bytes; what is not UTF-8 becomes U+FFFD. */
json_t *jstring_bytes(const char *data, size_t len);
/* The same from a C string, or JSON null for NULL. */
json_t *jstring(const char *text);
/* The same, and frees text. */
json_t *jstring_adopt(char *text);
json_t *jformat(const char *format, ...) PRINTF(1, 2);

/* Parses any JSON value, skipping a BOM. NULL when jansson refuses it. */
json_t *jparse(const char *data, size_t len);
/* Compact text that prints 19.99 as 19.99. The caller frees it. */
NEVER_NULL char *jdump(const json_t *value);

/* A member that is a string, or NULL. */
const char *jget_text(const json_t *object, const char *key);
/* A member that is an integer, or 0. */
json_int_t jget_int(const json_t *object, const char *key);
bool jget_bool(const json_t *object, const char *key);
/* Whether the member is this string. */
bool jget_is(const json_t *object, const char *key, const char *text);
/* Whether the array holds this string. */
bool jarray_has(const json_t *array, const char *text);
