/* HAR 1.2, as browsers, Playwright, mitmproxy and Charles write it. */
#include "commands/detect/formats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define NO_BODY \
    "the file lacks the request's body; export it with content (in Playwright, recordHar with " \
    "content \"embed\")"

static void add_headers(struct message *message, const struct node *headers)
{
    NODE_EACH (header, headers)
        add_recorded_header(message, node_text(header, "name"), node_text(header, "value"));
}

/* Sets the body from a "postData" or "content". */
static void set_text(struct message *message, const struct node *content)
{
    const struct node *text = node_get(content, "text");
    if (!text)
        return;
    if (!text_equal(node_text(content, "encoding"), "base64") ||
        !add_base64(&message->body, text->text, text->len))
        node_add_content(&message->body, text);
}

static void add_form_text(struct buffer *out, const char *text)
{
    /* A "%" stays, since Chrome lists values still encoded. */
    for (; text && *text; text++)
        buffer_printf(out, strchr("&=", *text) ? "%%%02X" : "%c", (unsigned char)*text);
}

/* Sets the body from a form's fields. False if a file's content is missing. */
static bool set_params(struct message *request, const struct node *params)
{
    bool whole = true;
    NODE_EACH (param, params) {
        whole &= !node_text(param, "fileName") || node_text(param, "value");
        buffer_add_text(&request->body, request->body.len ? "&" : "");
        add_form_text(&request->body, node_text(param, "name"));
        buffer_add_text(&request->body, "=");
        add_form_text(&request->body, node_text(param, "value"));
    }
    message_set_header(request, "Content-Type", "application/x-www-form-urlencoded");
    return whole;
}

static void read_body(struct entry *entry, const struct node *source, struct json_stream *parser)
{
    struct message *request = entry->request;
    const struct node *post = node_get(source, "postData"), *params = node_get(post, "params");
    const char *length = message_header(request, "Content-Length");
    const char *type = node_text(post, "mimeType");
    if (type && !message_header(request, "Content-Type"))
        message_add_header(request, "Content-Type", type);
    set_text(request, post);
    bool whole;
    if (request->body.len)
        /* Browsers leave the files out of an upload. */
        whole = !entry_body_is_short(entry, node_number(source, "bodySize", -1), parser);
    else if (node_first(params))
        whole = set_params(request, params);
    else if (length)
        whole = text_equal(length, "0");
    else
        /* A size of -1 is one that is not known. */
        whole = !post && !message_header(request, "Content-Type") &&
                node_number(source, "bodySize", -1) <= 0 &&
                (node_number(source, "bodySize", -1) == 0 || text_equal(request->method, "DELETE"));
    if (!whole)
        entry_lacks_payload(entry, NO_BODY);
}

static bool is_data(const char *type)
{
    static const char *const bulky[] = { "image/",
                                         "video/",
                                         "audio/",
                                         "font/",
                                         "text/css",
                                         "text/javascript",
                                         "application/javascript" };
    for (size_t i = 0; type && i < COUNT(bulky); i++)
        if (text_starts(type, bulky[i]))
            return false;
    return true;
}

/* A reply may break off with no error in the file. `length` is its Content-Length, or -1. */
static bool broke_off(const struct input_file *file, const struct node *source, double length)
{
    const struct node *response = node_get(source, "response");
    const struct node *content = node_get(response, "content");
    double received = node_number(response, "bodySize", -1);
    /* mitmproxy keeps nothing of a body that never ended, and gives it no time. */
    if (file->from_mitmproxy)
        return received == 0 && node_number(node_get(source, "timings"), "receive", -1) == 0;
    return received > 0 && received < length && node_number(content, "size", length) < length;
}

static void read_reply(const struct input_file *file, struct entry *entry,
                       const struct node *source)
{
    bool all_headers = contracts_count(file->collector->contracts);
    const struct node *response = node_get(source, "response");
    const struct node *content = node_get(response, "content");
    const char *error = node_text(response, "_failureText");
    error = error ? error : node_text(response, "_error");
    if (!error && text_equal(node_text(response, "_charlesStatus"), "EXCEPTION"))
        error = "closed";
    entry_set_status(entry, node_number(response, "status", 0), error);
    if (!entry->reply || !is_data(node_text(content, "mimeType")))
        return;
    set_text(entry->reply, content);
    const struct node *headers = node_get(response, "headers");
    double length = entry->reply->status == 204 ? 0 : -1;
    NODE_EACH (header, headers) {
        const char *name = node_text(header, "name"), *value = node_text(header, "value");
        if (!name)
            continue;
        if (strcasecmp(name, "Content-Length") == 0)
            length = node_number(header, "value", -1);
        if (strcasecmp(name, "Location") == 0 || strcasecmp(name, "Content-Type") == 0 ||
            all_headers)
            add_recorded_header(entry->reply, name, value);
    }
    if (length == 0)
        entry->result = RESULT_REPLY;
    else if (entry->reply->status < 300 && broke_off(file, source, length))
        entry->result = RESULT_CUT;
}

static const char *harmless_type(const struct node *source)
{
    static const char *const types[] = { "ping", "beacon", "cspviolationreport", "csp_report",
                                         NULL };
    const char *type = node_text(source, "_resourceType");
    return type && word_index(types, type) >= 0 ? "analytics" : NULL;
}

static double duration_of(const struct input_file *file, const struct node *source)
{
    double time = node_number(source, "time", 0);
    /* mitmproxy adds the time to connect, which came before the start or is part of the wait. */
    const struct node *timings = file->from_mitmproxy ? node_get(source, "timings") : NULL;
    return time - fmax(node_number(timings, "connect", 0), 0) -
           fmax(node_number(timings, "ssl", 0), 0);
}

static void read_entry(struct input_file *file, const struct node *source)
{
    struct collector *collector = file->collector;
    const struct node *request = node_get(source, "request");
    const char *method = node_text(request, "method"), *url = node_text(request, "url");
    struct entry entry = { 0 };
    const char *lack = !source                   ? TOO_LARGE
                       : !is_http_method(method) ? "has no request.method such as POST"
                       : !url                    ? "has no request.url"
                       : !instant_parse(node_text(source, "startedDateTime"), &entry.start)
                           ? "has no startedDateTime such as 2026-01-31T12:00:00.000Z"
                           : NULL;
    if (lack) {
        file_problem(file, "entry %zu %s", file->entries, lack);
        return;
    }
    entry.end = instant_after(entry.start, duration_of(file, source));
    entry.request = http_request_new(method, url);
    add_headers(entry.request, node_get(request, "headers"));
    read_body(&entry, request, collector->parser);
    read_reply(file, &entry, source);
    const char *value =
        collector->correlate ? message_header(entry.request, collector->correlate) : NULL;
    struct facts *facts = &entry.request->facts;
    facts->scope = value ? collector_correlated_scope(collector, value) : 0;
    facts->scope_kind = SCOPE_DECLARED;
    /* What a service worker passes on is listed twice: as the page's request and as its own. */
    if (text_equal(node_text(node_get(source, "response"), "_fetchedViaServiceWorker"), "true"))
        facts->scope += trace_scope("service worker");
    char *place = xformat("%s, entry %zu", file->name, file->entries);
    entry.request->facts.source = message_keep_text(entry.request, place);
    free(place);
    collector_adopt(collector, &entry, harmless_type(source));
}

bool har_read(struct input_file *file)
{
    struct json_stream *stream = file->stream;
    bool found = false;
    for (bool more = json_stream_enter(stream, '{'); more; more = json_stream_more(stream, '}')) {
        const char *name = json_stream_name(stream);
        if (strcasecmp(name, "creator") == 0) {
            const char *creator = node_text(json_stream_value(stream), "name");
            file->from_mitmproxy = creator && text_starts(creator, "mitmproxy");
            continue;
        }
        if (strcasecmp(name, "entries") != 0) {
            json_stream_skip(stream);
            continue;
        }
        found = true;
        file->format = "HAR";
        for (bool item = json_stream_enter(stream, '['); item;
             item = json_stream_more(stream, ']')) {
            const struct node *entry = json_stream_value(stream);
            file->entries++;
            if (!json_stream_fault(stream))
                read_entry(file, entry);
        }
    }
    return found;
}
