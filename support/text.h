/* Words, durations and quoting. Returned `char *` strings are the caller's to free. */
#pragma once

#include "support/buffer.h"
#include "support/error.h"

#include <stdint.h>

#define MILLISECOND INT64_C(1000)
#define SECOND (1000 * MILLISECOND)
#define FOREVER INT64_MAX

/* Expanders for a table of X(id, name) rows, which gives an enum and its names. */
#define AS_ENUM(id, ...) id,
#define AS_NAME(id, name) name,

/* False if either is NULL. */
bool text_equal(const char *a, const char *b);
bool text_starts(const char *text, const char *prefix);
/* The first place of needle in the bytes, or NULL. */
const char *text_find(const char *data, size_t len, const char *needle, size_t needle_len);
/* A copy with `value` in place of each `mark`. */
char *text_replace(const char *text, const char *mark, const char *value);
/* The length of the UTF-8 byte order mark that the bytes start with, or 0. */
static inline size_t bom_length(const char *data, size_t len)
{
    return len >= 3 && memcmp(data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}
/* "" for one, else "s". */
const char *plural(size_t count);

/* Frees a NULL-terminated list and its words. Accepts NULL. */
void words_free(char **words);
/* The index of word in a NULL-terminated list, in any letter case, or -1. */
int word_index(const char *const *words, const char *word);
/* The same, but a miss sets an error that names the nearest word and lists them all:
 *     unknown evidence "waek"; did you mean "weak"? Expected weak, fresh or authoritative */
int word_parse(const char *const *words, const char *word, const char *what, struct error *err);
/* The word that a slip of the hand could have turned into this one, or NULL. */
const char *word_nearest(const char *const *words, const char *word);

/* A whole number from min to max. */
bool number_parse(const char *text, int64_t min, int64_t max, int64_t *out, struct error *err);
/* A number with a unit (ms, s, m, h or d), as microseconds. */
bool duration_parse(const char *text, int64_t *out, struct error *err);

struct duration_text {
    char text[32];
};
/* For people: "12 ms", "1.0 s", "24 h". */
struct duration_text duration_format(int64_t duration);

/* The bytes of the UTF-8 character at data, or 0 if none starts there. */
size_t utf8_length(const char *data, size_t len);
/* The text with control characters and broken UTF-8 written as \xNN, safe for a terminal. */
char *text_printable(const char *data, size_t len);
/* Adds a word as a POSIX shell would read it back, quoted only if it has to be. */
void shell_quote(struct buffer *out, const char *word);
