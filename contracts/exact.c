#include "contracts/exact.h"

#include "support/json.h"

#include <stdlib.h>

enum { SAFE_INTEGER_LEN = 18, OPEN_TOKENS_CAP = 10000 };

struct json_text exact_as_written(const json_t *value)
{
    const char *text = json_string_value(value);
    size_t len = json_string_length(value);
    if (len < 2 || *text)
        return (struct json_text){ 0 };
    return (struct json_text){ json_token(text + 1, text + len).kind, text + 1, text + len };
}

static bool decode(struct buffer *out, struct json_text string)
{
    struct json_text inside = json_inside(string);
    return json_decode(out, inside, inside.end) == inside.end;
}

/* Decoded, these bytes could not be told from the escape for half a surrogate pair. */
static bool holds_raw_surrogate(struct json_text string)
{
    for (const char *at = string.start; (at = memchr(at, 0xed, (size_t)(string.end - at))); at++)
        if ((unsigned char)at[1] >= 0xa0)
            return true;
    return false;
}

/* A list or object that is given whole stays closed. */
static json_t *scalar_new(struct json_text token, struct buffer *scratch)
{
    size_t len = json_text_len(token);
    scratch->len = 0;
    if (token.kind == TOKEN_NULL || token.kind == TOKEN_BOOLEAN)
        return token.kind == TOKEN_NULL ? json_null() : json_boolean(*token.start == 't');
    if (token.kind == TOKEN_STRING) {
        if (!decode(scratch, token))
            return NULL;
        if ((!scratch->len || *scratch->data) && !holds_raw_surrogate(token))
            return json_stringn_nocheck(scratch->data, scratch->len);
    } else if (token.kind == TOKEN_NUMBER && len <= SAFE_INTEGER_LEN) {
        char *end;
        buffer_add(scratch, token.start, len);
        long long integer = strtoll(scratch->data, &end, 10);
        if (!*end && (integer || len == 1))
            return json_integer(integer);
    }
    scratch->len = 0;
    buffer_add(scratch, "", 1);
    buffer_add(scratch, token.start, len);
    return json_stringn_nocheck(scratch->data, scratch->len);
}

/* Takes the reference to value, which may be NULL. */
static bool add_member(json_t *object, struct json_text name, json_t *value, struct buffer *scratch)
{
    scratch->len = 0;
    bool sound = decode(scratch, name);
    json_hide_nuls(scratch, 0);
    return json_object_set_new_nocheck(object, scratch->data, value) == 0 && sound;
}

/* The value that starts with this token and goes on in `rest`. */
static json_t *value_new(struct json_text token, struct json_text *rest, struct buffer *scratch)
{
    if (!json_text_nests(token))
        return scalar_new(token, scratch);
    json_t *value = token.kind == TOKEN_OBJECT ? json_object() : json_array();
    while ((token = json_take_token(rest)).kind != '}' && token.kind != ']') {
        bool added = json_is_array(value)
                         ? json_array_append_new(value, value_new(token, rest, scratch)) == 0
                         : add_member(value, token, value_new(json_take_token(rest), rest, scratch),
                                      scratch);
        if (!added) {
            json_decref(value);
            return NULL;
        }
    }
    return value;
}

json_t *exact_value(struct json_text text)
{
    struct buffer scratch = { 0 };
    json_t *value = text.kind ? value_new(json_take_token(&text), &text, &scratch) : NULL;
    buffer_release(&scratch);
    return value;
}

/* Counts its tokens against *left, unless there are more. */
static bool fits(struct json_text text, size_t *left)
{
    size_t count = 0;
    while (count <= *left && json_take_token(&text).kind)
        count++;
    if (count > *left)
        return false;
    *left -= count;
    return true;
}

json_t *exact_outline(struct json_text text)
{
    size_t left = OPEN_TOKENS_CAP;
    if (json_text_len(text) <= left || fits(text, &left))
        return exact_value(text);
    struct buffer scratch = { 0 };
    json_t *outline = text.kind == TOKEN_OBJECT ? json_object() : scalar_new(text, &scratch);
    struct json_text rest = json_inside(text), name;
    while (json_is_object(outline) && (name = json_take_token(&rest)).kind) {
        struct json_text member = json_take_value(&rest);
        json_t *value = fits(member, &left) ? exact_value(member) : scalar_new(member, &scratch);
        add_member(outline, name, value, &scratch);
    }
    buffer_release(&scratch);
    return outline;
}

json_t *exact_parse(const char *data, size_t len)
{
    return exact_value(json_document(data, len));
}

void exact_dump(struct buffer *out, const json_t *value)
{
    struct json_text text = exact_as_written(value);
    const char *name, *separator = "";
    json_t *member;
    if (json_text_nests(text) || json_document(text.start, json_text_len(text)).kind) {
        buffer_add(out, text.start, json_text_len(text));
    } else if (json_is_string(value)) {
        add_json_string(out, json_string_value(value), json_string_length(value));
    } else if (json_is_object(value) || json_is_array(value)) {
        buffer_add_text(out, json_is_object(value) ? "{" : "[");
        json_object_foreach ((json_t *)value, name, member) {
            buffer_add_text(out, separator);
            separator = ",";
            add_json_name(out, name);
            exact_dump(out, member);
        }
        for (size_t i = 0; i < json_array_size(value); i++) {
            buffer_add_text(out, i ? "," : "");
            exact_dump(out, json_array_get(value, i));
        }
        buffer_add_text(out, json_is_object(value) ? "}" : "]");
    } else if (json_is_integer(value) && json_integer_value(value) >= 0) {
        buffer_add_number(out, (uint64_t)json_integer_value(value));
    } else {
        char *scalar = jdump(value);
        buffer_add_text(out, scalar);
        free(scalar);
    }
}

json_t *exact_copy(json_t *value)
{
    json_t *copy = json_is_string(value) ? json_incref(value) : json_copy(value), *member;
    const char *name;
    size_t index;
    json_object_foreach (value, name, member)
        json_object_set_new_nocheck(copy, name, exact_copy(member));
    json_array_foreach (value, index, member)
        json_array_set_new(copy, index, exact_copy(member));
    return copy;
}

const char *exact_number(const json_t *value)
{
    struct json_text text = exact_as_written(value);
    return text.kind == TOKEN_NUMBER ? text.start : NULL;
}

bool exact_is_closed(const json_t *value)
{
    return json_text_nests(exact_as_written(value));
}

json_t *exact_open(const json_t *value, exact_reader *read)
{
    struct json_text text = exact_as_written(value);
    return json_text_nests(text) ? read(json_document(text.start, json_text_len(text))) : NULL;
}
