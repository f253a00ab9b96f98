/* Translates between MCP's JSON-RPC messages and the plain requests and replies of call.h. The
 * trees keep their numbers' digits. Each function accepts any JSON, or NULL. */
#pragma once

#include "contracts/call.h"

enum {
    RPC_PARSE_ERROR = -32700,
    RPC_METHOD_NOT_FOUND = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_INTERNAL_ERROR = -32603
};

/* Whether a JSON-RPC error shows that the tool did not run. `message` may be NULL. */
bool mcp_error_is_refusal(int64_t code, const char *message);

/* A member of its `params`, lent. */
json_t *mcp_parameter(const json_t *message, const char *name);

/* For a tools/call request. */
const char *mcp_tool_name(const json_t *call);
json_t *mcp_arguments(const json_t *call);
NEVER_NULL struct message *mcp_request_new(const json_t *call);
NEVER_NULL struct message *mcp_reply_new(const json_t *response);
/* The response that says what `reply` does. `like` is a real response whose shape to keep, or
 * NULL. */
json_t *mcp_response_new(const json_t *call, const struct message *reply, const json_t *like);
/* Takes the reference to result. */
json_t *mcp_result_new(const json_t *request, json_t *result);

/* Notes each listed tool's hint, or "", under its name. Lends the next cursor, or
 * gives NULL. */
const char *mcp_read_listing(const json_t *response, json_t *hints);
/* Notes under each listed tool's name its `key_argument`, as in struct facts. */
void mcp_read_key_arguments(const json_t *response, json_t *arguments);
