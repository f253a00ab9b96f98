/* The reader of each format; the table in document.c chooses among them. A reader hands over calls
 * with collector_adopt, or spans with span_finish, and notes what it cannot read with file_problem.
 */
#pragma once

#include "commands/detect/span.h"

/* A file with this many faults before anything is recognised is of another kind. */
enum { HELD_FAULTS = 20 };

/* What is said of a value past VALUE_CAP or NODE_CAP. */
#define TOO_LARGE "is too large to read: the limit is 24 MiB or 524,288 values"
_Static_assert(VALUE_CAP == 24 << 20 && NODE_CAP == 524288, "TOO_LARGE names the limits");

/* One file, while it is read. */
struct input_file {
    struct collector *collector;
    struct spans *spans;
    struct json_stream *stream;
    const char *name;
    size_t line;               /* where the record that is being read starts */
    const struct node *record; /* that record, if it is held whole */
    struct span span;
    struct conversation *conversation;
    size_t calls;   /* that it has shown */
    size_t entries; /* of a HAR file, so far */
    bool from_mitmproxy;
    bool line_by_line; /* its last value stood on one line */

    /* Faults are held back until the file proves to be a trace. */
    const char *format;  /* that it was first found to have, or NULL */
    const char *foreign; /* a format that it has and that is not read, or NULL */
    bool broken;         /* it is not JSON throughout */
    char *faults[HELD_FAULTS];
    size_t fault_count;
};

/* Reads the whole file. */
void document_read(struct input_file *file);
void file_problem(struct input_file *file, const char *format, ...) PRINTF(2, 3);

/* Formats that are one large value, which comes next in the stream. False if it is no such one. */
bool har_read(struct input_file *file);
bool otlp_json_read(struct input_file *file);
/* Reads nothing, and gives false, unless the file starts as this format does. */
bool otlp_protobuf_read(struct input_file *file);

/* Formats that are many small objects. False if this is none of them. */
bool console_span_read(struct input_file *file, const struct node *object);
bool jaeger_read(struct input_file *file, const struct node *object);
bool langfuse_read(struct input_file *file, const struct node *object);
bool langsmith_read(struct input_file *file, const struct node *object);
bool line_read(struct input_file *file, const struct node *object);
bool zipkin_read(struct input_file *file, const struct node *object);

/* A model's messages. One that stands alone in the file goes on with the conversation before it. */
bool message_read(struct input_file *file, const struct node *object);
/* The same for a list of them, or one, inside a record. */
bool messages_read(struct input_file *file, const struct node *value);
/* After each record. */
void messages_end_record(struct input_file *file);
void messages_end_conversation(struct input_file *file);
void conversation_free(struct conversation *conversation);

/* Adds the contracts that a result folder holds. */
void folder_read_contracts(struct collector *collector, const char *path);
/* Copies a result folder's traces. Each stays a history of its own. */
bool folder_read(struct collector *collector, const char *path, struct error *err);
