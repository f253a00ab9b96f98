#include "contracts/mcp.h"

#include "contracts/exact.h"
#include "contracts/key_names.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>

json_t *mcp_parameter(const json_t *message, const char *name)
{
    return json_object_get(json_object_get(message, "params"), name);
}

const char *mcp_tool_name(const json_t *call)
{
    return json_string_value(mcp_parameter(call, "name"));
}

json_t *mcp_arguments(const json_t *call)
{
    return mcp_parameter(call, "arguments");
}

static void set_body(struct message *message, const json_t *value)
{
    message_add_header(message, "Content-Type", "application/json");
    if (value)
        exact_dump(&message->body, value);
    else
        buffer_add_text(&message->body, "{}");
}

struct message *mcp_request_new(const json_t *call)
{
    struct message *request = request_new(MCP_METHOD, mcp_tool_name(call));
    set_body(request, mcp_arguments(call));
    if (mcp_parameter(call, "_meta")) {
        struct buffer meta = { 0 };
        exact_dump(&meta, mcp_parameter(call, "_meta"));
        request->facts.meta = message_keep_text(request, meta.data);
        buffer_release(&meta);
    }
    return request;
}

/* Python's FastMCP gives a tool's text a second time as {"result": text}. */
static bool merely_wraps_text(const json_t *structured)
{
    return json_object_size(structured) == 1 && jget_text(structured, "result") &&
           !exact_number(json_object_get(structured, "result"));
}

/* NULL unless its text is JSON. */
static json_t *block_value(const json_t *block)
{
    const json_t *text = json_object_get(block, "text");
    return exact_parse(json_string_value(text), json_string_length(text));
}

/* What a result says: its structured content, else its text, as JSON where that is what it holds.
 */
static json_t *result_value(const json_t *result)
{
    json_t *structured = json_object_get(result, "structuredContent"), *block;
    if (structured && !json_is_null(structured) && !merely_wraps_text(structured))
        return json_incref(structured);
    json_t *values = json_array(), *texts = json_array();
    size_t index;
    json_array_foreach (json_object_get(result, "content"), index, block) {
        json_t *value = block_value(block);
        if (json_is_object(value) || json_is_array(value))
            json_array_append(values, value);
        else
            json_array_append(texts, json_object_get(block, "text"));
        json_decref(value);
    }
    json_t *chosen = json_array_size(values) || !json_array_size(texts) ? values : texts;
    chosen = json_incref(json_array_size(chosen) == 1 ? json_array_get(chosen, 0) : chosen);
    json_decref(values);
    json_decref(texts);
    return chosen;
}

/* The code for bad arguments comes after the tool has run, too: the TypeScript SDK sends it for a
 * malformed result, and the Python SDK, as "Invalid request parameters", for any failed validation
 * inside the tool. So only the words count that the specification and the SDKs use before it runs.
 */
static bool says_arguments_were_refused(const char *message)
{
    static const char prefix[] = "MCP error -32602: ";
    static const char *const openings[] = {
        "Unknown tool",
        "unknown tool",
        "Invalid arguments for tool",
        "Invalid tools/call request",
        "Input validation error",
        "invalid params: validating \"arguments\"",
    };
    message += text_starts(message, prefix) ? strlen(prefix) : 0;
    for (size_t i = 0; i < COUNT(openings); i++)
        if (text_starts(message, openings[i]))
            return true;
    const char *after_name =
        text_starts(message, "Tool ") ? strchr(message + strlen("Tool "), ' ') : NULL;
    return after_name &&
           (text_equal(after_name, " not found") || text_equal(after_name, " disabled"));
}

bool mcp_error_is_refusal(int64_t code, const char *message)
{
    switch (code) {
    case RPC_PARSE_ERROR: /* not JSON, no request or no such method */
    case -32600:
    case RPC_METHOD_NOT_FOUND:
    case -32020: /* wrong headers, capabilities or revision */
    case -32021:
    case -32022:
        return true;
    case RPC_INVALID_PARAMS:
        return message && says_arguments_were_refused(message);
    default:
        return false;
    }
}

static enum reply_kind error_kind(const json_t *error)
{
    int64_t code = jget_int(error, "code");
    if (code == -32042) /* a step in the browser comes first */
        return REPLY_NEEDS_INPUT;
    return mcp_error_is_refusal(code, jget_text(error, "message")) ? REPLY_RPC_REFUSAL
                                                                   : REPLY_RPC_ERROR;
}

struct message *mcp_reply_new(const json_t *response)
{
    /* Some servers send both members, one of them null. */
    json_t *result = json_is_object(json_object_get(response, "error"))
                         ? NULL
                         : json_object_get(response, "result");
    bool more = jget_is(result, "resultType", "input_required");
    struct message *reply = reply_new(0);
    reply_set_kind(reply, !result ? error_kind(json_object_get(response, "error"))
                          : more  ? REPLY_NEEDS_INPUT
                          : jget_bool(result, "isError") ? REPLY_TOOL_ERROR
                                                         : REPLY_STATUS);
    json_t *task = jget_is(result, "resultType", "task") ? result : json_object_get(result, "task");
    json_t *value = !result ? json_pack("{s:O?}", "error", json_object_get(response, "error"))
                    : more  ? json_object()
                    : json_is_object(task) ? json_incref(task)
                                           : result_value(result);
    set_body(reply, value);
    json_decref(value);
    return reply;
}

json_t *mcp_result_new(const json_t *request, json_t *result)
{
    /* 2026-07-28 requires this member, and clients of earlier revisions accept it. */
    json_object_set_new(result, "resultType", json_string("complete"));
    return json_pack("{s:s,s:O?,s:o}", "jsonrpc", "2.0", "id", json_object_get(request, "id"),
                     "result", result);
}

/* A list, bare or as Python's servers wrap it; or NULL. */
static json_t *list_in(json_t *value)
{
    json_t *list = json_object_size(value) == 1 ? json_object_get(value, "result") : value;
    return json_is_array(list) ? list : NULL;
}

/* Whether a result gives each item of its list a block, as the official Python server does. */
static bool is_itemised(const json_t *result)
{
    const json_t *blocks = json_object_get(result, "content");
    json_t *value = result_value(result), *first = block_value(json_array_get(blocks, 0));
    bool itemised = json_array_size(list_in(value)) == json_array_size(blocks) &&
                    json_equal(json_array_get(list_in(value), 0), first);
    json_decref(value);
    json_decref(first);
    return itemised;
}

static json_t *blocks_of(const json_t *list)
{
    json_t *blocks = json_array();
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct buffer text = { 0 };
        exact_dump(&text, json_array_get(list, i));
        json_array_append_new(blocks, json_pack("{s:s,s:o}", "type", "text", "text",
                                                jstring_adopt(buffer_take(&text))));
    }
    return blocks;
}

json_t *mcp_response_new(const json_t *call, const struct message *reply, const json_t *like)
{
    json_t *value = exact_parse(reply->body.data, reply->body.len);
    json_t *message = json_object_get(json_object_get(value, "error"), "message");
    bool failed = reply->status / 100 != 2;
    json_t *text = failed && json_is_string(message)
                       ? json_incref(message)
                       : jstring_bytes(reply->body.data, reply->body.len);
    json_t *result = json_pack("{s:[{s:s,s:o}]}", "content", "type", "text", "text", text);
    const json_t *structured =
        json_object_get(json_object_get(like, "result"), "structuredContent");
    if (failed)
        json_object_set_new(result, "isError", json_true());
    else if (merely_wraps_text(structured))
        json_object_set_new(result, "structuredContent", json_pack("{s:O}", "result", text));
    else if (like ? structured != NULL : json_is_object(value))
        json_object_set(result, "structuredContent", value);
    if (!failed && list_in(value) && is_itemised(json_object_get(like, "result")))
        json_object_set_new(result, "content", blocks_of(list_in(value)));
    json_decref(value);
    return mcp_result_new(call, result);
}

const char *mcp_read_listing(const json_t *response, json_t *hints)
{
    const json_t *result = json_object_get(response, "result");
    size_t index;
    json_t *tool;
    json_array_foreach (json_object_get(result, "tools"), index, tool) {
        const json_t *notes = json_object_get(tool, "annotations");
        json_object_set_new(hints, jget_text(tool, "name"),
                            json_string(jget_bool(notes, "readOnlyHint")     ? "read"
                                        : jget_bool(notes, "idempotentHint") ? "idempotent"
                                                                             : ""));
    }
    const char *cursor = jget_text(result, "nextCursor");
    return cursor && *cursor ? cursor : NULL;
}

/* With dots, if it is inside another argument. NULL if there is none. */
static json_t *key_argument_new(const json_t *schema, int depth)
{
    enum { DEEPEST = 2, LONGEST = 64 };
    const char *name;
    json_t *property, *inner, *properties = json_object_get(schema, "properties");
    json_object_foreach (properties, name, property)
        if (strlen(name) <= LONGEST && looks_like_key(name))
            return jstring(name);
    json_object_foreach (depth < DEEPEST ? properties : NULL, name, property)
        if (strlen(name) <= LONGEST && (inner = key_argument_new(property, depth + 1))) {
            json_t *dotted = jformat("%s.%s", name, json_string_value(inner));
            json_decref(inner);
            return dotted;
        }
    return NULL;
}

void mcp_read_key_arguments(const json_t *response, json_t *arguments)
{
    size_t index;
    json_t *tool;
    json_array_foreach (json_object_get(json_object_get(response, "result"), "tools"), index,
                        tool) {
        json_t *name = key_argument_new(json_object_get(tool, "inputSchema"), 0);
        json_object_set_new(arguments, jget_text(tool, "name"), name ? name : json_string(""));
    }
}
