#include "contracts/scalars.h"

#include "contracts/call_internal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SCALARS = 768,
    DEEPEST = 16,
    LONGEST_NAME = 64,
    LONGEST_TEXT = 2048,
    LONGEST_PLAIN_REPLY = 256,
    STREAM_END_LINES = 48, /* of a long stream, so many are read at each end */
};

struct walk {
    scalar_visitor *visit;
    void *context;
    struct buffer selector, names, text;
    size_t count;
    bool partial;
};

static bool is_index(const char *part, size_t len)
{
    return strspn(part, "0123456789") >= len;
}

static void emit(struct walk *walk, const char *value, size_t len)
{
    if (walk->count++ >= MOST_SCALARS) {
        walk->partial = true;
        return;
    }
    const char *selector = buffer_text(&walk->selector);
    struct scalar scalar = { .selector = selector,
                             .value_hash = digest_of(value, len).high,
                             .in_header = text_starts(selector, "header.") };
    size_t name = 0, parent = 0;
    buffer_clear(&walk->names);
    for (const char *part = selector; *part; part += *part == '.') {
        size_t part_len = strcspn(part, ".");
        if (is_index(part, part_len)) {
            scalar.in_list = true;
        } else {
            parent = name;
            name = walk->names.len;
            buffer_add(&walk->names, part, part_len);
            buffer_add(&walk->names, "", 1);
        }
        part += part_len;
    }
    char *text = xmemdup(value, len < LONGEST_TEXT ? len : LONGEST_TEXT);
    scalar.text = text;
    scalar.name = buffer_text(&walk->names) + name;
    scalar.parent = buffer_text(&walk->names) + parent;
    scalar.name_hash = digest_of(buffer_text(&walk->names), walk->names.len).high;
    walk->visit(walk->context, &scalar);
    free(text);
}

/* Gives the length to cut the selector back to. */
static size_t enter(struct walk *walk, const char *name, size_t len)
{
    size_t outside = walk->selector.len;
    buffer_add_text(&walk->selector, outside ? "." : "");
    buffer_add(&walk->selector, name, strnlen(name, len < LONGEST_NAME ? len : LONGEST_NAME));
    return outside;
}

static void leave(struct walk *walk, size_t outside)
{
    walk->selector.len = outside;
    buffer_add_text(&walk->selector, "");
}

static void start_at(struct walk *walk, const char *source)
{
    leave(walk, 0);
    enter(walk, source, strlen(source));
}

static void emit_token(struct walk *walk, struct json_text token)
{
    struct json_text inside = token.kind == TOKEN_STRING ? json_inside(token) : token;
    size_t len = json_text_len(inside);
    if (len > LONGEST_TEXT || !memchr(inside.start, '\\', len)) {
        emit(walk, inside.start, len);
        return;
    }
    buffer_clear(&walk->text);
    json_decode(&walk->text, inside, inside.end);
    emit(walk, buffer_text(&walk->text), walk->text.len);
}

/* Takes the value that starts with `token` off `rest`. Each byte is read once. */
static void walk_json(struct walk *walk, struct json_text token, struct json_text *rest, int depth)
{
    if (!json_text_nests(token)) {
        emit_token(walk, token);
        return;
    }
    walk->partial |= depth > DEEPEST;
    for (size_t index = 0; !walk->partial; index++) {
        struct json_text next = json_take_token(rest);
        if (!next.kind || next.kind == ']' || next.kind == '}')
            return;
        size_t outside;
        if (token.kind == TOKEN_OBJECT) {
            outside = enter(walk, json_inside(next).start, json_text_len(json_inside(next)));
            next = json_take_token(rest);
        } else {
            outside = enter(walk, "", 0);
            buffer_add_number(&walk->selector, index);
        }
        walk_json(walk, next, rest, depth + 1);
        leave(walk, outside);
        walk->partial |= index > MOST_SCALARS;
    }
}

static void walk_document(struct walk *walk, struct json_text rest)
{
    struct json_text first = json_take_token(&rest);
    walk_json(walk, first, &rest, 0);
}

static void walk_fields(struct walk *walk, const struct fields *fields)
{
    for (size_t i = 0; i < fields->count && !walk->partial; i++) {
        size_t outside = walk->selector.len;
        for (const char *part = fields->items[i].name; *part; part += strspn(part, "][")) {
            size_t len = strcspn(part, "][");
            enter(walk, part, len);
            part += len;
            if (walk->selector.len > (size_t)DEEPEST * LONGEST_NAME)
                break;
        }
        emit(walk, fields->items[i].value, fields->items[i].value_len);
        leave(walk, outside);
    }
}

static void walk_headers(struct walk *walk, const struct message *message)
{
    for (size_t i = 0; i < message->header_count; i++) {
        start_at(walk, "header");
        enter(walk, message->headers[i].name, strlen(message->headers[i].name));
        emit(walk, message->headers[i].value, strlen(message->headers[i].value));
    }
}

static bool finish(struct walk *walk)
{
    buffer_release(&walk->selector);
    buffer_release(&walk->names);
    buffer_release(&walk->text);
    return !walk->partial;
}

bool request_scalars(struct call *call, scalar_visitor *visit, void *context)
{
    struct walk walk = { .visit = visit, .context = context };
    const struct message *request = call_inflated(call);
    struct fields query = { 0 };
    walk_headers(&walk, request);
    start_at(&walk, "query");
    bool whole = fields_read_form(&query, call_query(call), strlen(call_query(call)));
    walk_fields(&walk, &query);
    fields_release(&query);
    start_at(&walk, "body");
    struct body body = body_read(request);
    if (body.kind == BODY_JSON)
        walk_document(&walk, body.json);
    else if (body.kind != BODY_BYTES)
        walk_fields(&walk, &body.fields);
    else if (request->body.len)
        emit(&walk, request->body.data, request->body.len);
    body_release(&body);
    return finish(&walk) && whole;
}

/* The text of each element that has no children, under its own name and its parent's. */
static void walk_xml(struct walk *walk, const char *at, const char *end)
{
    size_t outsides[DEEPEST], depth = 0;
    const char *content = NULL;
    for (const char *open, *close; !walk->partial && (open = memchr(at, '<', (size_t)(end - at))) &&
                                   (close = memchr(open, '>', (size_t)(end - open)));
         at = close + 1) {
        if (open[1] == '/' && depth) {
            if (content)
                emit(walk, content, (size_t)(open - content));
            leave(walk, outsides[--depth]);
        }
        content = NULL;
        if (!isalpha((unsigned char)open[1]) || close[-1] == '/')
            continue;
        walk->partial |= depth == DEEPEST;
        if (depth < DEEPEST)
            outsides[depth++] = enter(walk, open + 1, strcspn(open + 1, " \t\r\n>"));
        content = close + 1;
    }
}

/* The JSON of each "data:" line of an event stream, or of each line. False if there is none. */
static bool walk_lines(struct walk *walk, const char *start, const char *end)
{
    size_t lines = 0, line = 0;
    for (const char *at = start; at && at < end; at = memchr(at + 1, '\n', (size_t)(end - at - 1)))
        lines++;
    bool found = false;
    for (const char *at = start, *stop; at < end; at = stop + 1, line++) {
        stop = memchr(at, '\n', (size_t)(end - at));
        stop = stop ? stop : end;
        if (line >= STREAM_END_LINES && line + STREAM_END_LINES < lines)
            continue;
        at += text_starts(at, "data:") ? strlen("data:") : 0;
        struct json_text json = json_document(at, (size_t)(stop - at));
        if (json_text_nests(json))
            walk_document(walk, json);
        found |= json_text_nests(json);
    }
    return found;
}

/* Less a full stop, and the unit behind a number, as in "6h". A duration keeps its own, since it
 * differs from call to call. */
static size_t bare_length(const char *word, size_t len)
{
    enum { LONGEST_UNIT = 3 };
    while (len > 1 && strchr(".!?", word[len - 1]))
        len--;
    size_t number = strspn(word, "0123456789."), end = number;
    while (end < len && isalpha((unsigned char)word[end]))
        end++;
    bool has_unit = number && end == len && end - number <= LONGEST_UNIT && word[len - 1] != 's';
    return has_unit ? number : len;
}

static void walk_words(struct walk *walk, const char *at)
{
    static const char marks[] = " \t\r\n,;:=\"'()$#";
    for (at += strspn(at, marks); *at; at += strspn(at, marks)) {
        size_t len = strcspn(at, marks);
        emit(walk, at, bare_length(at, len));
        at += len;
    }
}

bool reply_scalars(const struct message *reply, scalar_visitor *visit, void *context)
{
    struct walk walk = { .visit = visit, .context = context };
    struct message *inflated = message_inflated(reply);
    const struct buffer *body = inflated ? &inflated->body : &reply->body;
    const char *text = buffer_text(body);
    struct json_text json = json_document(text, body->len);
    walk_headers(&walk, reply);
    start_at(&walk, "reply");
    if (json.kind) {
        walk_document(&walk, json);
        /* An MCP tool's text comes as a JSON string. */
        if (*text == '"' && body->len <= LONGEST_PLAIN_REPLY)
            walk_words(&walk, text);
    } else if (text[strspn(text, " \t\r\n")] == '<' && !message_has_type(reply, "text/html")) {
        walk_xml(&walk, text, text + body->len);
    } else if (!walk_lines(&walk, text, text + body->len) && body->len <= LONGEST_PLAIN_REPLY) {
        walk_words(&walk, text);
    }
    message_free(inflated);
    return finish(&walk);
}
