/* Takes a batch's request apart. batch_reply.c does the same for its reply. */
#include "contracts/batch.h"

#include "contracts/call_internal.h"
#include "contracts/value.h"

#include <stdlib.h>
#include <string.h>

static struct json_text list_in(struct call *write)
{
    return json_find(call_body(write)->json, write->tool->batch.items.name);
}

/* The batch's request with its list cut out, and `null` in its place. */
static struct message *frame_new(struct call *write, struct json_text list)
{
    const struct message *request = call_inflated(write);
    struct message bare = *request;
    bare.body = (struct buffer){ 0 };
    struct message *frame = message_copy(&bare);
    buffer_add(&frame->body, request->body.data, (size_t)(list.start - request->body.data));
    buffer_add_text(&frame->body, "null");
    buffer_add(&frame->body, list.end, (size_t)(request->body.data + request->body.len - list.end));
    return frame;
}

static size_t message_size(const struct message *message)
{
    size_t size = strlen(message->target) + message->body.len;
    for (size_t i = 0; i < message->header_count; i++)
        size += strlen(message->headers[i].name) + strlen(message->headers[i].value);
    return size;
}

/* Removes the member at a dotted name, and any object that held nothing else. */
static void remove_member(json_t *object, const char *name)
{
    const char *dot = strchr(name, '.');
    if (json_object_del(object, name) == 0 || !dot)
        return;
    char *step = xmemdup(name, (size_t)(dot - name));
    json_t *inner = json_object_get(object, step);
    remove_member(inner, dot + 1);
    if (json_is_object(inner) && !json_object_size(inner))
        json_object_del(object, step);
    free(step);
}

/* The fields beside the list, which all its items share. */
static json_t *shared_fields_new(const struct tool *tool, const struct message *frame)
{
    json_t *fields = exact_parse(frame->body.data, frame->body.len);
    remove_member(fields, tool->batch.items.name);
    if (json_is_object(fields))
        return fields;
    json_decref(fields);
    return json_object();
}

static struct call *item_call_new(struct call *write, const struct message *frame, json_t *shared,
                                  struct json_text item)
{
    json_t *fields = json_copy(shared), *own = exact_outline(item);
    if (json_is_object(own))
        json_object_update(fields, own);
    else
        json_object_set(fields, BARE_ITEM_FIELD, own);
    struct message *request = message_copy(frame);
    buffer_clear(&request->body);
    exact_dump(&request->body, fields);
    json_decref(fields);
    json_decref(own);
    struct call *call = call_new_as(write->tool, request);
    call->cache->home = write->cache->home;
    return call;
}

static void find_keys(struct write_items *items)
{
    bool own_keys = !items->is_batch || items->write->tool->batch.item_keys;
    struct map copies = { 0 }; /* how often each payload has come */
    if (!own_keys)
        items->key = call_key_digest(items->write);
    for (size_t i = 0; i < items->count; i++) {
        struct write_item *item = &items->at[i];
        if (own_keys)
            item->key = call_key_digest(item->call);
        if (!digest_present(items->key))
            continue;
        struct digest payload = call_payload(item->call);
        size_t earlier = map_get(&copies, payload), copy = earlier == NOWHERE ? 0 : earlier + 1;
        map_put(&copies, payload, copy);
        item->key = digest_pair(items->key, digest_pair(payload, digest_number(copy)));
        items->payload = digest_pair(items->payload, payload);
    }
    map_release(&copies);
}

static void take_apart(struct write_items *items)
{
    const struct tool *tool = items->write->tool;
    const char *name = tool->batch.items.name;
    struct json_text list = list_in(items->write);
    if (list.kind != TOKEN_ARRAY) {
        items->problem = xformat("a call to %s has no JSON list at body%s%s; correct batch.items "
                                 "in its contract",
                                 tool->name, *name ? "." : "", name);
        return;
    }
    size_t count = 0;
    for (struct json_text rest = json_inside(list); json_take_value(&rest).kind;)
        count++;
    struct message *frame = frame_new(items->write, list);
    if (count > BATCH_ITEM_CAP || count * message_size(frame) > BODY_CAP) {
        items->problem = xformat("a call to %s has %zu items, too many to judge: the limit is %d, "
                                 "or 64 MiB with the rest of the request counted for each item",
                                 tool->name, count, BATCH_ITEM_CAP);
    } else {
        json_t *shared = shared_fields_new(tool, frame);
        items->is_batch = true;
        for (struct json_text rest = json_inside(list), item; (item = json_take_value(&rest)).kind;)
            ARRAY_PUSH(items->at, items->count)->call =
                item_call_new(items->write, frame, shared, item);
        json_decref(shared);
    }
    message_free(frame);
}

struct write_items write_items_of(struct call *write)
{
    struct write_items items = { .write = write };
    if (write->tool->batch.items.name && !write->request->facts.unknown_payload)
        take_apart(&items);
    if (!items.is_batch) {
        items.at = xcalloc(items.count = 1, sizeof(*items.at));
        items.at->call = write;
    }
    find_keys(&items);
    return items;
}

const struct write_items *call_items(struct call *write)
{
    if (!write->cache->items.write)
        write->cache->items = write_items_of(write);
    return &write->cache->items;
}

void write_items_release(struct write_items *items)
{
    for (size_t i = 0; items->is_batch && i < items->count; i++) {
        struct message *request = (struct message *)items->at[i].call->request;
        call_free(items->at[i].call);
        message_free(request);
    }
    free(items->at);
    free(items->problem);
    *items = (struct write_items){ 0 };
}

bool batch_can_fail_in_part(const struct write_items *items)
{
    const struct tool *tool = items->write->tool;
    return items->is_batch && tool->batch.failure &&
           call_meets(items->write, tool, &tool->batch.partial_when);
}

struct message *batch_request_without(const struct write_items *items, size_t index)
{
    const struct message *whole = call_inflated(items->write);
    struct message *request = message_copy(whole);
    struct json_text list = list_in(items->write), rest = json_inside(list);
    struct buffer *body = &request->body;
    buffer_clear(body);
    buffer_add(body, whole->body.data, (size_t)(list.start - whole->body.data));
    buffer_add_text(body, "[");
    for (size_t i = 0, kept = 0; i < items->count; i++) {
        struct json_text item = json_take_value(&rest);
        if (i == index)
            continue;
        buffer_add_text(body, kept++ ? "," : "");
        buffer_add(body, item.start, json_text_len(item));
    }
    buffer_add_text(body, "]");
    buffer_add(body, list.end, (size_t)(whole->body.data + whole->body.len - list.end));
    message_remove_checksums(request);
    return request;
}
