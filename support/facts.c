#include "support/facts.h"

#include <limits.h>
#include <string.h>

/* Each fact that is set is stored as its tag and its value, and a zero tag ends the list. A number
 * takes eight bytes; a text ends in NUL, and its tag is FIRST_TEXT_TAG plus its row. Tags are
 * stored, so new rows go last. Stores that lack a new fact stay valid. */
enum { END_TAG = 0, FIRST_TEXT_TAG = 128 };

/* Each row: tag, field, largest value. */
#define NUMBERS(X) \
    X(1, carrier, CARRIER_COUNT - 1) \
    X(2, parent, UINT64_MAX) \
    X(3, hint, HINT_COUNT - 1) \
    X(4, scope, UINT64_MAX) \
    X(5, key_hidden, 1) \
    X(6, headers_unrecorded, 1) \
    X(7, counted_already, 1) \
    X(8, kind, REPLY_KIND_COUNT - 1) \
    X(9, instance, UINT_MAX) \
    X(10, scope_kind, SCOPE_KIND_COUNT - 1) \
    X(11, earlier_try_unrecorded, 1) \
    X(12, untimed, 1) \
    X(13, in_process, 1) \
    X(14, refusal_guessed, 1) \
    X(15, captured, 1)

const char **facts_text(struct facts *facts, size_t index)
{
    const char **texts[] = { &facts->service,         &facts->meta,
                             &facts->source,          &facts->layers,
                             &facts->unknown_payload, &facts->server,
                             &facts->key_argument };
    return index < sizeof(texts) / sizeof(*texts) ? texts[index] : NULL;
}

static void add_fact(struct buffer *out, size_t tag, const void *value, size_t len)
{
    buffer_add(out, &(unsigned char){ (unsigned char)tag }, 1);
    buffer_add(out, value, len);
}

void facts_encode(const struct facts *facts, struct buffer *out)
{
#define ADD_NUMBER(tag, field, largest) \
    if (facts->field) \
        add_fact(out, tag, &(uint64_t){ facts->field }, sizeof(uint64_t));
    NUMBERS(ADD_NUMBER)
    const char **text;
    for (size_t i = 0; (text = facts_text((struct facts *)facts, i)); i++)
        if (*text)
            add_fact(out, FIRST_TEXT_TAG + i, *text, strlen(*text) + 1);
    add_fact(out, END_TAG, "", 0);
}

static bool set_number(struct facts *facts, unsigned tag, uint64_t number)
{
#define SET_NUMBER(its_tag, field, largest) \
    case its_tag: \
        facts->field = number; \
        return number <= (largest);
    switch (tag) {
        NUMBERS(SET_NUMBER)
    default:
        return false;
    }
}

bool facts_decode(const char **at, const char *end, struct facts *facts)
{
    *facts = (struct facts){ 0 };
    while (*at < end) {
        unsigned tag = (unsigned char)*(*at)++;
        size_t left = (size_t)(end - *at);
        if (tag == END_TAG)
            return true;
        if (tag >= FIRST_TEXT_TAG) {
            const char **text = facts_text(facts, tag - FIRST_TEXT_TAG);
            if (!text || strnlen(*at, left) == left)
                return false;
            *text = *at;
            *at += strlen(*at) + 1;
        } else {
            uint64_t number;
            if (left < sizeof(number))
                return false;
            memcpy(&number, *at, sizeof(number));
            *at += sizeof(number);
            if (!set_number(facts, tag, number))
                return false;
        }
    }
    return false;
}
