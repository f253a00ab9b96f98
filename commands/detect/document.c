/* Finds out which formats a file has, by its content. JSON is read a record at a time: a line, or
 * an item of one of the file's outer lists. A record is searched for what any reader knows. */
#include "commands/detect/formats.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define ANY(...) \
    (const char *const[]) \
    { \
        __VA_ARGS__, NULL \
    }

enum { WRAPPERS_CAP = 4 };

/* The first row that takes an object has it. */
static const struct format {
    const char *name;
    /* Either it is the value of one of these members, and may be of any size, */
    const char *const *members;
    bool (*read_member)(struct input_file *file);
    /* or it is an object: anywhere, or only a whole record. */
    bool (*read_object)(struct input_file *file, const struct node *object);
    bool whole_record;
    char opening; /* of the member's value */
} formats[] = {
    { "HAR", ANY("log"), .opening = '{', .read_member = har_read },
    { "OTLP JSON", ANY("resourceSpans", "resource_spans", "batches"), .opening = '[',
      .read_member = otlp_json_read },
    { "Jaeger", .read_object = jaeger_read },
    { "Zipkin", .read_object = zipkin_read },
    { "console spans", .read_object = console_span_read },
    { "LangSmith", .read_object = langsmith_read },
    { "Langfuse", .read_object = langfuse_read },
    { "JSON Lines", .read_object = line_read, .whole_record = true },
    { "messages", .read_object = message_read, .whole_record = true },
};

/* What is not read, so that a message can name it: by its first bytes, or by a member's name. */
static const struct {
    const char *bytes, *member, *name;
} foreign_formats[] = {
    { "\xff\xfe", .name = "UTF-16 text; save it as UTF-8" },
    { "\xfe\xff", .name = "UTF-16 text; save it as UTF-8" },
    { "PK\3\4",
      .name = "a zip archive, such as a Playwright trace; unpack it, or record a HAR file" },
    { "PAR1", .name = "Parquet; export it as JSON" },
    { "SQLite format 3", .name = "an SQLite database; export it as JSON" },
    { "\x28\xb5\x2f\xfd", .name = "compressed with zstd; unpack it first" },
    { "\xd4\xc3\xb2\xa1", .name = "a packet capture" },
    { .member = "binaryAnnotations", .name = "Zipkin's JSON of version 1" },
    { .member = "span_data",
      .name = "a trace of the OpenAI Agents SDK; record it with an OpenTelemetry instrumentor" },
    { .member = "subsegments", .name = "an AWS X-Ray trace" },
    { .member = "traceEvents", .name = "a Chrome performance trace; export a HAR file" },
    { .member = "logEventTypes", .name = "a Chrome NetLog; export a HAR file" },
    { .member = "span_id", .name = "spans of a kind that is not read; export them as OTLP" },
    { .member = "context.span_id", .name = "a Phoenix table; export its spans as OTLP" },
};

static void release_faults(struct input_file *file)
{
    for (size_t i = 0; i < file->fault_count; i++) {
        collector_problem(file->collector, "%s: %s (read as %s)", file->name, file->faults[i],
                          file->format);
        free(file->faults[i]);
    }
    file->fault_count = 0;
}

void file_problem(struct input_file *file, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (file->fault_count < HELD_FAULTS)
        file->faults[file->fault_count++] = xvformat(format, args);
    va_end(args);
    if (file->format)
        release_faults(file);
}

static bool note_format(struct input_file *file, const char *name)
{
    file->format = file->format ? file->format : name;
    release_faults(file);
    return true;
}

static bool search(struct input_file *file, const struct node *value, bool is_record)
{
    for (const struct format *row = formats;
         value->kind == NODE_OBJECT && row < formats + COUNT(formats); row++)
        if (row->read_object && (is_record || !row->whole_record) && row->read_object(file, value))
            return note_format(file, row->name);
    if (messages_read(file, value))
        return note_format(file, "messages");
    bool found = false;
    NODE_EACH (part, value)
        found |= part->size > 1 && search(file, part, is_record && value->kind == NODE_ARRAY);
    return found;
}

/* Logs of messages have other lines between them, which are no loss unless they speak of a tool. */
static bool is_chatter(const struct input_file *file, const struct node *record)
{
    for (const struct node *at = record; at < record + record->size; at++)
        if (strstr(at->name, "tool") || strstr(at->name, "function") || text_equal(at->name, "url"))
            return false;
    return file->conversation;
}

/* False if the record is of no known kind. One past the limits, which is NULL, is reported here. */
static bool read_record(struct input_file *file, const struct node *record, size_t line)
{
    if (!record && !json_stream_fault(file->stream)) {
        file_problem(file, "line %zu: this record " TOO_LARGE, line);
        return true;
    }
    if (!record || record->size == 1)
        return record && record->kind == NODE_OBJECT && file->format;
    file->line = line;
    file->record = record;
    bool found = search(file, record, true);
    messages_end_record(file);
    file->record = NULL;
    for (const struct node *at = record; !found && at < record + record->size; at++)
        for (size_t i = 0; !file->foreign && i < COUNT(foreign_formats); i++)
            if (text_equal(at->name, foreign_formats[i].member))
                file->foreign = foreign_formats[i].name;
    return found || is_chatter(file, record);
}

static void note_unread(struct input_file *file, size_t line)
{
    file_problem(file, "line %zu: this is %s", line,
                 file->foreign ? file->foreign : "JSON of another kind");
}

static bool read_value(struct input_file *file, int depth);

/* A list in which nothing is known may be any other data. Beside known items, the rest is lost. */
static bool read_list(struct input_file *file, int depth)
{
    struct json_stream *stream = file->stream;
    size_t unread = 0;
    bool found = false;
    messages_end_conversation(file);
    for (bool more = json_stream_enter(stream, '['); more; more = json_stream_more(stream, ']')) {
        int first = json_stream_peek(stream);
        size_t line = json_stream_line(stream);
        bool known = first == '{' ? read_value(file, depth + 1)
                                  : read_record(file, json_stream_value(stream), line);
        found |= known;
        unread = !known && !unread && !json_stream_fault(stream) ? line : unread;
    }
    messages_end_conversation(file);
    if (found && unread)
        note_unread(file, unread);
    return found;
}

/* How to read the member that comes next, if it may be too large to hold. */
static const struct format *format_of_member(const char *name, int next, int depth)
{
    static const struct format wrapper = { 0 };
    for (const struct format *row = formats; row < formats + COUNT(formats); row++)
        if (row->members && word_index(row->members, name) >= 0 && next == row->opening)
            return row;
    bool wraps = next == '[' ? word_index(ANY("data", "spans", "runs", "observations", "traces",
                                              "results", "simulations"),
                                          name) >= 0
                             : next == '{' && strcasecmp(name, "trace") == 0;
    return wraps && depth < WRAPPERS_CAP ? &wrapper : NULL;
}

/* A collector writes its other signals to the same file. */
static bool holds_no_spans(const char *name, int next)
{
    return word_index(ANY("resourceMetrics", "resourceLogs", "resourceProfiles", "resource_metrics",
                          "resource_logs"),
                      name) >= 0 ||
           (next == 'n' && word_index(ANY("resourceSpans", "resource_spans"), name) >= 0);
}

static bool read_object(struct input_file *file, int depth)
{
    struct json_stream *stream = file->stream;
    size_t line = json_stream_line(stream);
    bool found = false, is_record = false;
    json_stream_gather(stream);
    for (bool more = json_stream_enter(stream, '{'); more; more = json_stream_more(stream, '}')) {
        const char *name = json_stream_name(stream);
        int next = json_stream_peek(stream);
        /* A record may have a "log" or a "trace" of its own. */
        is_record |=
            word_index(ANY("time", "tool", "url", "role", "arguments"), name) >= 0 ||
            ((depth || file->line_by_line) && word_index(ANY("id", "timestamp"), name) >= 0);
        const struct format *format = is_record ? NULL : format_of_member(name, next, depth);
        if (holds_no_spans(name, next)) {
            json_stream_skip(stream);
            found = true;
        } else if (!format) {
            json_stream_keep(stream);
            continue;
        } else {
            const struct node *before = json_stream_gathered(stream);
            found |= (!before || node_first(before)) && read_record(file, before, line);
            if (!format->name)
                found |= read_value(file, depth + 1);
            else if (format->read_member(file))
                found = note_format(file, format->name);
        }
        json_stream_gather(stream);
    }
    const struct node *object = json_stream_gathered(stream);
    if (found && text_equal(node_text(object, "status"), "PARTIAL"))
        file_problem(file, "line %zu: Tempo gave only a part of this trace", line);
    return read_record(file, object, line) || found;
}

static bool read_value(struct input_file *file, int depth)
{
    if (json_stream_peek(file->stream) != '[')
        return read_object(file, depth);
    size_t line = json_stream_line(file->stream);
    return file->line_by_line && !depth ? read_record(file, json_stream_value(file->stream), line)
                                        : read_list(file, depth);
}

static bool is_foreign(struct input_file *file)
{
    size_t len;
    const char *head = json_stream_bytes(file->stream, &len);
    for (size_t i = 0; i < COUNT(foreign_formats); i++) {
        const char *bytes = foreign_formats[i].bytes;
        if (bytes && len >= strlen(bytes) && memcmp(head, bytes, strlen(bytes)) == 0)
            file->foreign = foreign_formats[i].name;
    }
    if (!file->foreign && len >= 4 && !head[0] != !head[1] && !head[2] != !head[3])
        file->foreign = foreign_formats[0].name;
    return file->foreign;
}

void document_read(struct input_file *file)
{
    struct json_stream *stream = file->stream;
    if (is_foreign(file) || otlp_protobuf_read(file))
        return;
    while ((json_stream_peek(stream) != EOF || json_stream_fault(stream)) &&
           (file->format || file->fault_count < HELD_FAULTS)) {
        size_t line = json_stream_line(stream);
        json_stream_keep_to_line(stream, file->line_by_line && json_stream_peek(stream) == '{');
        bool found = read_value(file, 0);
        json_stream_keep_to_line(stream, false);
        if (json_stream_fault(stream)) {
            file->broken = true;
            file_problem(file, "%s", json_stream_fault(stream));
            json_stream_recover(stream);
            continue;
        }
        if (!found)
            note_unread(file, line);
        file->line_by_line = json_stream_line(stream) == line && !file->entries;
    }
}
