/* What the fuzz targets share. Each target is one file with libFuzzer's entry point, and has its
 * inputs in inputs/NAME and its dictionary in words/NAME. */
#pragma once

#include "wire/parser.h"

#undef NDEBUG
#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

/* Each takes from the front of `rest`: a line, or what comes before a line of "%%". */
struct bytes take_line(struct bytes *rest);
struct bytes take_part(struct bytes *rest);
/* An HTTP head and then a body, which needs no length. NULL if the head is refused. */
struct message *message_of(struct bytes text);
bool same_bytes(const struct buffer *a, const struct buffer *b);

/* Empties a temporary folder of this process, and lends its path. */
const char *scratch_folder(void);
/* Lends the path of a temporary file that now holds these bytes. */
const char *scratch_file(struct bytes text);
