/* The fields of a request or a reply, written as NAME:VALUE with "," between them ("-" for none):
 *
 *     id:ch_1,total:2,line_id[]:#a,X-Trace:#b
 *
 * A name has the traits that `named` below gives it. One that ends in "id" is an id, one that ends
 * in "[]" stands in a list, and one that starts with "X-" is a header. A value is a number, a
 * counter (ch_1), random (#a), a time (@1), an exact time (@1.5) or a plain word. */
#pragma once

#include "judge/reading.h"
#include "support/digest.h"
#include "support/memory.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

static inline uint64_t field_name(const char *name)
{
    return name ? digest_text(name).high : 0;
}

static inline unsigned traits_of_name(const char *name)
{
    static const struct {
        const char *name;
        unsigned traits;
    } named[] = {
        { "id", TRAIT_MAIN | TRAIT_EFFECT_ID },
        { "charge_id", TRAIT_MAIN },
        { "cart_id", TRAIT_HOLDER },
        { "client_token", TRAIT_KEY },
        { "nonce", TRAIT_KEY },
        { "trace_id", TRAIT_PER_CALL },
        { "sent_at", TRAIT_PER_CALL },
        { "version", TRAIT_PER_CALL },
        { "limit", TRAIT_PER_CALL },
        { "checksum", TRAIT_COMPUTED },
        { "amount", TRAIT_PRICE },
        { "quantity", TRAIT_QUANTITY },
        { "balance", TRAIT_QUANTITY | TRAIT_BALANCE },
        { "replayed", TRAIT_REPLAY },
        { "created", TRAIT_CREATED },
        { "liked", TRAIT_SWITCH },
    };
    size_t len = strcspn(name, "[");
    unsigned traits = (name[len] ? TRAIT_LISTED : 0) | (text_starts(name, "X-") ? TRAIT_HEADER : 0);
    if (len >= 2 && text_starts(name + len - 2, "id"))
        traits |= TRAIT_ID;
    for (size_t i = 0; i < COUNT(named); i++)
        if (strlen(named[i].name) == len && text_starts(name, named[i].name))
            traits |= named[i].traits;
    return traits;
}

static inline struct field_fact field_from(const char *name, const char *value)
{
    struct field_fact field = { field_name(name), digest_text(value).high, 0,
                                traits_of_name(name) };
    const char *digits = value + strcspn(value, "-0123456789");
    if (*value == '#') {
        field.traits |= TRAIT_RANDOM;
    } else if (*value == '@') {
        field.traits |= TRAIT_TIME | (strchr(value, '.') ? TRAIT_FINE_TIME : 0);
    } else if (*digits) {
        field.number = strtod(digits, NULL);
        field.traits |=
            (digits == value ? TRAIT_NUMBER : 0) | (strchr(value, '.') ? 0 : TRAIT_COUNTER);
    }
    return field;
}

/* Accepts NULL. */
static inline struct field_facts fields_from(const char *notation)
{
    struct field_facts fields = { 0 };
    char *text = xstrdup(notation ? notation : "-"), *rest = NULL;
    for (char *name = strtok_r(text, ",", &rest); name && !text_equal(name, "-");
         name = strtok_r(NULL, ",", &rest)) {
        char *colon = allocated(strchr(name, ':'));
        *colon = '\0';
        *ARRAY_PUSH(fields.items, fields.count) = field_from(name, colon + 1);
    }
    free(text);
    field_facts_sort(&fields);
    return fields;
}

/* A reply's value is supplied if the request had it: under any name, unless it is a plain number.
 */
static inline void fields_mark_supplied(struct field_facts *reply,
                                        const struct field_facts *request)
{
    for (size_t i = 0; i < reply->count; i++)
        for (size_t r = 0; r < request->count; r++) {
            struct field_fact *field = &reply->items[i];
            if (field->value == request->items[r].value &&
                (field->name == request->items[r].name ||
                 (field->traits & (TRAIT_NUMBER | TRAIT_ID)) != TRAIT_NUMBER))
                field->traits |= TRAIT_SUPPLIED;
        }
}
