#include "contracts/template.h"

#include "contracts/call_internal.h"
#include "contracts/value.h"
#include "support/json.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORDS(X) \
    X(WORD_HEADER, "header") \
    X(WORD_QUERY, "query") \
    X(WORD_PATH, "path") \
    X(WORD_BODY, "body") \
    X(WORD_RECORD, "record") \
    X(WORD_NEEDED, "needed") \
    X(WORD_ITEM, "item") \
    X(WORD_INDEX, "index") \
    X(WORD_ID, "id") \
    X(WORD_SERIAL, "n") \
    X(WORD_COUNT, "count") \
    X(WORD_MESSAGE, "message") \
    X(WORD_TIME, "time") \
    X(WORD_DATE, "date") \
    X(WORD_MAIL_DATE, "mail_date")
enum word { WORDS(AS_ENUM) };
static const char *const words[] = { WORDS(AS_NAME) NULL };

enum { WIDTH_CAP = 64 };
static const char each_key[] = "$each", as_key[] = "$as";

/* ${word.name:format} */
struct placeholder {
    char *text; /* owns the parts */
    enum word word;
    const char *name;
    bool md5;
    int64_t width;
    const char *end;
};

static bool parse_format(const char *format, struct placeholder *out, struct error *err)
{
    out->md5 = text_equal(format, "md5");
    return out->md5 || number_parse(format, 1, WIDTH_CAP, &out->width, err) ||
           error_set(err, "after a colon, a placeholder takes md5 or a width up to %d", WIDTH_CAP);
}

/* The caller frees out->text, even on failure. */
static bool parse_placeholder(const char *open, struct placeholder *out, struct error *err)
{
    size_t len = strcspn(open + 2, "}");
    *out =
        (struct placeholder){ .text = xmemdup(open + 2, len), .name = "", .end = open + len + 2 };
    if (*out->end != '}')
        return error_set(err, "a placeholder lacks its }; write $${ for a plain ${");
    out->end++;
    char *format = strchr(out->text, ':');
    if (format)
        *format++ = '\0';
    char *dot = strchr(out->text, '.');
    if (dot) {
        *dot = '\0';
        out->name = dot + 1;
    }
    int word = word_parse(words, out->text, "placeholder", err);
    out->word = (enum word)(word < 0 ? 0 : word);
    return word >= 0 && (!format || parse_format(format, out, err));
}

static bool is_escaped(const char *text, const char *open)
{
    return open > text && open[-1] == '$';
}

bool template_check(const json_t *value, struct error *err)
{
    const char *text = json_string_value(value);
    bool ok = true;
    for (const char *open = text; ok && open && (open = strstr(open, "${")); open += 2) {
        struct placeholder placeholder = { 0 };
        ok = is_escaped(text, open) || parse_placeholder(open, &placeholder, err);
        free(placeholder.text);
    }
    return ok;
}

bool template_counts(const char *text)
{
    return strstr(text, "${n}") || strstr(text, "${n:");
}

static json_t *date_new(int64_t seconds, const char *format)
{
    time_t time = (time_t)seconds;
    struct tm parts;
    char text[64];
    return jstring_bytes(text, strftime(text, sizeof(text), format, gmtime_r(&time, &parts)));
}

static json_t *request_value(const struct scope *scope, enum source source, const char *name)
{
    return scope->call ? json_deep_copy(call_exact(scope->call, (struct selector){ source, name }))
                       : NULL;
}

/* The caller's; NULL if there is no such value. */
static json_t *value_new(const struct placeholder *placeholder, const struct scope *scope)
{
    const char *name = placeholder->name;
    switch (placeholder->word) {
    case WORD_HEADER:
        return request_value(scope, SOURCE_HEADER, name);
    case WORD_QUERY:
        return request_value(scope, SOURCE_QUERY, name);
    case WORD_PATH:
        return request_value(scope, SOURCE_PATH, name);
    case WORD_BODY:
        return request_value(scope, SOURCE_BODY, name);
    case WORD_RECORD:
        return json_deep_copy(value_at(scope->record, name));
    case WORD_NEEDED:
        return json_deep_copy(value_at(scope->needed, name));
    case WORD_ITEM:
        return json_deep_copy(value_at(scope->item, name));
    case WORD_INDEX:
        return json_integer((json_int_t)scope->index);
    case WORD_ID:
        return json_deep_copy(scope->id);
    case WORD_SERIAL:
        return json_integer(scope->serial);
    case WORD_COUNT:
        return json_integer((json_int_t)scope->count);
    case WORD_MESSAGE:
        return jstring(scope->message);
    case WORD_TIME:
        return json_integer(scope->time);
    case WORD_DATE:
        return date_new(scope->time, "%Y-%m-%dT%H:%M:%SZ");
    case WORD_MAIL_DATE:
        return date_new(scope->time, "%a, %d %b %Y %H:%M:%S +0000");
    }
    return NULL;
}

static void add_value(struct buffer *out, const struct placeholder *placeholder, json_t *value)
{
    char *text = value && !json_is_null(value) ? value_text(value) : xstrdup("");
    for (size_t len = strlen(text); len < (size_t)placeholder->width; len++)
        buffer_add_text(out, "0");
    unsigned char sum[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    if (placeholder->md5)
        EVP_Digest(text, strlen(text), sum, &size, EVP_md5(), NULL);
    else
        buffer_add_text(out, text);
    for (unsigned i = 0; i < size; i++)
        buffer_printf(out, "%02x", sum[i]);
    free(text);
}

/* A string that is one bare placeholder becomes its value, of whatever type. */
static json_t *fill_text(const char *text, const struct scope *scope)
{
    struct buffer out = { 0 };
    struct error ignored; /* the contract was checked when it was loaded */
    const char *at = text;
    for (const char *open; (open = strstr(at, "${"));) {
        if (is_escaped(at, open)) {
            buffer_add(&out, at, (size_t)(open - at));
            at = open + 1;
            continue;
        }
        struct placeholder placeholder;
        parse_placeholder(open, &placeholder, &ignored);
        json_t *value = value_new(&placeholder, scope);
        free(placeholder.text);
        if (open == text && !*placeholder.end && !placeholder.md5 && !placeholder.width)
            return value ? value : json_null();
        buffer_add(&out, at, (size_t)(open - at));
        add_value(&out, &placeholder, value);
        json_decref(value);
        at = placeholder.end;
    }
    buffer_add_text(&out, at);
    return jstring_adopt(buffer_take(&out));
}

static json_t *fill_each(json_t *template, const struct scope *scope)
{
    json_t *items = template_fill(json_object_get(template, each_key), scope), *list = json_array();
    struct scope inner = *scope;
    json_array_foreach (items, inner.index, inner.item)
        json_array_append_new(list, template_fill(json_object_get(template, as_key), &inner));
    json_decref(items);
    return list;
}

json_t *template_fill(json_t *template, const struct scope *scope)
{
    if (json_is_string(template) && strstr(json_string_value(template), "${"))
        return fill_text(json_string_value(template), scope);
    if (json_object_get(template, each_key) && json_object_get(template, as_key))
        return fill_each(template, scope);
    if (!json_is_object(template) && !json_is_array(template))
        return json_deep_copy(template);
    json_t *filled = json_is_object(template) ? json_object() : json_array(), *member;
    const char *name;
    size_t index;
    json_object_foreach (template, name, member)
        json_object_set_new(filled, name, template_fill(member, scope));
    json_array_foreach (template, index, member)
        json_array_append_new(filled, template_fill(member, scope));
    return filled;
}
