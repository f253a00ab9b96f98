#include "support/message.h"

#include "support/json.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#define ZLIB_CONST
#include <zlib.h>

/* Room for the head of a usual message, so that its strings take one allocation. */
enum { BLOCK_SIZE = 768 };

struct string_block {
    struct string_block *next;
    size_t used, size;
    char data[];
};

static uint64_t last_serial;

struct message *request_new(const char *method, const char *target)
{
    struct message *request = reply_new(0);
    request->method = message_keep(request, method, strlen(method));
    request->target = message_keep(request, target, strlen(target));
    return request;
}

struct message *reply_new(int status)
{
    struct message *reply = xmalloc(sizeof(*reply));
    *reply = (struct message){ .status = status, .serial = ++last_serial };
    return reply;
}

struct message *reply_new_json(int status, json_t *body)
{
    struct message *reply = reply_new(status);
    message_set_json(reply, body);
    return reply;
}

struct message *reply_new_error(int status, const char *text)
{
    return reply_new_json(status, json_pack("{s:{s:o}}", "error", "message", jstring(text)));
}

void reply_set_kind(struct message *reply, enum reply_kind kind)
{
    reply->facts.kind = kind;
    reply->status =
        kind == REPLY_STATUS || kind == REPLY_UNRECORDED || kind == REPLY_RESULTLESS ? 200 : 0;
}

static struct message *copy_head(const struct message *message)
{
    struct message *copy = message->method ? request_new(message->method, message->target)
                                           : reply_new(message->status);
    for (size_t i = 0; i < message->header_count; i++)
        message_add_header(copy, message->headers[i].name, message->headers[i].value);
    message_set_facts(copy, &message->facts);
    return copy;
}

struct message *message_copy(const struct message *message)
{
    struct message *copy = copy_head(message);
    message_set_body(copy, message->body.data, message->body.len);
    return copy;
}

void message_free(struct message *message)
{
    if (!message)
        return;
    for (struct string_block *block = message->strings, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(message->headers);
    buffer_release(&message->body);
    free(message);
}

const char *message_keep(struct message *message, const char *data, size_t len)
{
    struct string_block *block = message->strings;
    if (!block || len >= block->size - block->used) {
        size_t size = len < BLOCK_SIZE ? BLOCK_SIZE : len + 1;
        block = xmalloc(sizeof(*block) + size);
        *block = (struct string_block){ .next = message->strings, .size = size };
        message->strings = block;
    }
    char *kept = block->data + block->used;
    if (len)
        memcpy(kept, data, len);
    kept[len] = '\0';
    block->used += len + 1;
    return kept;
}

const char *message_keep_text(struct message *message, const char *text)
{
    return text ? message_keep(message, text, strlen(text)) : NULL;
}

void message_set_facts(struct message *message, const struct facts *facts)
{
    message->facts = *facts;
    const char **text;
    for (size_t i = 0; (text = facts_text(&message->facts, i)); i++)
        *text = message_keep_text(message, *text);
}

/* Most names differ in their first letter, which saves the call. */
static bool same_name(const char *a, const char *b)
{
    return (*a | 32) == (*b | 32) && strcasecmp(a, b) == 0;
}

const char *message_header(const struct message *message, const char *name)
{
    for (size_t i = 0; i < message->header_count; i++)
        if (same_name(message->headers[i].name, name))
            return message->headers[i].value;
    return NULL;
}

void message_add_header(struct message *message, const char *name, const char *value)
{
    struct header header = { message_keep(message, name, strlen(name)),
                             message_keep(message, value, strlen(value)) };
    *ARRAY_PUSH(message->headers, message->header_count) = header;
}

void message_set_header(struct message *message, const char *name, const char *value)
{
    message_remove_header(message, name);
    message_add_header(message, name, value);
}

void message_remove_header(struct message *message, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < message->header_count; i++)
        if (!same_name(message->headers[i].name, name))
            message->headers[kept++] = message->headers[i];
    message->header_count = kept;
}

void message_remove_checksums(struct message *message)
{
    static const char *const names[] = { "ETag",           "Last-Modified", "Content-MD5", "Digest",
                                         "Content-Digest", "Repr-Digest",   "X-Amz-Crc32" };
    for (size_t i = 0; i < COUNT(names); i++)
        message_remove_header(message, names[i]);
}

bool message_has_type(const struct message *message, const char *type)
{
    const char *value = message_header(message, "Content-Type");
    return value && strncasecmp(value, type, strlen(type)) == 0;
}

void message_set_body(struct message *message, const void *data, size_t len)
{
    message->serial = ++last_serial;
    buffer_clear(&message->body);
    buffer_add(&message->body, data, len);
}

void message_set_json(struct message *message, json_t *body)
{
    char *text = jdump(body);
    message_set_body(message, text, strlen(text));
    message_set_header(message, "Content-Type", "application/json");
    free(text);
    json_decref(body);
}

struct message *message_inflated(const struct message *message)
{
    static const char *const encodings[] = { "gzip", "x-gzip", "deflate", NULL };
    const char *encoding = message_header(message, "Content-Encoding");
    z_stream stream = { .next_in = (const Bytef *)message->body.data,
                        .avail_in = (uInt)message->body.len };
    /* Adding 32 to the window bits accepts both the gzip and the zlib header. */
    if (!encoding || word_index(encodings, encoding) < 0 ||
        inflateInit2(&stream, MAX_WBITS + 32) != Z_OK)
        return NULL;
    struct message *plain = copy_head(message);
    message_remove_header(plain, "Content-Encoding");
    int state = Z_OK;
    while (state == Z_OK) {
        Bytef block[16384];
        stream.next_out = block;
        stream.avail_out = sizeof(block);
        state = inflate(&stream, Z_NO_FLUSH);
        if (!buffer_add_capped(&plain->body, block, sizeof(block) - stream.avail_out, BODY_CAP))
            state = Z_BUF_ERROR;
    }
    inflateEnd(&stream);
    if (state == Z_STREAM_END)
        return plain;
    message_free(plain);
    return NULL;
}
