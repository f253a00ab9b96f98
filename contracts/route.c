#include "contracts/route.h"

#include "contracts/form.h"
#include "support/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct segment {
    const char *text;
    size_t len;
};

/* Takes the next segment off a path. */
static bool next_segment(const char **path, struct segment *segment)
{
    const char *at = *path + (**path == '/');
    *segment = (struct segment){ at, strcspn(at, "/?") };
    *path = at + segment->len;
    return *at && *at != '?';
}

/* Decodes a segment, and gives the memory to free afterwards, if it took any. */
static char *decode(struct segment *segment)
{
    if (!memchr(segment->text, '%', segment->len))
        return NULL;
    char *decoded = percent_decode(segment->text, segment->len, false, &segment->len);
    segment->text = decoded;
    return decoded;
}

static bool segments_equal(struct segment a, struct segment b)
{
    char *decoded_a = decode(&a), *decoded_b = decode(&b);
    bool equal = a.len == b.len && memcmp(a.text, b.text, a.len) == 0;
    free(decoded_a);
    free(decoded_b);
    return equal;
}

static void set_parameter(json_t *parameters, const char *open, const char *value, size_t len)
{
    char *name = xmemdup(open + 1, strcspn(open + 1, "}"));
    json_object_set_new(parameters, name, field_string(value, len));
    free(name);
}

/* Fits text to a pattern that starts with a parameter. Each takes as little as it can. */
static bool parameters_fit(struct segment pattern, struct segment text, json_t *parameters)
{
    const char *pattern_end = pattern.text + pattern.len, *end = text.text + text.len;
    const char *at = text.text;
    for (const char *open = pattern.text, *next; open; open = next) {
        const char *close = memchr(open, '}', pattern_end - open);
        if (!close)
            return false;
        next = memchr(close, '{', pattern_end - close);
        size_t len = (next ? next : pattern_end) - close - 1;
        if ((size_t)(end - at) <= len)
            return false;
        const char *literal = next ? text_find(at + 1, end - at - 1, close + 1, len) : end - len;
        if (!literal || memcmp(literal, close + 1, len) != 0)
            return false;
        if (parameters)
            set_parameter(parameters, open, at, literal - at);
        at = literal + len;
    }
    return true;
}

static bool segment_matches(struct segment pattern, struct segment segment, json_t *parameters)
{
    const char *open = memchr(pattern.text, '{', pattern.len);
    if (!open)
        return segments_equal(pattern, segment);
    size_t before = open - pattern.text;
    char *decoded = decode(&segment);
    bool matches =
        segment.len > before && memcmp(segment.text, pattern.text, before) == 0 &&
        parameters_fit((struct segment){ open, pattern.len - before },
                       (struct segment){ segment.text + before, segment.len - before }, parameters);
    free(decoded);
    return matches;
}

/* As {name+} does. */
static bool takes_rest(struct segment pattern)
{
    return pattern.len > 2 && pattern.text[0] == '{' &&
           text_starts(pattern.text + pattern.len - 2, "+}");
}

bool route_matches(const char *route, const char *path, json_t *parameters)
{
    struct segment pattern, segment;
    while (next_segment(&route, &pattern)) {
        if (!next_segment(&path, &segment))
            return false;
        for (struct segment more; takes_rest(pattern) && next_segment(&path, &more);)
            segment.len = (size_t)(more.text + more.len - segment.text);
        if (!segment_matches(pattern, segment, parameters))
            return false;
    }
    return !next_segment(&path, &segment);
}

uint64_t route_specificity(const char *route)
{
    uint64_t literal = 0, partly_literal = 0;
    for (struct segment segment; next_segment(&route, &segment);) {
        if (!memchr(segment.text, '{', segment.len))
            literal++;
        else if (segment.text[0] != '{' || strcspn(segment.text, "}") != segment.len - 1)
            partly_literal++;
    }
    return literal << 32 | partly_literal;
}

/* The length without an ending such as .json or :cancel. */
static size_t stem_length(struct segment segment)
{
    size_t len = segment.len;
    while (len && isalpha((unsigned char)segment.text[len - 1]))
        len--;
    bool has_ending = len > 1 && len < segment.len && strchr(".:", segment.text[len - 1]);
    return has_ending ? len - 1 : segment.len;
}

static size_t span(const char *text, size_t len, int (*belongs)(int))
{
    size_t count = 0;
    while (count < len && belongs((unsigned char)text[count]))
        count++;
    return count;
}

static int is_hex_or_dash(int letter)
{
    return isxdigit(letter) || letter == '-';
}

/* Whether a run of letters and digits is too mixed to be a word, even oauth2 or v1alpha1. */
static bool looks_random(const char *text, size_t len, bool prefixed)
{
    size_t digits = 0, capitals = 0, changes = 0;
    for (size_t i = 0; i < len; i++) {
        bool digit = isdigit((unsigned char)text[i]);
        digits += digit;
        capitals += isupper((unsigned char)text[i]) != 0;
        changes += i && digit != (bool)isdigit((unsigned char)text[i - 1]);
    }
    if (len < 8 || (len < 12 && text[0] == 'v' && isdigit((unsigned char)text[1])))
        return false;
    return digits >= 4 || changes >= 3 || (digits && len >= 20) ||
           (digits && span(text, len, isxdigit) == len) ||
           (len >= 14 && capitals * 3 >= len && capitals < len) ||
           (prefixed && len >= 14 && digits + capitals >= 2);
}

bool segment_is_id(const char *segment, size_t len)
{
    if (len >= 16 && span(segment, len, is_hex_or_dash) == len)
        return true;
    /* A number, bare or after a word: 7, ch_7, PROJ-7. */
    size_t word = span(segment, len, isalpha);
    size_t start = word >= 2 && word < len && strchr("_-", segment[word]) ? word + 1 : 0;
    if (start < len && span(segment + start, len - start, isdigit) == len - start)
        return true;
    for (size_t at = 0; at < len;) {
        size_t run = span(segment + at, len - at, isalnum);
        if (looks_random(segment + at, run, at && segment[at - 1] == '_'))
            return true;
        at += run + (at + run + 2 < len && segment[at + run] == '%' ? 3 : 1);
    }
    return false;
}

void route_guess(struct buffer *out, const char *path)
{
    size_t start = out->len;
    for (struct segment segment; next_segment(&path, &segment);) {
        size_t stem = stem_length(segment);
        size_t hidden = segment_is_id(segment.text, stem) ? stem : 0;
        buffer_add_text(out, hidden ? "/{id}" : "/");
        /* A comma would split the tool's name in the list that --tool takes. */
        const char *at = segment.text + hidden, *end = segment.text + segment.len;
        for (const char *comma; (comma = memchr(at, ',', (size_t)(end - at))); at = comma + 1)
            buffer_printf(out, "%.*s%%2C", (int)(comma - at), at);
        buffer_add(out, at, (size_t)(end - at));
    }
    if (out->len == start)
        buffer_add_text(out, "/");
}

bool path_within(const char *path, const char *base)
{
    for (struct segment expected, segment; next_segment(&base, &expected);)
        if (!next_segment(&path, &segment) || !segments_equal(expected, segment))
            return false;
    return true;
}

bool path_has_segment(const char *path, const char *text)
{
    size_t len = strlen(text);
    bool found = false;
    for (struct segment segment; !found && next_segment(&path, &segment);) {
        char *decoded = decode(&segment);
        found = (len == segment.len || len == stem_length(segment)) &&
                memcmp(segment.text, text, len) == 0;
        free(decoded);
    }
    return found;
}

char *path_last_segment(const char *path)
{
    struct segment last = { "", 0 };
    for (struct segment segment; next_segment(&path, &segment);)
        last = segment;
    return percent_decode(last.text, last.len, false, NULL);
}

struct digest path_digest(const char *path)
{
    struct digest digest = { 0 };
    for (struct segment segment; next_segment(&path, &segment);) {
        char *decoded = decode(&segment);
        digest = digest_pair(digest, digest_of(segment.text, segment.len));
        free(decoded);
    }
    return digest;
}
