#include "store/mask.h"

#include "support/json_text.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_NESTING = 3, LONGEST_BASIC = 1024, LONGEST_WORD = 19, SHORTEST_RANDOM = 16 };

const char *skip_until(const char *at, const char *end, const char *set)
{
    while (at < end && !(*at && strchr(set, *at)))
        at++;
    return at;
}

const char *skip_while(const char *at, const char *end, const char *set)
{
    while (at < end && *at && strchr(set, *at))
        at++;
    return at;
}

/* Takes text. */
static void add_edit(struct edits *edits, struct span place, char *text)
{
    *ARRAY_PUSH(edits->items, edits->count) = (struct edit){ place, text };
}

void edits_release(struct edits *edits)
{
    for (size_t i = 0; i < edits->count; i++)
        free(edits->items[i].text);
    free(edits->items);
    *edits = (struct edits){ 0 };
}

void edits_apply(struct edits *edits, struct span bytes, struct buffer *out)
{
    for (size_t i = 0; i < edits->count; i++) {
        const struct edit *edit = &edits->items[i];
        buffer_add(out, bytes.start, (size_t)(edit->place.start - bytes.start));
        buffer_add_text(out, edit->text);
        bytes.start = edit->place.end;
    }
    buffer_add(out, bytes.start, span_len(bytes));
    edits_release(edits);
}

/* Decodes one character and moves past it. Gives the number of bytes written. */
static size_t read_character(const char **at, const char *end, enum encoding encoding, char *out)
{
    size_t len = encoding == ENCODING_JSON && **at == '\\' ? json_unescape(at, end, out) : 0;
    if (len)
        return len;
    *out = *(*at)++;
    if (encoding == ENCODING_JSON) {
        /* A broken escape, such as \', stands for its letter. */
        if (*out == '\\' && *at < end)
            *out = *(*at)++;
    } else if (*out == '%' && end - *at >= 2 && isxdigit((unsigned char)(*at)[0]) &&
               isxdigit((unsigned char)(*at)[1])) {
        *out = (char)strtol((char[]){ (*at)[0], (*at)[1], '\0' }, NULL, 16);
        *at += 2;
    } else if (*out == '+' && encoding == ENCODING_FORM) {
        *out = ' ';
    }
    return 1;
}

static bool is_encoded(struct span raw, enum encoding encoding)
{
    size_t len = span_len(raw);
    return encoding != ENCODING_NONE &&
           (memchr(raw.start, encoding == ENCODING_JSON ? '\\' : '%', len) ||
            (encoding == ENCODING_FORM && memchr(raw.start, '+', len)));
}

void decode(struct span raw, enum encoding encoding, struct buffer *out)
{
    size_t len = out->len;
    buffer_add(out, raw.start, span_len(raw));
    if (!is_encoded(raw, encoding))
        return;
    /* No character is longer than its spelling, so the copy has made enough room. */
    while (raw.start < raw.end)
        len += read_character(&raw.start, raw.end, encoding, out->data + len);
    out->len = len;
    out->data[len] = '\0';
}

bool is_plain_word(struct span value)
{
    return span_len(value) <= LONGEST_WORD &&
           skip_while(value.start + !!span_len(value), value.end, "abcdefghijklmnopqrstuvwxyz_-") ==
               value.end;
}

bool is_random(struct span value)
{
    bool digits = false;
    for (const char *at = value.start; at < value.end; at++) {
        if (!is_alphanumeric(*at))
            return false;
        digits |= is_digit(*at);
    }
    return span_len(value) >= SHORTEST_RANDOM && (digits || span_len(value) > LONGEST_WORD);
}

void remember(const struct scan *scan, struct span value)
{
    bool too_plain = scan->learning == LEARN_GIVEN && is_plain_word(value);
    known_secrets_remember(scan->known_secrets, value.start, span_len(value),
                           too_plain ? LEARN_LASTING : scan->learning);
}

static void remember_basic(const struct scan *scan, struct span base64)
{
    char plain[LONGEST_BASIC + 1] = "";
    if (span_len(base64) > LONGEST_BASIC ||
        EVP_DecodeBlock((unsigned char *)plain, (const unsigned char *)base64.start,
                        (int)span_len(base64)) < 0)
        return;
    const char *colon = strchr(plain, ':');
    /* With no password, the user name is the key. */
    if (colon)
        remember(scan, colon[1] ? span_of(colon + 1) : (struct span){ plain, colon });
}

void mask_whole(const struct scan *scan, struct edits *edits, struct span value,
                enum masking masking)
{
    bool basic = span_starts(value, "Basic ");
    if (basic || span_starts(value, "Bearer "))
        value.start = skip_until(value.start, value.end, " ") + 1;
    if (!span_len(value) || (span_len(value) == MASK_LEN && span_starts(value, MASK_START)))
        return;
    add_edit(edits, value,
             known_secrets_mask(scan->known_secrets, value.start, span_len(value), false));
    if (masking != MASKING_DOUBTFUL)
        remember(scan, value);
    if (basic)
        remember_basic(scan, value);
}

void mask_number(const struct scan *scan, struct edits *edits, struct span number,
                 enum masking masking)
{
    /* 1.5 and 1.50 are one value. */
    struct buffer canonical = { 0 };
    if (!number_canonical(&canonical, number.start, span_len(number)))
        buffer_add(&canonical, number.start, span_len(number));
    char *mask = known_secrets_mask(scan->known_secrets, canonical.data, canonical.len, true);
    add_edit(edits, number, xformat("\"%s\"", mask));
    if (masking != MASKING_DOUBTFUL)
        remember(scan, number);
    free(mask);
    buffer_release(&canonical);
}

static void mask_decoded(const struct scan *scan, struct edits *edits, struct span value,
                         enum masking masking)
{
    if (masking == MASKING_IF_RANDOM)
        masking = is_random(value) ? MASKING_SECRET : MASKING_SCAN;
    if (masking == MASKING_GIVEN) {
        struct scan given = *scan;
        given.recall = RECALL_GIVEN;
        mask_remembered(&given, edits, value);
    } else if (masking != MASKING_SCAN) {
        mask_whole(scan, edits, value, masking);
    } else if ((*value.start == '{' || *value.start == '[') && scan->nesting < DEEPEST_NESTING) {
        struct scan inner = *scan;
        inner.nesting++;
        mask_json(&inner, edits, value);
    } else {
        mask_text(scan, edits, value);
    }
}

static char *encoded_new(const char *text, enum encoding encoding)
{
    struct buffer out = { 0 };
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            buffer_printf(&out, encoding == ENCODING_JSON ? "\\%c" : "%%%02X", *text);
        else
            buffer_add(&out, text, 1);
    }
    return buffer_take(&out);
}

/* Turns edits of the decoded value into edits of its spelling. */
static void translate(const struct edits *inner, const char *decoded, struct span raw,
                      enum encoding encoding, struct edits *edits)
{
    char character[LONGEST_CHARACTER];
    for (size_t i = 0; i < inner->count; i++) {
        const struct edit *edit = &inner->items[i];
        while (decoded < edit->place.start)
            decoded += read_character(&raw.start, raw.end, encoding, character);
        const char *start = raw.start;
        while (decoded < edit->place.end)
            decoded += read_character(&raw.start, raw.end, encoding, character);
        add_edit(edits, (struct span){ start, raw.start }, encoded_new(edit->text, encoding));
    }
}

void mask_value(const struct scan *scan, struct edits *edits, struct span raw,
                enum encoding encoding, enum masking masking)
{
    if (masking == MASKING_KEEP || !span_len(raw))
        return;
    if (!is_encoded(raw, encoding)) {
        mask_decoded(scan, edits, raw, masking);
        return;
    }
    struct buffer plain = { 0 };
    struct edits inner = { 0 };
    decode(raw, encoding, &plain);
    mask_decoded(scan, &inner, (struct span){ plain.data, plain.data + plain.len }, masking);
    translate(&inner, plain.data, raw, encoding, edits);
    /* An agent's log may show it as it was sent. */
    if (masking >= MASKING_SECRET)
        remember(scan, raw);
    edits_release(&inner);
    buffer_release(&plain);
}
