#include "contracts/model_api.h"

#include "contracts/route.h"

#include <string.h>

/* Ollama's paths are so ordinary that only a body with none but its fields will do. */
static const char *const ollama_fields[] = {
    "model",   "messages", "prompt",     "input",        "suffix",   "images",     "tools",
    "think",   "format",   "options",    "system",       "template", "stream",     "raw",
    "context", "truncate", "keep_alive", "top_logprobs", "logprobs", "dimensions", NULL
};

static const struct model_api {
    const char *route;
    bool at_root; /* else the route may stand under any prefix, as it does at a gateway */
    const char *header;
    const char *needs[2];      /* fields of the body */
    const char *const *fields; /* all that the body may have, or NULL for any */
} model_apis[] = {
#define AZURE "/openai/deployments/{name}"
#define ANTHROPIC .header = "anthropic-version", .needs = { "model", "messages" }
#define OLLAMA(field) .at_root = true, .needs = { "model", field }, .fields = ollama_fields
    { .route = "/chat/completions", .needs = { "model", "messages" } },
    { .route = "/v1/completions", .needs = { "model", "prompt" } },
    { .route = "/v1/responses", .needs = { "model", "input" } },
    { .route = "/openai/responses", .needs = { "model", "input" } },
    { .route = "/v1/embeddings", .needs = { "model", "input" } },
    { .route = "/responses", .header = "X-Stainless-Lang", .needs = { "model", "input" } },
    { .route = "/embeddings", .header = "X-Stainless-Lang", .needs = { "model", "input" } },
    { .route = AZURE "/chat/completions", .needs = { "messages" } },
    { .route = AZURE "/embeddings", .needs = { "input" } },
    { .route = "/messages", ANTHROPIC },
    { .route = "/messages/count_tokens", ANTHROPIC },
    { .route = "/models/{name}:rawPredict", .needs = { "anthropic_version" } },
    { .route = "/models/{name}:streamRawPredict", .needs = { "anthropic_version" } },
    { .route = "/models/{name}:generateContent", .needs = { "contents" } },
    { .route = "/models/{name}:streamGenerateContent", .needs = { "contents" } },
    { .route = "/models/{name}:countTokens" },
    { .route = "/models/{name}:embedContent", .needs = { "content" } },
    { .route = "/models/{name}:batchEmbedContents", .needs = { "requests" } },
    { .route = "/model/{name}/converse", .needs = { "messages" } },
    { .route = "/model/{name}/converse-stream", .needs = { "messages" } },
    { .route = "/model/{maker}.{name}/invoke", .at_root = true },
    { .route = "/model/arn:aws:bedrock:{name}/invoke", .at_root = true },
    { .route = "/model/{name}/invoke-with-response-stream", .at_root = true },
    { .route = "/api/chat", OLLAMA("messages") },
    { .route = "/api/generate", OLLAMA("prompt") },
    { .route = "/api/embed", OLLAMA("input") },
    { .route = "/api/embeddings", OLLAMA("prompt") },
};

static bool body_fits(const struct model_api *api, json_t *body)
{
    const char *name;
    json_t *value;
    json_object_foreach (body, name, value)
        if (api->fields && word_index(api->fields, name) < 0)
            return false;
    for (size_t i = 0; i < COUNT(api->needs) && api->needs[i]; i++)
        if (!json_object_get(body, api->needs[i]))
            return false;
    return json_is_object(body);
}

/* The end of the path that has as many segments as the route. */
static const char *path_tail(const char *path, const char *route)
{
    const char *at = path + strlen(path);
    at -= at > path && at[-1] == '/';
    for (; (route = strchr(route, '/')); route++)
        while (at > path && *--at != '/')
            continue;
    return at;
}

/* Every route ends in a word, so its last letters turn nearly every write down at once. */
static bool ends_alike(const char *route, const char *path, size_t len)
{
    enum { LETTERS = 4 };
    return len >= LETTERS &&
           memcmp(route + strlen(route) - LETTERS, path + len - LETTERS, LETTERS) == 0;
}

bool is_model_call(struct call *call)
{
    if (!text_equal(call->request->method, "POST"))
        return false;
    const char *path = call_path(call);
    size_t len = strlen(path);
    len -= len && path[len - 1] == '/';
    for (const struct model_api *api = model_apis; api < model_apis + COUNT(model_apis); api++)
        if (ends_alike(api->route, path, len) &&
            route_matches(api->route, api->at_root ? path : path_tail(path, api->route), NULL) &&
            (!api->header || message_header(call->request, api->header)) &&
            body_fits(api, call_part(call, SOURCE_BODY)))
            return true;
    return false;
}
