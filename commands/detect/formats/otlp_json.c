/* OTLP's JSON, and Tempo's form of it. */
#include "commands/detect/formats.h"
#include "commands/detect/spans.h"

#include <stdlib.h>
#include <strings.h>

/* An attribute's typed value, such as the node of its "stringValue". */
static const struct node *attribute(const struct node *owner, const char *key)
{
    const struct node *attributes = node_get(owner, "attributes");
    NODE_EACH (item, attributes)
        if (text_equal(node_text(item, "key"), key))
            return node_first(node_get(item, "value"));
    return NULL;
}

static const char *attribute_text(const struct node *owner, const char *key)
{
    const struct node *value = attribute(owner, key);
    return value && value->len ? value->text : NULL;
}

static bool is_typed(const struct node *value, const char *type)
{
    return strncasecmp(value->name, type, strlen(type)) == 0;
}

/* Adds a typed value as plain JSON. */
static void add_typed(struct buffer *out, const struct node *value)
{
    if (!value) {
        buffer_add_text(out, "null");
    } else if (value->kind == NODE_OBJECT) {
        bool is_map = is_typed(value, "kvlist");
        const struct node *items = node_get(value, "values");
        buffer_add_text(out, is_map ? "{" : "[");
        NODE_EACH (item, items) {
            const char *key = node_text(item, "key");
            buffer_add_text(out, item == node_first(items) ? "" : ",");
            if (is_map)
                add_json_name(out, key ? key : "");
            add_typed(out, node_first(is_map ? node_get(item, "value") : item));
        }
        buffer_add_text(out, is_map ? "}" : "]");
    } else if (is_typed(value, "int")) {
        buffer_add(out, value->text, value->len);
    } else {
        node_dump(out, value);
    }
}

static void add_attribute(struct span *span, const struct node *item)
{
    const char *key = node_text(item, "key");
    const struct node *value = node_first(node_get(item, "value"));
    if (!key || !value || value->kind == NODE_NULL)
        return;
    struct buffer *out = span_open(span, key, strlen(key));
    if (value->kind != NODE_STRING)
        add_typed(out, value);
    else if (!is_typed(value, "bytes") || !add_base64(out, value->text, value->len))
        node_add_content(out, value);
    span_close(span);
}

/* Nanoseconds, in which a double would lose the last few hundred; 0 if there are none. */
static int64_t time_of(const char *text)
{
    char *end;
    uint64_t whole = text ? strtoull(text, &end, 10) : 0;
    if (!text || !*end)
        return (int64_t)(whole / 1000);
    double rounded = strtod(text, &end);
    return !*end && rounded > 0 && rounded < 1e19 ? (int64_t)(rounded / 1000) : 0;
}

static void read_span(struct input_file *file)
{
    const struct node *object = json_stream_value(file->stream);
    const struct node *attributes = node_get(object, "attributes");
    const struct node *status = node_get(object, "status"), *events = node_get(object, "events");
    file->line = json_stream_line(file->stream);
    if (json_stream_fault(file->stream))
        return;
    if (!object || (attributes && attributes->kind != NODE_ARRAY)) {
        file_problem(file, "line %zu: a span %s", file->line,
                     object ? "has attributes that are not a list of keys and values" : TOO_LARGE);
        return;
    }
    struct span *span = span_start(file);
    /* Protobuf's JSON allows a field's own name beside the usual one. */
    span->trace = either_text(object, "traceId", "trace_id");
    span->id = either_text(object, "spanId", "span_id");
    span->parent = either_text(object, "parentSpanId", "parent_span_id");
    span->name = node_text(object, "name");
    span->start = time_of(either_text(object, "startTimeUnixNano", "start_time_unix_nano"));
    span->end = time_of(either_text(object, "endTimeUnixNano", "end_time_unix_nano"));
    span_set_side(span, node_text(object, "kind"));
    span_set_status(span, node_text(status, "code"));
    span_add_error(span, node_text(status, "message"));
    NODE_EACH (item, attributes)
        add_attribute(span, item);
    NODE_EACH (event, events) {
        span->threw |= text_equal(node_text(event, "name"), "exception");
        span_add_error(span, attribute_text(event, "exception.type"));
        span_add_error(span, attribute_text(event, "exception.message"));
    }
    span_finish(file);
}

static void read_list(struct input_file *file, void (*read_item)(struct input_file *))
{
    struct json_stream *stream = file->stream;
    for (bool more = json_stream_enter(stream, '['); more; more = json_stream_more(stream, ']'))
        read_item(file);
}

static void read_scope(struct input_file *file)
{
    struct json_stream *stream = file->stream;
    for (bool more = json_stream_enter(stream, '{'); more; more = json_stream_more(stream, '}')) {
        if (strcasecmp(json_stream_name(stream), "spans") == 0)
            read_list(file, read_span);
        else
            json_stream_skip(stream);
    }
}

static void read_resource(struct input_file *file)
{
    static const char *const lists[] = { "scopeSpans", "scope_spans", "instrumentationLibrarySpans",
                                         "instrumentation_library_spans", NULL };
    struct json_stream *stream = file->stream;
    const char *correlate = file->collector->correlate;
    for (bool more = json_stream_enter(stream, '{'); more; more = json_stream_more(stream, '}')) {
        const char *name = json_stream_name(stream);
        if (word_index(lists, name) >= 0)
            read_list(file, read_scope);
        else if (correlate && strcasecmp(name, "resource") == 0)
            spans_correlate_resource(file->spans,
                                     attribute_text(json_stream_value(stream), correlate));
        else
            json_stream_skip(stream);
    }
    spans_end_resource(file->spans);
}

bool otlp_json_read(struct input_file *file)
{
    file->format = "OTLP JSON";
    read_list(file, read_resource);
    return true;
}
