#include "store/record.h"

#include "support/json.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum content { CONTENT_NONE, CONTENT_REQUEST, CONTENT_REPLY, CONTENT_NOTE };
/* Added to the content of a message that starts with its facts, as none in format 1 does. */
enum { WITH_FACTS = 0x80 };

/* In the machine's byte order, as LMDB's own pages are. A message follows as its facts, NUL-ended
 * strings (method and target, then each header's name and value) and the body; a note as JSON. */
struct head {
    uint32_t checksum; /* CRC-32 of all that follows it */
    uint32_t header_count;
    uint64_t call;
    int64_t time;
    uint64_t effect;
    uint16_t status;
    uint8_t kind, treatment, delivery, view, symptom, content;
};
_Static_assert(sizeof(struct head) == 40, "the stored head has no padding");

static uint32_t checksum(const char *data, size_t len)
{
    return (uint32_t)crc32_z(0, (const Bytef *)data + sizeof(uint32_t), len - sizeof(uint32_t));
}

static void add_string(struct buffer *out, const char *text)
{
    buffer_add(out, text, strlen(text) + 1);
}

struct buffer record_encode_start(const struct record *record, struct buffer *out)
{
    const struct message *message = record->message;
    struct head head = { .call = record->call,
                         .time = record->time,
                         .effect = record->effect,
                         .kind = record->kind,
                         .treatment = record->treatment,
                         .delivery = record->delivery,
                         .view = record->view,
                         .symptom = record->symptom,
                         .content = record->note ? CONTENT_NOTE : CONTENT_NONE };
    if (message) {
        head.content = (message->method ? CONTENT_REQUEST : CONTENT_REPLY) | WITH_FACTS;
        head.status = (uint16_t)message->status;
        head.header_count = (uint32_t)message->header_count;
    }
    size_t start = out->len;
    buffer_add(out, &head, sizeof(head));
    if (message) {
        facts_encode(&message->facts, out);
        if (message->method) {
            add_string(out, message->method);
            add_string(out, message->target);
        }
        for (size_t i = 0; i < message->header_count; i++) {
            add_string(out, message->headers[i].name);
            add_string(out, message->headers[i].value);
        }
    } else if (record->note) {
        char *text = jdump(record->note);
        buffer_add_text(out, text);
        free(text);
    }
    head.checksum = checksum(out->data + start, out->len - start);
    const struct buffer body = message ? message->body : (struct buffer){ 0 };
    if (body.len)
        head.checksum = (uint32_t)crc32_z(head.checksum, (const Bytef *)body.data, body.len);
    memcpy(out->data + start, &head.checksum, sizeof(head.checksum));
    return body;
}

void record_encode(const struct record *record, struct buffer *out)
{
    const struct buffer body = record_encode_start(record, out);
    buffer_add(out, body.data, body.len);
}

/* Reads two strings and moves past them. */
static bool take_pair(const char **at, const char *end, const char *pair[2])
{
    for (int i = 0; i < 2; i++) {
        const char *nul = memchr(*at, '\0', (size_t)(end - *at));
        if (!nul)
            return false;
        pair[i] = *at;
        *at = nul + 1;
    }
    return true;
}

static struct message *decode_message(const struct head *head, const struct facts *facts,
                                      const char *at, const char *end)
{
    const char *pair[2];
    if (head->content == CONTENT_REQUEST && !take_pair(&at, end, pair))
        return NULL;
    struct message *message =
        head->content == CONTENT_REQUEST ? request_new(pair[0], pair[1]) : reply_new(head->status);
    for (uint32_t i = 0; i < head->header_count; i++) {
        if (!take_pair(&at, end, pair)) {
            message_free(message);
            return NULL;
        }
        message_add_header(message, pair[0], pair[1]);
    }
    message_set_facts(message, facts);
    message_set_body(message, at, (size_t)(end - at));
    return message;
}

bool record_decode(const void *data, size_t len, struct record *record)
{
    struct head head;
    if (len < sizeof(head))
        return false;
    memcpy(&head, data, sizeof(head));
    const char *at = (const char *)data + sizeof(head), *end = (const char *)data + len;
    struct facts facts = { 0 };
    if (head.content & WITH_FACTS && !facts_decode(&at, end, &facts))
        return false;
    head.content &= ~WITH_FACTS;
    if (head.checksum != checksum(data, len) || head.kind > RECORD_END ||
        head.treatment >= TREAT_WAIT || head.delivery > DELIVERY_BROKEN ||
        head.view > VIEW_UNHIDDEN || head.symptom >= SYMPTOM_COUNT || head.content > CONTENT_NOTE ||
        (head.kind == RECORD_REQUEST) != (head.content == CONTENT_REQUEST))
        return false;
    *record = (struct record){ .kind = head.kind,
                               .call = head.call,
                               .time = head.time,
                               .treatment = head.treatment,
                               .delivery = head.delivery,
                               .view = head.view,
                               .symptom = head.symptom,
                               .effect = head.effect };
    if (head.content == CONTENT_NOTE)
        return (record->note = jparse(at, (size_t)(end - at))) != NULL;
    return head.content == CONTENT_NONE ||
           (record->message = decode_message(&head, &facts, at, end));
}

struct message *record_take_message(struct record *record)
{
    struct message *message = (struct message *)record->message;
    record->message = NULL;
    return message;
}

void record_release(struct record *record)
{
    message_free(record_take_message(record));
    json_decref((json_t *)record->note);
    record->note = NULL;
}
