/* A request or a reply as plain data, with no framing: no Content-Length, chunks or hop-by-hop
 * headers. Every layer passes calls in this form. A message owns all its strings. */
#pragma once

#include "support/facts.h"

#include <jansson.h>

/* The largest body that is held in memory. */
#define BODY_CAP ((size_t)64 << 20)

struct header {
    const char *name, *value;
};

struct message {
    const char *method; /* NULL in a reply */
    const char *target; /* path and query, as sent; NULL in a reply */
    int status;         /* 0 in a request, and in some kinds of reply */
    struct header *headers;
    size_t header_count;
    struct buffer body;
    struct facts facts;
    struct string_block *strings;
    uint64_t serial; /* no other message has it, and message_set_body gives a new one */
};

NEVER_NULL struct message *request_new(const char *method, const char *target);
NEVER_NULL struct message *reply_new(int status);
/* A reply with this JSON body. Takes the reference. */
NEVER_NULL struct message *reply_new_json(int status, json_t *body);
/* A reply whose body is {"error":{"message":text}}, the shape that SDKs take for an error. */
NEVER_NULL struct message *reply_new_error(int status, const char *text);
/* Also gives it the status that goes with the kind. */
void reply_set_kind(struct message *reply, enum reply_kind kind);
NEVER_NULL struct message *message_copy(const struct message *message);
void message_free(struct message *message);

/* Copies bytes into the message as a string that lives as long as it does. */
NEVER_NULL const char *message_keep(struct message *message, const char *data, size_t len);

/* The same for a text, which may be NULL. */
const char *message_keep_text(struct message *message, const char *text);
/* Copies the facts and their texts. */
void message_set_facts(struct message *message, const struct facts *facts);

/* Header names compare in any letter case. The first value, or NULL. */
const char *message_header(const struct message *message, const char *name);
void message_add_header(struct message *message, const char *name, const char *value);
/* Replaces every header of that name. */
void message_set_header(struct message *message, const char *name, const char *value);
void message_remove_header(struct message *message, const char *name);
/* Removes the headers that vouch for its body, before that is changed. */
void message_remove_checksums(struct message *message);
/* Whether Content-Type starts with this, in any letter case. */
bool message_has_type(const struct message *message, const char *type);

void message_set_body(struct message *message, const void *data, size_t len);
/* Sets the body and its Content-Type. Takes the reference. */
void message_set_json(struct message *message, json_t *body);
/* A copy with its gzip or deflate Content-Encoding undone. NULL if it has none, or if the body is
 * broken or would exceed BODY_CAP. */
struct message *message_inflated(const struct message *message);
