#include "commands/init/sketch.h"

#include "contracts/host.h"
#include "contracts/reader.h"
#include "contracts/spelling.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>

enum { HOST_CAP = 32 };

const char *sketch_keep(struct sketch *sketch, const char *text)
{
    return text ? pool_text(&sketch->pool, text) : NULL;
}

const char *sketch_format(struct sketch *sketch, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);
    return pool_adopt(&sketch->pool, text);
}

void sketch_add_host(struct sketch *sketch, const char *host)
{
    if (sketch->host_count == HOST_CAP || !strchr(host, '.') ||
        !host[strspn(host, "0123456789.")] || strchr(host, '*'))
        return;
    for (size_t i = 0; i < sketch->host_count; i++)
        if (word_index((const char *const[]){ sketch->hosts[i], NULL }, host) == 0)
            return;
    host = lowered(pool_text(&sketch->pool, host));
    if (host_pattern_valid(host))
        *ARRAY_PUSH(sketch->hosts, sketch->host_count) = host;
}

const char *sketch_route(struct sketch *sketch, const char *route)
{
    return pool_adopt(&sketch->pool, route_spelled_new(route));
}

void sketch_release(struct sketch *sketch)
{
    pool_release(&sketch->pool);
    free(sketch->hosts);
    free(sketch->tools);
    free(sketch->notes);
}

/* jansson is quicker than libyaml, and takes the tabs and surrogate pairs that YAML does not. */
static json_t *parse(struct sketch *sketch, const char *origin, const struct buffer *text,
                     struct error *err)
{
    const char *start = buffer_text(text);
    start += bom_length(start, text->len);
    json_error_t problem;
    json_t *document = json_loadb(start, text->len - (size_t)(start - buffer_text(text)),
                                  JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &problem);
    if (document) {
        pool_hold(&sketch->pool, document);
        json_decref(document);
        return document;
    }
    const struct node *root =
        tree_parse(&sketch->pool, origin, text->data, text->len, SOURCE_CAP, err);
    if (!root && start[strspn(start, " \t\r\n")] == '{') {
        error_format(err, "not valid JSON: %s", problem.text);
        error_locate(err, origin, problem.line > 0 ? (size_t)problem.line : 1);
    }
    return root ? root->value : NULL;
}

bool sketch_text(struct sketch *sketch, const char *origin, const struct buffer *text,
                 struct error *err)
{
    json_t *document = parse(sketch, origin, text, err);
    if (!document)
        return false;
    if (json_object_get(document, "openapi") || json_object_get(document, "swagger")) {
        sketch->source = sketch_format(sketch, "the API description %s", origin);
        return sketch_openapi(sketch, document, origin, err);
    }
    json_t *result = json_object_get(document, "result");
    result = result ? result : document;
    json_t *tools = json_is_array(result) ? result : json_object_get(result, "tools");
    if (!jget_text(json_array_get(tools, 0), "name"))
        return error_set(err, "%s: %s", origin,
                         json_object_get(document, "contract")
                             ? "this is a contract already; pass it to --contract"
                             : "not an OpenAPI file, which has a top-level \"openapi\" or "
                               "\"swagger\", nor an MCP list of \"tools\" that have names");
    sketch->source = sketch_format(sketch, "the MCP tool list %s", origin);
    if (jget_text(result, "nextCursor"))
        *ARRAY_PUSH(sketch->notes, sketch->note_count) =
            "The list has a nextCursor, so the server has more tools than these.";
    sketch_mcp(sketch, tools);
    return true;
}
