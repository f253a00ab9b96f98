#include "review/wording.h"

#include "contracts/value.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A shorter line, such as "return None", often stands twice by chance. */
enum { LINE_WORDS = 3 };

/* Beyond ASCII each byte counts as a word, since not every script has spaces. */
static void add_line(struct wording *wording, const char *at, const char *end)
{
    struct digest line = { 0 };
    size_t before = wording->words.count;
    while (at < end) {
        const char *word = at;
        bool has_digit = false;
        while (at < end && isalnum((unsigned char)*at))
            has_digit |= isdigit((unsigned char)*at++) != 0;
        if (at == word && (unsigned char)*at++ < 0x80)
            continue;
        struct digest hash = digest_of(word, (size_t)(at - word));
        *ARRAY_PUSH(wording->words.items, wording->words.count) =
            (hash.high & ~WORD_HAS_DIGIT) | (has_digit ? WORD_HAS_DIGIT : 0);
        line = digest_pair(line, hash);
    }
    if (wording->words.count - before >= LINE_WORDS)
        *ARRAY_PUSH(wording->lines.items, wording->lines.count) = line.high;
}

static void add_text(struct wording *wording, const char *text, size_t len)
{
    for (const char *end = text + len, *next; text < end; text = next) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        next = newline ? newline + 1 : end;
        add_line(wording, text, next);
    }
}

static bool is_ignored(struct call *write, const json_t *value)
{
    const struct selectors *ignore = &write->tool->ignore;
    for (size_t i = 0; i < ignore->count; i++)
        if (value_at(call_part(write, ignore->items[i].source), ignore->items[i].name) == value)
            return true;
    return false;
}

static void add_value(struct wording *wording, struct call *write, json_t *value)
{
    const char *key;
    size_t index;
    json_t *member;
    if (is_ignored(write, value))
        return;
    json_object_foreach (value, key, member)
        add_value(wording, write, member);
    json_array_foreach (value, index, member)
        add_value(wording, write, member);
    if (value_is_name(value)) {
        char *text = value_text(value);
        add_text(wording, text, strlen(text));
        free(text);
    }
}

struct wording wording_of(struct call *write)
{
    struct wording wording = { 0 };
    json_t *body = call_part(write, SOURCE_BODY);
    if (body)
        add_value(&wording, write, body);
    else
        add_text(&wording, buffer_text(&write->request->body), write->request->body.len);
    field_hashes_sort(&wording.words);
    field_hashes_sort(&wording.lines);
    return wording;
}
