#include "contracts/form.h"

#include "contracts/value.h"
#include "support/map.h"

#include <event2/http.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Brackets past this depth stay part of a name. */
enum { NESTING_CAP = 32 };

char *percent_decode(const char *data, size_t len, bool plus_is_space, size_t *decoded_len)
{
    char *encoded = xmemdup(data, len);
    char *decoded = allocated(evhttp_uridecode(encoded, plus_is_space, decoded_len));
    free(encoded);
    return decoded;
}

void percent_encode(struct buffer *out, const char *text)
{
    char *encoded = allocated(evhttp_encode_uri(text));
    buffer_add_text(out, encoded);
    free(encoded);
}

json_t *field_string(const char *data, size_t len)
{
    json_t *text = memchr(data, '\0', len) ? NULL : json_stringn(data, len);
    if (text)
        return text;
    struct digest digest = digest_of(data, len);
    return json_sprintf("[%zu bytes:%016" PRIx64 "%016" PRIx64 "]", len, digest.high, digest.low);
}

static bool add_pair(struct fields *fields, const char *pair, const char *end)
{
    if (fields->count == FIELDS_CAP)
        return false;
    const char *equals = memchr(pair, '=', end - pair);
    const char *value = equals ? equals + 1 : end;
    struct field *field = ARRAY_PUSH(fields->items, fields->count);
    size_t name_len;
    field->name = percent_decode(pair, (equals ? equals : end) - pair, true, &name_len);
    field->value = percent_decode(value, end - value, true, &field->value_len);
    /* Some servers tell "a" from "a=". */
    field->extra = digest_number(equals != NULL);
    return strlen(field->name) == name_len;
}

bool fields_read_form(struct fields *fields, const char *data, size_t len)
{
    if (len && memchr(data, '\0', len))
        return false;
    for (size_t at = 0; at < len;) {
        const char *separator = memchr(data + at, '&', len - at);
        size_t end = separator ? (size_t)(separator - data) : len;
        if (end > at && !add_pair(fields, data + at, data + end))
            return false;
        at = end + 1;
    }
    return true;
}

void fields_release(struct fields *fields)
{
    for (size_t i = 0; i < fields->count; i++) {
        free(fields->items[i].name);
        free(fields->items[i].value);
    }
    free(fields->items);
    *fields = (struct fields){ 0 };
}

/* Sets a member, or makes a list of it when the name comes again. Takes the reference. */
static void add_member(json_t *object, const char *name, json_t *value, bool as_list)
{
    json_t *earlier = json_object_get(object, name);
    if (json_is_array(earlier))
        json_array_append_new(earlier, value);
    else if (earlier)
        json_object_set_new(object, name, json_pack("[Oo]", earlier, value));
    else
        json_object_set_new(object, name, as_list ? json_pack("[o]", value) : value);
}

/* The bracket that closes the step opening here, as in [number]; NULL if there is no such step. */
static const char *step_end(const char *open)
{
    const char *close = *open == '[' ? strchr(open, ']') : NULL;
    return close && close > open + 1 && (!close[1] || close[1] == '[') ? close : NULL;
}

static void add_nested(json_t *object, const struct field *field)
{
    const char *rest = field->name + strcspn(field->name, "["), *close;
    struct buffer name = { 0 };
    buffer_add(&name, field->name, rest - field->name);
    for (int depth = 0; depth < NESTING_CAP && (close = step_end(rest)); depth++) {
        if (!json_object_get(object, buffer_text(&name)))
            json_object_set_new(object, buffer_text(&name), json_object());
        json_t *inner = json_object_get(object, buffer_text(&name));
        if (!json_is_object(inner))
            break;
        object = inner;
        buffer_clear(&name);
        buffer_add(&name, rest + 1, close - rest - 1);
        rest = close + 1;
    }
    bool as_list = strcmp(rest, "[]") == 0;
    buffer_add_text(&name, as_list ? "" : rest);
    add_member(object, name.data, field_string(field->value, field->value_len), as_list);
    buffer_release(&name);
}

json_t *fields_nested(const struct fields *fields)
{
    json_t *object = json_object();
    for (size_t i = 0; i < fields->count; i++)
        add_nested(object, &fields->items[i]);
    return object;
}

json_t *fields_flat(const struct fields *fields)
{
    json_t *lists = json_object(), *flat = json_object(), *list;
    for (size_t i = 0; i < fields->count; i++) {
        const struct field *field = &fields->items[i];
        add_member(lists, field->name, field_string(field->value, field->value_len), true);
    }
    const char *name;
    json_object_foreach (lists, name, list) {
        struct buffer joined = { 0 };
        for (size_t i = 0; i < json_array_size(list); i++)
            buffer_printf(&joined, "%s%s", i ? "," : "",
                          json_string_value(json_array_get(list, i)));
        json_object_set_new(flat, name, json_string(buffer_text(&joined)));
        buffer_release(&joined);
    }
    json_decref(lists);
    return flat;
}

/* Whether a name as sent, card[number], is at or under a dotted one, card. */
static bool name_within(const char *sent, const char *dotted)
{
    if (!*dotted)
        return true;
    for (; *dotted; sent++, dotted++) {
        sent += *sent == ']' && *dotted != ']';
        if (*sent != *dotted && !(*sent == '[' && *dotted == '.'))
            return false;
    }
    sent += *sent == ']';
    return !*sent || *sent == '[';
}

void fields_remove(struct fields *fields, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < fields->count; i++) {
        struct field field = fields->items[i];
        if (name_within(field.name, name)) {
            free(field.name);
            free(field.value);
        } else {
            fields->items[kept++] = field;
        }
    }
    fields->count = kept;
}

struct digest fields_digest(const struct fields *fields)
{
    struct digest set = { 0 };
    struct map lengths = { 0 };
    for (size_t i = 0; i < fields->count; i++) {
        const struct field *field = &fields->items[i];
        /* a[][x] and a[][y] fill one list, so their order counts too. */
        const char *brackets = strstr(field->name, "[]");
        struct digest name = digest_text(field->name);
        struct digest list = brackets ? digest_of(field->name, brackets - field->name) : name;
        size_t earlier = map_get(&lengths, list);
        size_t position = earlier == NOWHERE ? 0 : earlier;
        map_put(&lengths, list, position + 1);
        struct digest value = digest_of(field->value, field->value_len);
        set = digest_with_member(set, digest_pair(name, digest_number(position)),
                                 digest_pair(value, field->extra));
    }
    map_release(&lengths);
    return set;
}
