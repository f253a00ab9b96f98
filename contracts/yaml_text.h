/* Any text, written into YAML so that it stays text. */
#pragma once

#include "support/buffer.h"

#include <jansson.h>

/* As a scalar outside brackets: bare where that is safe, else in quotes. */
void yaml_add_text(struct buffer *out, const char *text);
/* Any value, on one line. */
void yaml_add_value(struct buffer *out, const json_t *value);
/* For a comment: on one line, and cut after `most` bytes. */
void yaml_add_prose(struct buffer *out, const char *text, size_t most);
