#include "contracts/value.h"

#include "contracts/exact.h"
#include "support/json.h"
#include "support/json_digest.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The index that a step of a name spells; else one past the end of any array. */
static size_t index_of(const char *step)
{
    return *step && !step[strspn(step, "0123456789")] ? strtoull(step, NULL, 10) : SIZE_MAX;
}

static void set_child(json_t *parent, const char *step, json_t *value)
{
    if (!json_is_array(parent))
        json_object_set_new_nocheck(parent, step, value);
    else if (index_of(step) == json_array_size(parent))
        json_array_append_new(parent, value);
    else
        json_array_set_new(parent, index_of(step), value);
}

static json_t *child(json_t *parent, const char *step)
{
    json_t *value = json_is_array(parent) ? json_array_get(parent, index_of(step))
                                          : json_object_get(parent, step);
    json_t *opened = exact_open(value, exact_value);
    if (opened)
        set_child(parent, step, opened);
    return opened ? opened : value;
}

/* The array or object that holds the value, and its name there. Every dot is tried as a step,
 * because members such as "example.com/key" have dots of their own. */
static json_t *holder_of(json_t *root, const char *name, const char **last)
{
    if (child(root, name)) {
        *last = name;
        return root;
    }
    for (const char *dot = strchr(name, '.'); root && dot; dot = strchr(dot + 1, '.')) {
        char *step = xmemdup(name, dot - name);
        json_t *holder = holder_of(child(root, step), dot + 1, last);
        free(step);
        if (holder)
            return holder;
    }
    return NULL;
}

json_t *value_at(json_t *root, const char *name)
{
    if (!*name)
        return root;
    json_t *holder = holder_of(root, name, &name);
    return child(holder, name);
}

void value_put(json_t *root, const char *name, json_t *value)
{
    json_t *holder = holder_of(root, name, &name);
    for (const char *dot; !holder && (dot = strchr(name, '.')); name = dot + 1) {
        char *step = xmemdup(name, dot - name);
        json_t *next = child(root, step);
        if (!json_is_object(next) && !json_is_array(next))
            set_child(root, step, json_object());
        root = child(root, step);
        free(step);
    }
    set_child(holder ? holder : root, name, value);
}

static bool is_number(const json_t *value)
{
    return json_is_number(value) || exact_number(value);
}

bool value_is_name(const json_t *value)
{
    return json_is_number(value) || (json_string_length(value) && !exact_is_closed(value));
}

char *value_text(const json_t *value)
{
    const char *text = json_string_value(value);
    if (!value)
        return xstrdup("null");
    if (exact_number(value))
        return xstrdup(exact_number(value));
    /* A string with a NUL in it stays quoted: cut short, it would equal another. */
    if (text && strlen(text) == json_string_length(value))
        return xstrdup(text);
    struct buffer out = { 0 };
    exact_dump(&out, value);
    if (json_is_real(value) && strtod(buffer_text(&out), NULL) != json_real_value(value)) {
        buffer_clear(&out);
        buffer_printf(&out, "%.16g", json_real_value(value));
        if (strtod(out.data, NULL) != json_real_value(value)) {
            buffer_clear(&out);
            buffer_printf(&out, "%.17g", json_real_value(value));
        }
    }
    return buffer_take(&out);
}

/* Of the number that a value is or spells; absent for anything else. */
static struct digest number_digest(const json_t *value)
{
    struct digest digest = { 0 };
    if (!value_is_name(value))
        return digest;
    struct buffer canonical = { 0 };
    char *text = value_text(value);
    if (number_canonical(&canonical, text, strlen(text)))
        digest = digest_of(canonical.data, canonical.len);
    else if (json_document(text, strlen(text)).kind == TOKEN_NUMBER)
        digest = digest_text(text); /* NaN or Infinity */
    free(text);
    buffer_release(&canonical);
    return digest;
}

static bool members_match(const json_t *a, const json_t *b)
{
    const char *name;
    json_t *member;
    json_object_foreach ((json_t *)a, name, member)
        if (!value_matches(member, json_object_get(b, name)))
            return false;
    for (size_t i = 0; i < json_array_size(a); i++)
        if (!value_matches(json_array_get(a, i), json_array_get(b, i)))
            return false;
    return json_object_size(a) == json_object_size(b) && json_array_size(a) == json_array_size(b);
}

static bool spells(const json_t *string, const json_t *boolean)
{
    return json_is_boolean(boolean) && json_is_string(string) &&
           strcasecmp(json_string_value(string), json_is_true(boolean) ? "true" : "false") == 0;
}

bool value_matches(const json_t *a, const json_t *b)
{
    if (!a || !b)
        return false;
    if (json_is_integer(a) && json_is_integer(b))
        return json_integer_value(a) == json_integer_value(b);
    if (is_number(a) || is_number(b))
        return digest_same(number_digest(a), number_digest(b));
    if (json_typeof(a) != json_typeof(b))
        return spells(a, b) || spells(b, a);
    return json_is_object(a) || json_is_array(a) ? members_match(a, b) : json_equal(a, b);
}

bool value_among(const json_t *value, const json_t *choices)
{
    for (size_t i = 0; i < json_array_size(choices); i++)
        if (value_matches(value, json_array_get(choices, i)))
            return true;
    return value_matches(value, choices);
}

struct digest value_digest(const json_t *value)
{
    struct json_text written = exact_as_written(value);
    if (json_text_nests(written))
        return json_digest(json_document(written.start, json_text_len(written)), NULL, 0);
    struct buffer text = { 0 };
    if (value)
        exact_dump(&text, value);
    struct digest digest = json_digest(json_document(text.data, text.len), NULL, 0);
    buffer_release(&text);
    return digest;
}

struct digest digest_with_member(struct digest set, struct digest name, struct digest value)
{
    /* A sum takes the members in any order without sorting them. */
    struct digest member = digest_pair(name, value);
    return (struct digest){ set.high + member.high, set.low + member.low };
}
