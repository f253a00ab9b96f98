/* The operations of an OpenAPI 3 or Swagger 2 description. */
#include "commands/init/schema.h"
#include "commands/init/sketch.h"
#include "contracts/read_guess.h"
#include "contracts/route.h"
#include "support/json.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* References let a small file name one large value many times, so each list is read only so far. */
enum { LIST_CAP = 200, TEXT_CAP = 1024, OPERATION_CAP = 100000 };

struct openapi_reader {
    struct sketch *sketch;
    json_t *document;
    size_t unresolved;
};

static json_t *resolved(struct openapi_reader *reader, json_t *value)
{
    json_t *target = schema_resolve(reader->document, value);
    reader->unresolved += value && !target;
    return target;
}

static const char *short_text(struct openapi_reader *reader, const json_t *object, const char *name)
{
    const char *text = jget_text(object, name);
    return text ? sketch_format(reader->sketch, "%.*s", TEXT_CAP, text) : NULL;
}

/* A server's URL, with each variable at its default. The caller frees it. */
static char *server_url(const json_t *server)
{
    struct buffer url = { 0 };
    const char *c = jget_text(server, "url");
    for (size_t steps = 0; c && *c && url.len < TEXT_CAP && steps < TEXT_CAP; c++, steps++) {
        const char *close = *c == '{' ? memchr(c, '}', strnlen(c, LIST_CAP)) : NULL;
        const json_t *variable = close ? json_object_getn(json_object_get(server, "variables"),
                                                          c + 1, (size_t)(close - c - 1))
                                       : NULL;
        if (jget_text(variable, "default")) {
            buffer_printf(&url, "%.*s", TEXT_CAP, jget_text(variable, "default"));
            c = close;
        } else {
            buffer_add(&url, c, 1);
        }
    }
    return buffer_take(&url);
}

static void add_authority(struct sketch *sketch, const char *text)
{
    char *authority = xmemdup(text, strcspn(text, "/")), *user = strrchr(authority, '@');
    char *host = user ? user + 1 : authority;
    host[strcspn(host, ":")] = '\0';
    sketch_add_host(sketch, host);
    free(authority);
}

/* Notes the host of the first of this object's servers, and gives its path, or else `outer`. */
static const char *read_servers(struct sketch *sketch, const json_t *holder, const char *outer)
{
    const json_t *server = json_array_get(json_object_get(holder, "servers"), 0);
    if (!server)
        return outer;
    char *url = server_url(server);
    const char *slashes = strstr(url, "//"), *path = strchr(slashes ? slashes + 2 : url, '/');
    if (slashes)
        add_authority(sketch, slashes + 2);
    path = sketch_keep(sketch, path ? path : "");
    free(url);
    return path;
}

/* Of the media types under `content`, the first that holds JSON or a form. */
static json_t *content_schema(const json_t *holder, bool *is_form)
{
    const char *type;
    json_t *media;
    size_t seen = 0;
    json_object_foreach (json_object_get(holder, "content"), type, media) {
        *is_form = text_starts(type, "application/x-www-form-urlencoded");
        if (*is_form || strstr(type, "json") || seen++ == LIST_CAP)
            return json_object_get(media, "schema");
    }
    return json_object_get(holder, "schema");
}

static void read_body(struct openapi_reader *reader, struct sketched *tool, const json_t *holder)
{
    bool is_form = false;
    json_t *schema = resolved(reader, content_schema(holder, &is_form));
    if (!schema)
        return;
    const char *key = schema_key(reader->document, schema);
    if (key && !tool->key_at)
        tool->key_at = sketch_format(reader->sketch, "body.%.*s", TEXT_CAP, key);
    json_object_set_new(tool->sample, is_form ? "form" : "body",
                        schema_sample_new(reader->document, schema));
}

static void read_parameter(struct openapi_reader *reader, struct sketched *tool, json_t *parameter)
{
    static const char *const implied[] = { "Accept", "Authorization", "Content-Type", NULL };
    const char *name = jget_text(parameter, "name"), *in = jget_text(parameter, "in");
    bool in_form = text_equal(in, "formData");
    if (text_equal(in, "body"))
        read_body(reader, tool, parameter);
    if (!name || strnlen(name, LIST_CAP) == LIST_CAP ||
        !(in_form || text_equal(in, "header") || text_equal(in, "query")))
        return;
    if (looks_like_key(name)) {
        tool->key_at = sketch_format(reader->sketch, "%s.%s", in_form ? "body" : in, name);
    } else if (jget_bool(parameter, "required") && word_index(implied, name) < 0) {
        const char *part = in_form ? "form" : in;
        json_t *schema = json_object_get(parameter, "schema");
        if (!json_object_get(tool->sample, part))
            json_object_set_new(tool->sample, part, json_object());
        /* A header's example may well be a credential. */
        json_object_set_new(json_object_get(tool->sample, part), name,
                            text_equal(in, "header")
                                ? json_string(UNKNOWN_VALUE)
                                : schema_sample_new(reader->document, schema ? schema : parameter));
    }
}

static void read_write(struct openapi_reader *reader, struct sketched *tool, const json_t *item,
                       const json_t *operation)
{
    static const char *const successes[] = { "201", "200", "202" };
    const json_t *lists[] = { json_object_get(item, "parameters"),
                              json_object_get(operation, "parameters") };
    tool->sample = pool_hold(&reader->sketch->pool, json_object());
    json_decref(tool->sample);
    for (size_t i = 0; i < COUNT(lists); i++)
        for (size_t j = 0; j < json_array_size(lists[i]) && j < LIST_CAP; j++)
            read_parameter(reader, tool, resolved(reader, json_array_get(lists[i], j)));
    read_body(reader, tool, resolved(reader, json_object_get(operation, "requestBody")));
    json_t *reply = NULL;
    for (size_t i = 0; !reply && i < COUNT(successes); i++)
        reply = json_object_get(json_object_get(operation, "responses"), successes[i]);
    bool is_form;
    tool->effect_id =
        schema_odd_id(reader->document, content_schema(resolved(reader, reply), &is_form));
}

/* From its verb on: DeprecatedBulkRetrieve is named as retrieve is. */
static const char *from_verb(const char *name)
{
    static const char *const openers[] = { "deprecated", "batch", "bulk" };
    for (size_t i = 0; i < COUNT(openers); i++)
        if (strncasecmp(name, openers[i], strlen(openers[i])) == 0)
            name += strlen(openers[i]);
    return name;
}

/* A name alone may mislead, as in POST /items/{id}/list or listItem. So it must also
 * answer with data, make nothing, and take no idempotency key. */
static bool post_only_reads(struct openapi_reader *reader, const struct sketched *tool,
                            const json_t *operation)
{
    json_t *replies = json_object_get(operation, "responses");
    bool is_form;
    if (!text_equal(tool->method, "POST") || tool->key_at || json_object_get(replies, "201") ||
        json_object_get(replies, "202") ||
        !content_schema(schema_resolve(reader->document, json_object_get(replies, "200")),
                        &is_form))
        return false;
    char *last = path_last_segment(tool->route);
    /* What is done to one thing, after its id, is an action on it. */
    bool acts = !tool->name && strstr(tool->route, "}/");
    const char *verb = from_verb(tool->name ? tool->name : last);
    bool reads = !acts && name_says_search(verb + strspn(verb, "_-")) && !name_says_write(last);
    free(last);
    return reads;
}

static void read_path(struct openapi_reader *reader, const char *base, const char *path,
                      const json_t *item)
{
    static const char *const methods[][2] = { { "post", "POST" },
                                              { "put", "PUT" },
                                              { "patch", "PATCH" },
                                              { "delete", "DELETE" },
                                              { "get", "GET" } };
    struct sketch *sketch = reader->sketch;
    base = read_servers(sketch, item, base);
    for (size_t i = 0; i < COUNT(methods); i++) {
        const json_t *operation = json_object_get(item, methods[i][0]);
        if (!json_is_object(operation))
            continue;
        const char *prefix = read_servers(sketch, operation, base);
        int len = (int)strlen(prefix);
        char *route = xformat("%.*s%s", len - (len && prefix[len - 1] == '/'), prefix, path);
        const char *summary = jget_text(operation, "summary") ? "summary" : "description";
        struct sketched tool = { .method = methods[i][1],
                                 .route = sketch_route(sketch, route),
                                 .name = short_text(reader, operation, "operationId"),
                                 .summary = short_text(reader, operation, summary),
                                 .reads = text_equal(methods[i][1], "GET") };
        free(route);
        if (!tool.reads)
            read_write(reader, &tool, item, operation);
        tool.reads = tool.reads || post_only_reads(reader, &tool, operation);
        *ARRAY_PUSH(sketch->tools, sketch->tool_count) = tool;
    }
}

bool sketch_openapi(struct sketch *sketch, json_t *document, const char *origin, struct error *err)
{
    struct openapi_reader reader = { sketch, document, 0 };
    json_t *paths = json_object_get(document, "paths"), *item;
    if (!json_object_size(paths))
        return error_set(err, "%s: it has no \"paths\", so there is nothing to draft", origin);
    sketch->title = jget_text(json_object_get(document, "info"), "title");
    if (jget_text(document, "host"))
        add_authority(sketch, jget_text(document, "host"));
    const char *base = short_text(&reader, document, "basePath"), *path;
    base = read_servers(sketch, document, base ? base : "");
    json_object_foreach (paths, path, item) {
        if (sketch->tool_count > OPERATION_CAP)
            return error_set(err, "%s: more than the limit of %d operations", origin,
                             OPERATION_CAP);
        if (!text_starts(path, "x-"))
            read_path(&reader, base, path, resolved(&reader, item));
    }
    bool writes = false;
    for (size_t i = 0; i < sketch->tool_count; i++)
        writes |= !sketch->tools[i].reads;
    if (writes && *base && base[1])
        *ARRAY_PUSH(sketch->notes, sketch->note_count) = sketch_format(
            sketch, "Routes start with %s. Remove that if the agent's calls arrive without it.",
            base);
    if (reader.unresolved)
        *ARRAY_PUSH(sketch->notes, sketch->note_count) = sketch_format(
            sketch, "Not read: %zu $ref%s that looped, led nowhere or named another file.",
            reader.unresolved, plural(reader.unresolved));
    return true;
}
