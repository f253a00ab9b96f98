#include "commands/probe/sample.h"

#include "contracts/body.h"
#include "contracts/call_internal.h"
#include "contracts/exact.h"
#include "contracts/fields.h"
#include "contracts/form.h"
#include "contracts/value.h"
#include "store/known_secrets.h"
#include "support/json.h"
#include "wire/head.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FORM "form"

struct sample sample_written(const struct tool *tool, json_t *written)
{
    return (struct sample){ .tool = tool,
                            .parts = written ? json_incref(written) : json_object(),
                            .key_at = tool->key.at };
}

/* A name that is repeated holds a list. */
static json_t *pairs_new(const struct fields *fields)
{
    json_t *pairs = json_object();
    for (size_t i = 0; i < fields->count; i++) {
        const struct field *field = &fields->items[i];
        if (!json_object_get(pairs, field->name))
            json_object_set_new_nocheck(pairs, field->name, json_array());
        json_array_append_new(json_object_get(pairs, field->name),
                              json_stringn_nocheck(field->value, field->value_len));
    }
    return pairs;
}

static json_t *recorded_headers_new(const struct message *request)
{
    static const char *const dropped[] = { "Host", "Accept-Encoding", "Expect", NULL };
    json_t *headers = json_object();
    for (size_t i = 0; i < request->header_count; i++) {
        const struct header *header = &request->headers[i];
        if (word_index(dropped, header->name) < 0 && !header_is_hop_by_hop(header->name) &&
            !strstr(header->value, MASK_START))
            json_object_set_new(headers, header->name, jstring(header->value));
    }
    return headers;
}

static json_t *recorded_meta_new(struct call *call)
{
    json_t *meta = json_object(), *value;
    const char *name;
    json_object_foreach (call_exact_part(call, SOURCE_META), name, value)
        if (!text_starts(name, "io.modelcontextprotocol/") && !text_equal(name, "progressToken"))
            json_object_set(meta, name, value);
    return meta;
}

static bool holds_mask(const char *data, size_t len)
{
    /* Without its bracket and colon, which a form would encode. */
    return text_find(data, len, &MASK_START[1], strlen(MASK_START) - 2);
}

struct sample sample_recorded(struct call *call)
{
    const struct tool *tool = call->tool;
    const struct message *request = call_inflated(call);
    struct sample sample = sample_written(tool, NULL);
    sample.recorded = true;
    sample.masked = holds_mask(request->body.data, request->body.len) ||
                    holds_mask(request->target, strlen(request->target));
    /* Sent again, a key that the contract does not mention could still hide a second effect. */
    if (call_key(call))
        sample.key_at = call->cache->key_at;
    json_t *parameters = tool->declared && !tool->graphql ? call_part(call, SOURCE_PATH) : NULL;
    struct fields query = { 0 };
    fields_read_form(&query, call_query(call), strlen(call_query(call)));
    json_object_set_new(sample.parts, "path",
                        parameters ? json_copy(parameters) : jstring(call_path(call)));
    json_object_set_new(sample.parts, "query", pairs_new(&query));
    json_object_set_new(sample.parts, "header", recorded_headers_new(request));
    json_object_set_new(sample.parts, "meta", recorded_meta_new(call));
    fields_release(&query);
    struct body body = body_read(request);
    if (body.kind == BODY_JSON)
        json_object_set_new(sample.parts, "body", exact_value(body.json));
    else if (body.kind == BODY_FORM)
        json_object_set_new(sample.parts, FORM, pairs_new(&body.fields));
    else
        buffer_add(&sample.opaque, buffer_text(&request->body), request->body.len);
    body_release(&body);
    return sample;
}

void sample_release(struct sample *sample)
{
    json_decref(sample->parts);
    buffer_release(&sample->opaque);
}

/* Objects become a[b], and objects in lists a[0][b]. A list of scalars repeats its name. */
static void flatten(json_t *flat, const char *name, json_t *value)
{
    const char *key;
    size_t index;
    json_t *member;
    if (json_is_object(value)) {
        json_object_foreach (value, key, member) {
            char *inner = name ? xformat("%s[%s]", name, key) : xstrdup(key);
            flatten(flat, inner, member);
            free(inner);
        }
    } else if (name && json_is_object(json_array_get(value, 0))) {
        json_array_foreach (value, index, member) {
            char *inner = xformat("%s[%zu]", name, index);
            flatten(flat, inner, member);
            free(inner);
        }
    } else if (name) {
        json_object_set_nocheck(flat, name, value);
    }
}

static void flatten_part(json_t *parts, const char *part)
{
    if (!json_object_get(parts, part))
        return;
    json_t *flat = json_object();
    flatten(flat, NULL, json_object_get(parts, part));
    json_object_set_new(parts, part, flat);
}

json_t *sample_parts_new(const struct sample *sample, const struct scope *scope,
                         const struct message *headers)
{
    json_t *parts =
        sample->recorded ? json_deep_copy(sample->parts) : template_fill(sample->parts, scope);
    flatten_part(parts, "query");
    flatten_part(parts, FORM);
    const struct conditions *when = &sample->tool->when;
    for (size_t i = 0; !sample->recorded && i < when->count; i++)
        if (!json_is_null(when->items[i].equals) && !when->items[i].is_ending)
            parts_put(parts, when->items[i].at, json_deep_copy(when->items[i].equals));
    for (size_t i = 0; i < headers->header_count; i++)
        parts_put(parts, (struct selector){ SOURCE_HEADER, headers->headers[i].name },
                  jstring(headers->headers[i].value));
    return parts;
}

/* a.b.c as a[b][c], unless the form has the name as it stands. The caller frees it. */
static char *flat_name(const json_t *flat, const char *dotted)
{
    if (json_object_get(flat, dotted))
        return xstrdup(dotted);
    struct buffer name = { 0 };
    for (const char *step = dotted; *step; step += *step == '.') {
        int len = (int)strcspn(step, ".");
        buffer_printf(&name, step == dotted ? "%.*s" : "[%.*s]", len, step);
        step += len;
    }
    return buffer_take(&name);
}

void parts_put(json_t *parts, struct selector at, json_t *value)
{
    bool in_form = at.source == SOURCE_BODY && json_object_get(parts, FORM);
    const char *word = in_form ? FORM : selector_source_names[at.source], *name;
    if (!json_object_get(parts, word))
        json_object_set_new(parts, word, json_object());
    json_t *part = json_object_get(parts, word), *member;
    if (in_form || at.source == SOURCE_QUERY) {
        char *flat = flat_name(part, at.name);
        json_object_set_new(part, flat, value);
        free(flat);
    } else if (at.source == SOURCE_HEADER) {
        void *next;
        json_object_foreach_safe (part, next, name, member)
            if (strcasecmp(name, at.name) == 0)
                json_object_del(part, name);
        json_object_set_new(part, at.name, value);
    } else {
        value_put(part, at.name, value);
    }
}

static void add_value(struct buffer *out, const json_t *value)
{
    char *text = value_text(value);
    percent_encode(out, text);
    free(text);
}

static void add_pairs(struct buffer *out, const char *separator, json_t *flat)
{
    const char *name;
    json_t *value;
    json_object_foreach (flat, name, value) {
        bool several = json_is_array(value);
        for (size_t i = 0; i < (several ? json_array_size(value) : !json_is_null(value)); i++) {
            buffer_add_text(out, separator);
            percent_encode(out, name);
            buffer_add_text(out, "=");
            add_value(out, several ? json_array_get(value, i) : value);
            separator = "&";
        }
    }
}

static bool add_path(struct buffer *out, const struct tool *tool, const json_t *path,
                     struct error *err)
{
    if (json_is_string(path)) {
        buffer_add_text(out, json_string_value(path));
        return true;
    }
    for (const char *c = tool->route; *c; c++) {
        if (*c != '{') {
            buffer_add(out, c, 1);
            continue;
        }
        size_t len = strcspn(++c, "}");
        const json_t *value = json_object_getn(path, c, len);
        if (!value_is_name(value))
            return error_set(err, "%s has no value for {%.*s}; give it one in sample.path",
                             tool->name, (int)len, c);
        add_value(out, value);
        c += len;
    }
    return true;
}

static void set_body(struct message *request, const struct sample *sample, const json_t *parts)
{
    json_t *form = json_object_get(parts, FORM), *body = json_object_get(parts, "body");
    if (form)
        add_pairs(&request->body, "", form);
    else if (sample->opaque.len)
        message_set_body(request, sample->opaque.data, sample->opaque.len);
    else if (body)
        exact_dump(&request->body, body);
    if ((form || body) && !message_header(request, "Content-Type"))
        message_add_header(request, "Content-Type",
                           form ? "application/x-www-form-urlencoded" : "application/json");
}

struct message *sample_request_new(const struct sample *sample, json_t *parts, struct error *err)
{
    const struct tool *tool = sample->tool;
    struct buffer text = { 0 };
    if (!add_path(&text, tool, json_object_get(parts, "path"), err)) {
        buffer_release(&text);
        return NULL;
    }
    add_pairs(&text, "?", json_object_get(parts, "query"));
    struct message *request = request_new(tool->method, buffer_text(&text));
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(parts, "header"), name, value) {
        char *line = value_text(value);
        message_add_header(request, name, line);
        free(line);
    }
    if (json_object_size(json_object_get(parts, "meta"))) {
        buffer_clear(&text);
        exact_dump(&text, json_object_get(parts, "meta"));
        request->facts.meta = message_keep_text(request, text.data);
    }
    buffer_release(&text);
    set_body(request, sample, parts);
    return request;
}
