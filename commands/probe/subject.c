#include "commands/probe/subject.h"

#include "contracts/batch.h"
#include "contracts/call_internal.h"
#include "contracts/exact.h"
#include "contracts/value.h"
#include "judge/judge.h"
#include "review/trace.h"
#include "support/json.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { FIELD_TRIES = 4, FIELD_DEPTH = 3, QUOTE_CAP = 160, QUOTE_SOURCE_CAP = 1 << 16 };

struct recipe recipe_new(struct subject *subject)
{
    struct recipe recipe = { .serial = ++subject->prober->serial };
    /* A version 4 UUID, which is what servers that check the form ask for. */
    random_hex(recipe.key, sizeof(recipe.key) - 1);
    recipe.key[8] = recipe.key[13] = recipe.key[18] = recipe.key[23] = '-';
    recipe.key[14] = '4';
    recipe.key[19] = 'a';
    return recipe;
}

/* A form has only text, so digits count as a number. */
static bool is_count(const json_t *value, int64_t *number)
{
    struct error unused;
    char *text = value_text(value);
    bool is = number_parse(text, 0, INT32_MAX, number, &unused);
    free(text);
    return is;
}

static json_t *varied_new(const struct subject *subject, json_int_t serial)
{
    int64_t number;
    if (!is_count(subject->original, &number))
        return jformat("%s-%lld", json_string_value(subject->original), (long long)serial);
    json_int_t next = number + serial - subject->first_serial;
    return json_is_string(subject->original) ? jformat("%lld", (long long)next)
                                             : json_integer(next);
}

/* The Idempotency-Key draft puts a key in quotes, so a sample that does is followed. */
static bool key_is_quoted(const json_t *parts, struct selector at)
{
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(parts, "header"), name, value)
        if (word_index((const char *const[]){ at.name, NULL }, name) == 0)
            return json_is_string(value) && *json_string_value(value) == '"';
    return false;
}

bool batch_prepare(struct batch *batch, struct subject *subject, const struct recipe *recipe)
{
    const struct sample *sample = subject->sample;
    bool needs_header = (sample->key_at.name && sample->key_at.source == SOURCE_HEADER) ||
                        (recipe->changed.name && recipe->changed.source == SOURCE_HEADER);
    if (needs_header && text_equal(subject->tool->method, MCP_METHOD))
        return error_set(&subject->err, "an MCP call has no headers of its own; put the key and "
                                        "its scope in body. or meta.");
    /* Copies of one request must not differ by the second in which each was made. */
    const struct scope scope = { .serial = recipe->serial, .time = subject->prober->started };
    json_t *parts = sample_parts_new(sample, &scope, subject->prober->settings->headers);
    if (subject->varied)
        parts_put(parts, (struct selector){ SOURCE_BODY, subject->varied },
                  varied_new(subject, recipe->serial));
    if (sample->key_at.name)
        parts_put(parts, sample->key_at,
                  jformat(key_is_quoted(parts, sample->key_at) ? "\"%s\"" : "%s", recipe->key));
    if (recipe->changed.name)
        parts_put(parts, recipe->changed, json_deep_copy(recipe->value));
    struct message *request = sample_request_new(sample, parts, &subject->err);
    json_decref(parts);
    if (!request)
        return false;
    struct sent *sent = ARRAY_PUSH(batch->items, batch->count);
    *sent = (struct sent){ .request = request,
                           .call = call_new_as(subject->tool, request),
                           .serial = recipe->serial };
    return !subject->tool->key.at.name || text_equal(call_key(sent->call), recipe->key) ||
           error_set(&subject->err, "the sample has no place for a key in %s",
                     call_key_place(sent->call));
}

bool prober_send(struct prober *prober, struct message *const *requests, size_t count,
                 struct message **replies, struct error *err)
{
    const struct probe_settings *settings = prober->settings;
    bool is_mcp = text_equal(requests[0]->method, MCP_METHOD);
    if (!is_mcp && !settings->peer)
        return error_set(err,
                         "a stdio server takes no HTTP calls; probe this tool with --upstream");
    if (is_mcp && !prober->mcp)
        prober->mcp = settings->peer ? mcp_client_http_new(settings->peer, settings->headers, err)
                                     : mcp_client_stdio_new(settings->base, settings->server,
                                                            settings->timeout, err);
    bool ok = is_mcp ? prober->mcp && mcp_client_send(prober->mcp, requests, count, replies, err)
                     : peer_send(settings->peer, requests, count, replies, err);
    prober->unreachable = !ok;
    prober->calls += ok ? count : 0;
    return ok;
}

/* Of a write with many items, the first stands for all. */
static void read_first_result(struct sent *sent)
{
    struct item_results results = item_results_of(call_items(sent->call), sent->reply);
    sent->answer = results.at->answer;
    if (sent->answer == ANSWER_SUCCESS && results.at->effect_id)
        sent->id = xstrdup(results.at->effect_id);
    item_results_release(&results);
}

bool batch_send(struct batch *batch, struct subject *subject, const struct recipe *recipe,
                size_t copies)
{
    size_t first = batch->count;
    struct message **requests = xcalloc(2 * copies, sizeof(struct message *));
    struct message **replies = requests + copies;
    bool ok = true;
    for (size_t i = 0; ok && i < copies; i++)
        if ((ok = batch_prepare(batch, subject, recipe)))
            requests[i] = batch->items[first + i].request;
    ok = ok && prober_send(subject->prober, requests, copies, replies, &subject->err);
    for (size_t i = 0; ok && i < copies; i++) {
        struct sent *sent = &batch->items[first + i];
        sent->reply = replies[i];
        read_first_result(sent);
    }
    free(requests);
    return ok;
}

bool batch_send_accepted(struct batch *batch, struct subject *subject, const struct recipe *recipe)
{
    if (!batch_send(batch, subject, recipe, 1))
        return false;
    const struct sent *sent = &batch->items[batch->count - 1];
    return sent->answer == ANSWER_SUCCESS ||
           error_set(&subject->err, "the server answered the sample with %s",
                     quote_reply(subject->prober, sent).text);
}

bool batch_hang_up(struct batch *batch, struct subject *subject, const struct recipe *recipe,
                   struct hang_up hang_up)
{
    struct batch one = { 0 };
    bool ok = batch_prepare(&one, subject, recipe) &&
              peer_hang_up(subject->prober->settings->peer, one.items->request, hang_up,
                           &one.items->reply, &subject->err);
    subject->prober->calls += ok;
    if (ok && one.items->reply) {
        read_first_result(one.items);
        if (one.items->answer == ANSWER_SUCCESS)
            *ARRAY_PUSH(batch->items, batch->count) = one.items[--one.count];
    }
    batch_release(&one);
    return ok;
}

/* Such a reply is about the caller, the address or the load, and says nothing of the key. */
static bool settles_nothing(const struct sent *sent)
{
    int status = sent->reply->status;
    return sent->answer == ANSWER_UNCLEAR ||
           (sent->answer != ANSWER_SUCCESS &&
            (sent->reply->facts.kind == REPLY_NEEDS_INPUT || status / 100 == 3 ||
             status / 100 == 5 || status == 401 || status == 403 || status == 408 ||
             status == 425 || status == 429));
}

struct tally batch_tally(const struct batch *batch)
{
    struct tally tally = { .observed = true };
    struct history history = { 0 };
    for (size_t i = 0; i < batch->count; i++) {
        const struct sent *sent = &batch->items[i];
        struct attempt attempt = attempt_of(sent->call, (struct moment){ 2 * i + 1, 0 });
        attempt.answered = (struct moment){ 2 * i + 2, 0 };
        attempt.answer = sent->answer;
        attempt.fate = answer_fate(sent->answer);
        if (sent->id)
            attempt.effect = digest_pair(attempt.tool->id, digest_text(sent->id));
        history_add_call(&history, i, NOWHERE, &attempt, 1);
        tally.accepted += sent->answer == ANSWER_SUCCESS;
        if (!tally.unfair && settles_nothing(sent))
            tally.unfair = sent;
    }
    struct verdict verdict = judge(&history, &(struct trial){ .rules.mode = MODE_CLEAN_RUN });
    for (size_t i = 0; i < verdict.linking.operation_count; i++) {
        tally.effects += verdict.outcomes[i].effects.count;
        tally.observed &= verdict.outcomes[i].effects.observed;
    }
    verdict_release(&verdict);
    history_release(&history);
    return tally;
}

void batch_release(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        call_free(batch->items[i].call);
        message_free(batch->items[i].request);
        message_free(batch->items[i].reply);
        free(batch->items[i].id);
    }
    free(batch->items);
    *batch = (struct batch){ 0 };
}

static bool covers(struct selector at, const char *name)
{
    return at.name && at.source == SOURCE_BODY && text_starts(name, at.name) &&
           strchr(".", name[strlen(at.name)]);
}

/* Whether changing the field would not give another payload for the same tool and key. */
static bool is_reserved(const struct sample *sample, const char *name)
{
    const struct tool *tool = sample->tool;
    bool reserved = covers(sample->key_at, name);
    for (size_t i = 0; i < tool->ignore.count; i++)
        reserved |= covers(tool->ignore.items[i], name);
    for (size_t i = 0; i < tool->key.scope.count; i++)
        reserved |= covers(tool->key.scope.items[i], name);
    for (size_t i = 0; i < tool->when.count; i++)
        reserved |= covers(tool->when.items[i].at, name);
    return reserved;
}

/* Only prose and quantities are changed: another id or address would act on someone else's data. */
static bool suits(const char *name, const json_t *value, bool prose)
{
    static const char *const texts[] = { "title",   "description", "text", "body",    "message",
                                         "subject", "note",        "memo", "comment", "summary",
                                         "content", "MessageBody", "name", "label",   NULL };
    static const char *const numbers[] = { "amount", "amount_cents", "cents", "quantity", "qty",
                                           "count",  "total",        "price", NULL };
    int64_t number;
    return prose ? word_index(texts, name) >= 0 && json_is_string(value) && !exact_number(value)
                 : word_index(numbers, name) >= 0 && is_count(value, &number);
}

static void find_fields(const struct sample *sample, json_t *found, const char *prefix,
                        json_t *object, int depth, bool prose)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        if (json_object_size(found) == FIELD_TRIES || depth == FIELD_DEPTH)
            return;
        char *name = xformat("%s%s%s", prefix, *prefix ? "." : "", key);
        if (suits(key, value, prose) && !is_reserved(sample, name))
            json_object_set(found, name, value);
        find_fields(sample, found, name, value, depth + 1, prose);
        free(name);
    }
}

/* The fields to try changing, by dotted name; none if ${n} does that already. NULL on failure. */
static json_t *fields_new(struct subject *subject)
{
    struct batch pair = { 0 };
    const struct recipe one = recipe_new(subject), other = recipe_new(subject);
    json_t *found = batch_prepare(&pair, subject, &one) && batch_prepare(&pair, subject, &other)
                        ? json_object()
                        : NULL;
    if (found && !subject->sample->opaque.len &&
        digest_equal(call_payload(pair.items[0].call), call_payload(pair.items[1].call))) {
        json_t *body = call_exact_part(pair.items[0].call, SOURCE_BODY);
        find_fields(subject->sample, found, "", body, 0, true);
        find_fields(subject->sample, found, "", body, 0, false);
    }
    batch_release(&pair);
    return found;
}

static void vary(struct subject *subject, const char *name, json_t *value)
{
    free(subject->varied);
    json_decref(subject->original);
    subject->varied = name ? xstrdup(name) : NULL;
    subject->original = json_incref(value);
}

/* What to do about a sample that was rejected. The caller frees it. */
static char *advice_new(const struct subject *subject, const struct sent *sent, bool is_first)
{
    int status = sent->reply->status;
    if (status == 401 || status == 403)
        return xstrdup("give credentials with --header");
    if (status == 429)
        return xstrdup("lift the server's rate limit for the probe");
    if (!is_first)
        return xstrdup("it took the first, so put ${n} in the field that must be unique");
    if (subject->sample->masked)
        return xstrdup("the run stored part of it masked, so put a sample in the contract");
    if (!call_is_mcp(sent->call) && (status == 404 || status == 405 || status / 100 == 3))
        return xformat("check the address, %s %s%s, and any record that the sample names",
                       subject->tool->method, peer_url(subject->prober->settings->peer),
                       subject->tool->route);
    return xstrdup("give the tool a sample that it accepts");
}

/* Sends two operations. False unless the server accepts both. */
static bool try_pair(struct subject *subject)
{
    struct batch pair = { 0 };
    bool ok = true;
    for (size_t i = 0; ok && i < 2; i++) {
        const struct recipe recipe = recipe_new(subject);
        ok = batch_send(&pair, subject, &recipe, 1);
        if (!ok || pair.items[i].answer == ANSWER_SUCCESS)
            continue;
        char *advice = advice_new(subject, &pair.items[i], i == 0);
        ok = error_set(&subject->err, "the server answered the sample with %s; %s",
                       quote_reply(subject->prober, &pair.items[i]).text, advice);
        free(advice);
    }
    if (ok) {
        const struct tally tally = batch_tally(&pair);
        subject->ids_count = tally.observed && tally.effects == 2;
        subject->varies =
            !digest_equal(call_payload(pair.items[0].call), call_payload(pair.items[1].call));
    }
    batch_release(&pair);
    return ok;
}

bool subject_calibrate(struct subject *subject)
{
    subject->first_serial = subject->prober->serial;
    json_t *fields = fields_new(subject), *value;
    if (!fields)
        return false;
    const char *name;
    bool ok = false;
    json_object_foreach (fields, name, value) {
        vary(subject, name, value);
        if ((ok = try_pair(subject)) || subject->prober->unreachable)
            break;
    }
    json_decref(fields);
    if (ok || subject->prober->unreachable)
        return ok;
    vary(subject, NULL, NULL);
    return try_pair(subject);
}

void subject_release(struct subject *subject)
{
    vary(subject, NULL, NULL);
}

/* Frees the text. */
static char *without(char *text, const char *secret)
{
    struct buffer out = { 0 };
    const char *rest = text;
    for (const char *at; *secret && (at = strstr(rest, secret)); rest = at + strlen(secret))
        buffer_printf(&out, "%.*s[redacted]", (int)(at - rest), rest);
    buffer_add_text(&out, rest);
    free(text);
    return buffer_take(&out);
}

struct quote quote_text(const struct prober *prober, const char *text)
{
    /* Shorter values are words such as 1 or eu, which would be masked wherever they stand. */
    enum { SHORTEST_SECRET = 4 };
    const struct message *headers = prober->settings->headers;
    char *safe = xmemdup(text, strnlen(text, QUOTE_SOURCE_CAP));
    for (size_t i = 0; i < headers->header_count; i++) {
        if (strlen(headers->headers[i].value) >= SHORTEST_SECRET)
            safe = without(safe, headers->headers[i].value);
        /* Its pieces too, since a reply may escape what stands between: / as \/ or %2F. */
        for (const char *value = headers->headers[i].value; *value;) {
            size_t len = 0;
            while (isalnum((unsigned char)value[len]) || (value[len] && strchr("-_.", value[len])))
                len++;
            char *piece = xmemdup(value, len);
            if (len >= SHORTEST_SECRET)
                safe = without(safe, piece);
            free(piece);
            value += len ? len : 1;
        }
    }
    char *masked = secrets_mask_text(prober->secrets, safe, strlen(safe), NULL);
    char *printable = text_printable(masked, strlen(masked));
    struct quote quote;
    snprintf(quote.text, sizeof(quote.text), "%.*s%s", QUOTE_CAP, printable,
             strlen(printable) > QUOTE_CAP ? "..." : "");
    free(printable);
    free(masked);
    free(safe);
    return quote;
}

struct quote quote_reply(const struct prober *prober, const struct sent *sent)
{
    const struct message *reply = sent->reply;
    struct message *masked = secrets_mask_message(prober->secrets, sent->call->tool, reply);
    struct buffer text = { 0 };
    if (!call_is_mcp(sent->call))
        buffer_printf(&text, "%d", reply->status);
    else
        buffer_add_text(&text, reply->status == 200 ? "the result" : "the error");
    for (const char *c = buffer_text(&(masked ? masked : reply)->body);
         *c && text.len < QUOTE_SOURCE_CAP; c += strspn(c, " \t\r\n")) {
        size_t len = strcspn(c, " \t\r\n");
        buffer_printf(&text, " %.*s", (int)len, c);
        c += len;
    }
    struct quote quote = quote_text(prober, text.data);
    buffer_release(&text);
    message_free(masked);
    return quote;
}
