#include "review/attempt.h"

#include "contracts/exact.h"
#include "contracts/field_guess.h"
#include "contracts/read_guess.h"
#include "contracts/route.h"
#include "contracts/steady_guess.h"
#include "contracts/topic_guess.h"
#include "contracts/value.h"
#include "review/field_facts.h"
#include "review/wording.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { FIELDS_CAP = 256, FIELDS_DEPTH = 8 };

/* Conversations with no times may be trials of one task, each against a fresh world. */
static struct digest in_own_world(const struct message *request, struct digest name)
{
    bool apart = request->facts.untimed && digest_present(name);
    return apart ? digest_pair(digest_number(request->facts.scope), name) : name;
}

/* Of a route that was only guessed: its method, first segment, depth and the names of its fields.
 */
static struct digest shape_of(struct call *write)
{
    if (write->tool->declared || write->tool->graphql)
        return (struct digest){ 0 };
    const char *path = call_path(write), *name;
    uint64_t form = 0;
    json_t *value;
    json_object_foreach (call_outline(write), name, value)
        form += digest_text(name).high;
    for (const char *at = path; *at; at++)
        form += *at == '/';
    size_t first = strspn(path, "/");
    first += strcspn(path + first, "/");
    return digest_pair(digest_pair(digest_text(write->tool->method), digest_of(path, first)),
                       digest_number(form));
}

struct attempt attempt_of(struct call *write, struct moment sent)
{
    return (struct attempt){
        .tool = &write->tool->promises,
        .payload = call_payload(write),
        .identity = call_identity(write),
        .key = call_key_digest(write),
        .steady = write->request->facts.source ? (struct digest){ 0 } : call_steady_payload(write),
        .shape = write->tool->promises.idempotent ? shape_of(write) : (struct digest){ 0 },
        .nested = write->request->facts.parent,
        .sent = sent,
        .answered = NEVER
    };
}

void attempt_set_item(struct attempt *attempt, const struct write_items *items, size_t index)
{
    if (digest_present(attempt->key))
        attempt->key = in_own_world(items->at[index].call->request, items->at[index].key);
    if (items->is_batch)
        attempt->batch.position = index + 1;
    if (digest_present(attempt->key)) {
        attempt->batch.key = items->key;
        attempt->batch.payload = items->payload;
    }
}

static void add_field_hashes(struct field_hashes *field_hashes, struct digest name, uint64_t listed,
                             json_t *value, int depth)
{
    const char *key;
    size_t index;
    json_t *member;
    if (!value || field_hashes->count >= FIELDS_CAP || depth > FIELDS_DEPTH)
        return;
    if (json_is_object(value)) {
        json_object_foreach (value, key, member)
            add_field_hashes(field_hashes, digest_pair(name, digest_text(key)), listed, member,
                             depth + 1);
    } else if (json_is_array(value)) {
        json_array_foreach (value, index, member)
            if (json_is_object(member))
                add_field_hashes(field_hashes, digest_number(SOURCE_BODY), listed ^ FIELD_LISTED,
                                 member, depth + 1);
            else
                add_field_hashes(field_hashes, name, listed, member, depth + 1);
    } else if (exact_is_closed(value)) {
        /* It holds more fields than the cap. */
        while (field_hashes->count < FIELDS_CAP)
            (void)ARRAY_PUSH(field_hashes->items, field_hashes->count);
    } else {
        char *text = value_text(value);
        struct digest content = exact_number(value) ? value_digest(value) : digest_text(text);
        *ARRAY_PUSH(field_hashes->items, field_hashes->count) =
            digest_pair(name, content).high ^ listed;
        free(text);
    }
}

static struct field_hashes field_hashes_of(struct call *write, uint64_t path)
{
    struct field_hashes field_hashes = { 0 };
    *ARRAY_PUSH(field_hashes.items, field_hashes.count) = path;
    add_field_hashes(&field_hashes, digest_number(SOURCE_QUERY), 0, call_part(write, SOURCE_QUERY),
                     0);
    add_field_hashes(&field_hashes, digest_number(SOURCE_BODY), 0, call_outline(write), 0);
    /* A partial list would show differences that are not there. */
    if (field_hashes.count >= FIELDS_CAP)
        field_hashes.count = 0;
    field_hashes_sort(&field_hashes);
    return field_hashes;
}

static bool is_set_aside(struct call *write, const json_t *value)
{
    const struct tool *tool = write->tool;
    for (size_t i = 0; i <= tool->ignore.count; i++) {
        struct selector at = i < tool->ignore.count ? tool->ignore.items[i] : tool->key.at;
        if (at.name && at.source == SOURCE_BODY && value_at(call_outline(write), at.name) == value)
            return true;
    }
    return false;
}

/* Each run of three words, so that a text is recognised inside a longer one. */
static void add_phrases(struct field_hashes *phrases, const char *text)
{
    uint64_t words[3] = { 0 };
    for (size_t count = 0; *text && phrases->count < FIELDS_CAP;) {
        size_t len = strcspn(text, " \t\r\n"), end = len;
        const char *word = text;
        text += len + strspn(text + len, " \t\r\n");
        while (end && ispunct((unsigned char)word[end - 1]))
            end--;
        for (; end && ispunct((unsigned char)*word); end--)
            word++;
        memmove(words, words + 1, 2 * sizeof(*words));
        words[2] = digest_of(word, end).high;
        if (++count >= COUNT(words))
            *ARRAY_PUSH(phrases->items, phrases->count) = digest_of(words, sizeof(words)).high;
    }
}

static void add_values(struct attempt *attempt, struct call *write, json_t *value, int depth)
{
    struct field_hashes *values = &attempt->values;
    const char *key;
    size_t index;
    json_t *member;
    if (!value || values->count >= FIELDS_CAP || depth > FIELDS_DEPTH || is_set_aside(write, value))
        return;
    json_object_foreach (value, key, member)
        add_values(attempt, write, member, depth + 1);
    json_array_foreach (value, index, member)
        add_values(attempt, write, member, depth + 1);
    if (value_is_name(value)) {
        char *text = value_text(value);
        *ARRAY_PUSH(values->items, values->count) = digest_text(text).high;
        add_phrases(&attempt->phrases, text);
        free(text);
    }
}

struct digest thing_at(const char *collection, const char *id)
{
    char *kind = path_last_segment(collection), *name = path_last_segment(id);
    struct digest thing = digest_pair(digest_text(kind), digest_text(name));
    free(kind);
    free(name);
    return thing;
}

static void add_undone(struct field_hashes *undoes, struct digest thing)
{
    if (undoes->count < FIELDS_CAP)
        *ARRAY_PUSH(undoes->items, undoes->count) = thing.high;
}

static void note_undo_word(void *context, const struct scalar *scalar)
{
    *(bool *)context |= !scalar->in_header && scalar_says_undo(scalar);
}

static bool says_undo(struct call *write)
{
    bool says = name_says_undo(write->tool->name) || name_says_undo(write->tool->route);
    if (!says && strchr(write->tool->route, '{'))
        request_scalars(write, note_undo_word, &says);
    return says;
}

/* A DELETE names one thing in its collection. A write that cancels or refunds may name an id in any
 * segment of its path, or in any field; but a number only as "order_id" or "order" does. Any
 * other write only acts on what it names. */
static struct field_hashes things_undone(struct call *write, bool says_so)
{
    struct field_hashes undoes = { 0 };
    bool deletes = text_equal(write->request->method, "DELETE");
    char *path = xstrdup(call_path(write)), *rest = NULL;
    const char *collection = "", *id = "", *name;
    for (char *part = strtok_r(path, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        collection = id;
        id = part;
        if (!deletes)
            add_undone(&undoes, thing_at(says_so ? "" : collection, id));
    }
    add_undone(&undoes, thing_at(collection, id));
    free(path);
    json_t *value;
    json_object_foreach (deletes ? NULL : call_outline(write), name, value) {
        if (!value_is_name(value))
            continue;
        char *text = value_text(value), *kind = xformat("%ss", name);
        size_t len = strlen(name);
        bool any_kind = !(exact_number(value) || json_is_number(value)) ||
                        (len >= 2 && !strcasecmp(name + len - 2, "id"));
        add_undone(&undoes, thing_at(any_kind ? "" : kind, text));
        free(kind);
        free(text);
    }
    return undoes;
}

/* A stream that was not rewound leaves the body empty, or in a multipart body one part. */
static unsigned count_blanks(const struct message *request)
{
    static const char empty_part[] = "\r\n\r\n\r\n--";
    const char *at = buffer_text(&request->body), *end = at + request->body.len;
    unsigned blanks = 0;
    while (message_has_type(request, "multipart/") &&
           (at = text_find(at, end - at, empty_part, strlen(empty_part)))) {
        at += strlen(empty_part);
        blanks++;
    }
    return request->body.len && !text_equal(buffer_text(&request->body), "{}") ? blanks : UINT_MAX;
}

static void read_facts(struct attempt *attempt, struct call *write)
{
    const struct message *request = write->request;
    attempt->scope = request->facts.scope;
    attempt->scope_kind = request->facts.scope_kind;
    attempt->earlier_try_unrecorded = request->facts.earlier_try_unrecorded;
    attempt->topic = call_topic(write);
    if (request->facts.unknown_payload)
        attempt->payload = attempt->identity = (struct digest){ 0 };
    attempt->key = in_own_world(request, attempt->key);
    attempt->identity = in_own_world(request, attempt->identity);
    if (request->facts.key_hidden)
        attempt->key = (struct digest){ 0 };
}

struct attempt attempt_in_full(struct call *write, struct moment sent)
{
    struct attempt attempt = attempt_of(write, sent);
    uint64_t path = digest_text(call_path(write)).high;
    /* The low half, since the high half of an MCP tool's id is the hash of its path. */
    attempt.place = attempt.tool->id.low ^ path;
    if (write->request->facts.source) {
        read_facts(&attempt, write);
        return attempt;
    }
    attempt.field_hashes = field_hashes_of(write, path);
    attempt.shape = shape_of(write);
    attempt.undo_named = says_undo(write);
    attempt.undo_unsure = !attempt.undo_named && !text_equal(write->request->method, "DELETE");
    attempt.reading = reading_new(write);
    if (!attempt.undo_unsure)
        attempt.undoes = things_undone(write, attempt.undo_named);
    attempt.blanks = count_blanks(write->request);
    if (attempt.tool->one_per_identity)
        attempt.wording = wording_of(write);
    return attempt;
}

void attempt_add_values(struct attempt *attempt, struct call *write)
{
    add_values(attempt, write, call_outline(write), 0);
    field_hashes_sort(&attempt->values);
    field_hashes_sort(&attempt->phrases);
    if (attempt->undo_unsure && !(attempt->reading && attempt->reading->is_report))
        attempt->undoes = things_undone(write, false);
}
