/* The scanners behind secrets.h. Each reads bytes once and lists the edits that would mask them, so
 * all other bytes stay as they were, and a message with no secret is not copied. */
#pragma once

#include "contracts/call.h"
#include "store/known_secrets.h"

#include <string.h>
#include <strings.h>

struct span {
    const char *start, *end;
};

/* Replacements, in the order of their places. A zeroed list is empty. */
struct edits {
    struct edit {
        struct span place;
        char *text;
    } * items;
    size_t count;
};

/* What to do with a field's value. */
enum masking {
    MASKING_KEEP,      /* the judge reads it, and it is no credential */
    MASKING_GIVEN,     /* an idempotency key: mask only the given credentials inside it */
    MASKING_SCAN,      /* mask the secrets inside it */
    MASKING_IF_RANDOM, /* a secret if it is long and random, else as MASKING_SCAN */
    MASKING_DOUBTFUL, /* mask it, but it may be an ordinary word, so do not look for it elsewhere */
    MASKING_SECRET,   /* mask it, by its name */
    MASKING_REDACT,   /* mask it and all below it, by the contract */
};

enum encoding { ENCODING_NONE, ENCODING_JSON, ENCODING_PATH, ENCODING_FORM };

/* A field that a declared write has redacted, and a lookup's reply may echo. */
struct echo {
    struct digest group;
    char *name;
};

struct scan {
    struct known_secrets *known_secrets;
    enum recall recall;
    enum learning learning;
    const struct tool *tool; /* or NULL */
    enum source source;      /* of the bytes; SOURCE_REPLY for any part of a reply */
    const struct echo *echoes;
    size_t echo_count;
    unsigned nesting; /* of documents inside strings */
};

static inline size_t span_len(struct span span)
{
    return (size_t)(span.end - span.start);
}

/* ASCII only, whatever the locale. */
static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_alphanumeric(char c)
{
    return is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z');
}

static inline struct span span_of(const char *text)
{
    return (struct span){ text, text + strlen(text) };
}

/* In any letter case. */
static inline bool span_starts(struct span span, const char *prefix)
{
    size_t len = strlen(prefix);
    return span_len(span) >= len && strncasecmp(span.start, prefix, len) == 0;
}

static inline bool span_is(struct span span, const char *word)
{
    return span_len(span) == strlen(word) && span_starts(span, word);
}

/* mask.c */
/* The first byte from `at` that is in `set`, or that is not; else `end`. */
const char *skip_until(const char *at, const char *end, const char *set);
const char *skip_while(const char *at, const char *end, const char *set);
/* Adds the bytes with the edits made, and empties the list. */
void edits_apply(struct edits *edits, struct span bytes, struct buffer *out);
void edits_release(struct edits *edits);
void decode(struct span raw, enum encoding encoding, struct buffer *out);
/* Whether it may be a word of some API, such as "orders" or "created_at". */
bool is_plain_word(struct span value);
/* Whether it is a long run of letters and digits, too mixed to be a word. */
bool is_random(struct span value);
/* A plain word is never learnt as given: it would be masked in routes and in the names of fields.
 */
void remember(const struct scan *scan, struct span value);
/* Masks a whole value, but for a leading "Bearer " or "Basic ". */
void mask_whole(const struct scan *scan, struct edits *edits, struct span value,
                enum masking masking);
/* Masks a bare JSON value, as a string. */
void mask_number(const struct scan *scan, struct edits *edits, struct span number,
                 enum masking masking);
/* Treats a value by what it decodes to, so that each spelling of it masks the same way. */
void mask_value(const struct scan *scan, struct edits *edits, struct span raw,
                enum encoding encoding, enum masking masking);

/* mask_names.c. A field's name is its dotted path, with no array indexes. */
bool name_is_secret(struct span name);
bool variable_is_secret(struct span name);
bool header_is_secret(struct span name);
enum masking masking_of_field(const struct scan *scan, struct span name, enum masking parent);
enum masking masking_of_header(const struct scan *scan, const char *name);

/* mask_fields.c. Whatever proves not to be of the format is scanned as text. */
void mask_json(const struct scan *scan, struct edits *edits, struct span bytes);
void mask_form(const struct scan *scan, struct edits *edits, struct span bytes);
void mask_multipart(const struct scan *scan, struct edits *edits, struct span bytes,
                    const char *content_type);
void mask_target(const struct scan *scan, struct edits *edits, struct span target);

/* mask_webhooks.c. The secret segment, if the text starts with the path of a provider's webhook;
 * else an empty span. */
struct span webhook_secret(struct span text);

/* mask_text.c */
void mask_text(const struct scan *scan, struct edits *edits, struct span text);
/* Masks the remembered values in these bytes, and nothing else. */
void mask_remembered(const struct scan *scan, struct edits *edits, struct span bytes);
/* Masks the remembered values between `at` and the last edit, such as one inside a name. */
void mask_passed_over(const struct scan *scan, struct edits *edits, const char *at);
/* Masks the value of a command's option if it is a credential, and says whether it did. */
bool mask_option(const struct scan *scan, struct edits *edits, struct span option,
                 struct span value);
