/* OTLP's protobuf: the bodies that an exporter sends, one after another, or a collector's file, in
 * which each comes after its length. Field numbers are those of opentelemetry-proto's trace.proto.
 * Only one span at a time is in memory. */
#include "commands/detect/formats.h"
#include "commands/detect/spans.h"

#include <inttypes.h>
#include <stdio.h>
#if __has_include(<nanopb/pb_decode.h>)
#include <nanopb/pb_decode.h>
#else
#include <pb_decode.h>
#endif

enum { ID_CAP = 32, SNIFFED = 256 };
enum { ANY_STRING = 1, ANY_BOOL, ANY_INT, ANY_DOUBLE, ANY_ARRAY, ANY_MAP, ANY_BYTES };
enum { PAIR_KEY = 1, PAIR_VALUE };
enum { EVENT_NAME = 2, EVENT_ATTRIBUTE };
enum { STATUS_MESSAGE = 2, STATUS_CODE };
enum {
    SPAN_TRACE = 1,
    SPAN_ID,
    SPAN_PARENT = 4,
    SPAN_NAME,
    SPAN_KIND,
    SPAN_START,
    SPAN_END,
    SPAN_ATTRIBUTE,
    SPAN_EVENT = 11,
    SPAN_STATUS = 15
};
/* The messages around a span, and the field of each that holds the next. */
enum level { LEVEL_REQUEST, LEVEL_RESOURCE, LEVEL_SCOPE };
enum { REQUEST_RESOURCE_SPANS = 1, RESOURCE_ITSELF = 1, INNER_LIST = 2, OLD_SCOPE_SPANS = 1000 };

struct reader {
    struct input_file *file;
    struct buffer message, text;
    uint64_t offset;
    bool cut, damaged;
};

struct field {
    uint32_t tag; /* 0 for none */
    uint64_t number;
    const char *data;
    size_t len;
};

/* Takes the next field off the front of a message that is in memory. */
static bool take_field(struct reader *reader, struct field *message, struct field *field)
{
    if (!message->len)
        return false;
    pb_istream_t in = pb_istream_from_buffer((const pb_byte_t *)message->data, message->len);
    pb_wire_type_t type;
    bool ended;
    *field = (struct field){ .data = "" };
    bool ok = pb_decode_tag(&in, &type, &field->tag, &ended);
    if (ok && type == PB_WT_STRING) {
        ok = pb_decode_varint(&in, &field->number) && field->number <= in.bytes_left;
        field->data = message->data + message->len - in.bytes_left;
        field->len = ok ? (size_t)field->number : 0;
    } else if (ok) {
        ok = type == PB_WT_VARINT  ? pb_decode_varint(&in, &field->number)
             : type == PB_WT_64BIT ? pb_decode_fixed64(&in, &field->number)
                                   : pb_skip_field(&in, type);
    }
    message->data += message->len - in.bytes_left + field->len;
    message->len = in.bytes_left - field->len;
    reader->damaged |= !ok;
    return ok;
}

static struct field find_field(struct reader *reader, struct field message, uint32_t tag)
{
    struct field field;
    while (take_field(reader, &message, &field))
        if (field.tag == tag)
            return field;
    return (struct field){ .data = "" };
}

/* Adds an AnyValue: as JSON, except for a text that is not `depth` deep in another value. */
static void add_value(struct reader *reader, struct buffer *out, struct field any, int depth)
{
    struct field value = { 0 }, item;
    double real;
    take_field(reader, &any, &value);
    memcpy(&real, &value.number, sizeof(real));
    if (value.tag == ANY_STRING || value.tag == ANY_BYTES) {
        if (depth)
            add_json_string(out, value.data, value.len);
        else
            buffer_add(out, value.data, value.len);
    } else if (value.tag == ANY_BOOL) {
        buffer_add_text(out, value.number ? "true" : "false");
    } else if (value.tag == ANY_INT) {
        buffer_printf(out, "%" PRId64, (int64_t)value.number);
    } else if (value.tag == ANY_DOUBLE) {
        buffer_printf(out, "%.15g", real);
    } else if ((value.tag == ANY_ARRAY || value.tag == ANY_MAP) && depth < NESTING_CAP) {
        bool is_map = value.tag == ANY_MAP;
        buffer_add_text(out, is_map ? "{" : "[");
        for (const char *comma = ""; take_field(reader, &value, &item); comma = ",") {
            buffer_add_text(out, comma);
            if (is_map) {
                struct field key = find_field(reader, item, PAIR_KEY);
                add_json_string(out, key.data, key.len);
                buffer_add_text(out, ":");
            }
            add_value(reader, out, is_map ? find_field(reader, item, PAIR_VALUE) : item, depth + 1);
        }
        buffer_add_text(out, is_map ? "}" : "]");
    } else if (depth) {
        buffer_add_text(out, value.tag ? "\"" CUT_STRING "\"" : "null");
    }
}

static bool field_is(struct field field, const char *text)
{
    return field.len == strlen(text) && memcmp(field.data, text, field.len) == 0;
}

/* The value of one of the message's attributes, lent until the next; or NULL. */
static const char *attribute_text(struct reader *reader, struct field message, uint32_t tag,
                                  const char *key)
{
    struct field pair;
    buffer_clear(&reader->text);
    while (!reader->text.len && take_field(reader, &message, &pair))
        if (pair.tag == tag && field_is(find_field(reader, pair, PAIR_KEY), key))
            add_value(reader, &reader->text, find_field(reader, pair, PAIR_VALUE), 0);
    return reader->text.len ? reader->text.data : NULL;
}

static const char *text_of(struct reader *reader, struct field field)
{
    buffer_clear(&reader->text);
    if (field.len)
        buffer_add(&reader->text, field.data, field.len);
    else
        buffer_add_number(&reader->text, field.number);
    return reader->text.data;
}

static const char *hex_of(struct field id, char out[2 * ID_CAP + 1])
{
    size_t len = id.len < ID_CAP ? id.len : ID_CAP;
    for (size_t i = 0; i < 2 * len; i++)
        out[i] = "0123456789abcdef"[(unsigned char)id.data[i / 2] >> (i % 2 ? 0 : 4) & 15];
    out[2 * len] = '\0';
    return len ? out : NULL;
}

static void read_span(struct reader *reader, struct field message)
{
    struct span *span = span_start(reader->file);
    char trace[2 * ID_CAP + 1], id[2 * ID_CAP + 1], parent[2 * ID_CAP + 1];
    struct field field, part, name = { 0 };
    while (take_field(reader, &message, &field)) {
        switch (field.tag) {
        case SPAN_TRACE:
            span->trace = hex_of(field, trace);
            break;
        case SPAN_ID:
            span->id = hex_of(field, id);
            break;
        case SPAN_PARENT:
            span->parent = hex_of(field, parent);
            break;
        case SPAN_NAME:
            name = field;
            break;
        case SPAN_KIND:
            span_set_side(span, text_of(reader, field));
            break;
        case SPAN_START:
        case SPAN_END:
            *(field.tag == SPAN_START ? &span->start : &span->end) = (int64_t)(field.number / 1000);
            break;
        case SPAN_ATTRIBUTE:
            part = find_field(reader, field, PAIR_KEY);
            add_value(reader, span_open(span, part.data, part.len),
                      find_field(reader, field, PAIR_VALUE), 0);
            span_close(span);
            break;
        case SPAN_EVENT:
            span->threw |= field_is(find_field(reader, field, EVENT_NAME), "exception");
            span_add_error(span, attribute_text(reader, field, EVENT_ATTRIBUTE, "exception.type"));
            span_add_error(span,
                           attribute_text(reader, field, EVENT_ATTRIBUTE, "exception.message"));
            break;
        case SPAN_STATUS:
            span_set_status(span, text_of(reader, find_field(reader, field, STATUS_CODE)));
            part = find_field(reader, field, STATUS_MESSAGE);
            span_add_error(span, part.len ? text_of(reader, part) : NULL);
            break;
        default:
            break;
        }
    }
    span->name = name.len ? text_of(reader, name) : NULL;
    if (!reader->damaged)
        span_finish(reader->file);
}

static bool read_bytes(pb_istream_t *in, pb_byte_t *bytes, size_t count)
{
    struct reader *reader = in->state;
    size_t got = json_stream_take_bytes(reader->file->stream, bytes, count);
    reader->offset += got;
    reader->cut |= got < count;
    return got == count;
}

static bool is_at_end(const struct reader *reader)
{
    size_t len;
    json_stream_bytes(reader->file->stream, &len);
    return !len;
}

/* Reads a span or a resource into memory. One that is damaged inside costs only itself. */
static bool read_whole(struct reader *reader, pb_istream_t *in, bool is_span)
{
    size_t len = in->bytes_left;
    if (len > VALUE_CAP) {
        file_problem(reader->file, "byte %" PRIu64 ": a span " TOO_LARGE, reader->offset);
        return pb_read(in, NULL, len);
    }
    if (len >= reader->message.room)
        buffer_reserve(&reader->message, len);
    if (!pb_read(in, (pb_byte_t *)reader->message.data, len))
        return false;
    struct field message = { .data = reader->message.data, .len = len };
    const char *correlate = reader->file->collector->correlate;
    reader->damaged = false;
    if (is_span)
        read_span(reader, message);
    else if (correlate)
        spans_correlate_resource(reader->file->spans,
                                 attribute_text(reader, message, 1, correlate));
    if (reader->damaged)
        file_problem(reader->file, "byte %" PRIu64 ": a span is damaged", reader->offset - len);
    return true;
}

static bool read_level(struct reader *reader, pb_istream_t *in, enum level level)
{
    while (in->bytes_left && !is_at_end(reader)) {
        pb_wire_type_t type;
        pb_istream_t inner;
        uint32_t tag;
        bool ended;
        if (!pb_decode_tag(in, &type, &tag, &ended) || !tag)
            return false;
        bool is_list = level == LEVEL_REQUEST ? tag == REQUEST_RESOURCE_SPANS
                                              : tag == INNER_LIST || tag == OLD_SCOPE_SPANS;
        bool is_resource = level == LEVEL_RESOURCE && tag == RESOURCE_ITSELF;
        if (type != PB_WT_STRING || !(is_list || is_resource)) {
            /* A request has no other field, so one here means that the bytes are out of step. */
            if (level == LEVEL_REQUEST || !pb_skip_field(in, type))
                return false;
            continue;
        }
        if (!pb_make_string_substream(in, &inner))
            return false;
        bool ok = is_resource || level == LEVEL_SCOPE ? read_whole(reader, &inner, !is_resource)
                                                      : read_level(reader, &inner, level + 1);
        if (level == LEVEL_REQUEST)
            spans_end_resource(reader->file->spans);
        if (!ok || !pb_close_string_substream(in, &inner))
            return false;
    }
    return true;
}

static bool read_framed(struct reader *reader, pb_istream_t *in)
{
    while (!is_at_end(reader)) {
        pb_byte_t size[4];
        in->bytes_left = sizeof(size);
        if (!pb_read(in, size, sizeof(size)))
            return false;
        in->bytes_left = (size_t)size[0] << 24 | size[1] << 16 | size[2] << 8 | size[3];
        if (!read_level(reader, in, LEVEL_REQUEST) || !pb_read(in, NULL, in->bytes_left))
            return false;
    }
    return true;
}

bool otlp_protobuf_read(struct input_file *file)
{
    /* The first byte is also a line break, but no JSON holds the tag of an attribute's value. */
    size_t len;
    const char *head = json_stream_bytes(file->stream, &len);
    bool framed = len > 4 && (unsigned char)head[0] < 4 && head[4] == '\n';
    if (!len || (*head != '\n' && !framed) || !memchr(head, 0x12, len < SNIFFED ? len : SNIFFED))
        return false;
    file->format = "OTLP protobuf";
    struct reader reader = { .file = file };
    pb_istream_t in = { .callback = read_bytes, .state = &reader, .bytes_left = SIZE_MAX };
    if (!(framed ? read_framed(&reader, &in) : read_level(&reader, &in, LEVEL_REQUEST)))
        file_problem(file, "byte %" PRIu64 ": the file is %s", reader.offset,
                     reader.cut ? "cut off" : "damaged");
    else if (json_stream_peek(file->stream) == EOF && json_stream_fault(file->stream))
        file_problem(file, "byte %" PRIu64 ": its gzip data is cut off or damaged", reader.offset);
    buffer_release(&reader.message);
    buffer_release(&reader.text);
    return true;
}
