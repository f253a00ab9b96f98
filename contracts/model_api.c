#include "contracts/model_api.h"

#include "contracts/read_guess.h"
#include "contracts/route.h"
#include "contracts/value.h"

#include <string.h>

/* Ollama's paths are so ordinary that only a body with none but its fields will do. */
static const char *const ollama_fields[] = {
    "model",   "messages", "prompt",     "input",        "suffix",   "images",     "tools",
    "think",   "format",   "options",    "system",       "template", "stream",     "raw",
    "context", "truncate", "keep_alive", "top_logprobs", "logprobs", "dimensions", NULL
};

static const struct model_api {
    const char *route;
    size_t route_len;
    enum side_call kind;
    bool at_root; /* else the route may stand under any prefix, as it does at a gateway */
    /* Where the body cannot be read, the address is enough at a host that ends so. */
    const char *host;
    const char *header;
    const char *needs[2];      /* fields of the body */
    const char *const *fields; /* all that the body may have, or NULL for any */
} model_apis[] = {
#define ROUTE(path) .route = (path), .route_len = sizeof(path) - 1
#define MODEL(path) ROUTE(path), .kind = SIDE_MODEL
#define TELEMETRY(path) ROUTE(path), .kind = SIDE_TELEMETRY
#define ANY_HOST .host = ""
#define AZURE "/openai/deployments/{name}"
#define ANTHROPIC \
    .header = "anthropic-version", .needs = { "model", "messages" }, .host = "api.anthropic.com"
#define OLLAMA(field) .at_root = true, .needs = { "model", field }, .fields = ollama_fields
#define LANGSMITH "smith.langchain.com"
    { MODEL("/chat/completions"), ANY_HOST, .needs = { "model", "messages" } },
    { MODEL("/v1/completions"), ANY_HOST, .needs = { "model", "prompt" } },
    { MODEL("/v1/responses"), ANY_HOST, .needs = { "model", "input" } },
    { MODEL("/v1/responses"), .needs = { "model", "conversation" } },
    { MODEL("/v1/responses"), .needs = { "prompt.id" } },
    { MODEL("/v1/responses"), .needs = { "previous_response_id" } },
    { MODEL("/v1/responses/compact") },
    { MODEL("/v1/responses/input_tokens") },
    { MODEL("/responses/resp_{name}/cancel") },
    { MODEL("/openai/responses"), ANY_HOST, .needs = { "model", "input" } },
    { MODEL("/v1/embeddings"), ANY_HOST, .needs = { "model", "input" } },
    { MODEL("/responses"), .header = "X-Stainless-Lang", .needs = { "model", "input" } },
    { MODEL("/embeddings"), .header = "X-Stainless-Lang", .needs = { "model", "input" } },
    { MODEL(AZURE "/chat/completions"), .needs = { "messages" } },
    { MODEL(AZURE "/embeddings"), ANY_HOST, .needs = { "input" } },
    { MODEL("/messages"), ANTHROPIC },
    { MODEL("/messages/count_tokens"), ANTHROPIC },
    { MODEL("/models/{name}:rawPredict"), ANY_HOST, .needs = { "anthropic_version" } },
    { MODEL("/models/{name}:streamRawPredict"), ANY_HOST, .needs = { "anthropic_version" } },
    { MODEL("/models/{name}:generateContent"), ANY_HOST, .needs = { "contents" } },
    { MODEL("/models/{name}:streamGenerateContent"), ANY_HOST, .needs = { "contents" } },
    { MODEL("/models/{name}:countTokens") },
    { MODEL("/models/{name}:embedContent"), ANY_HOST, .needs = { "content" } },
    { MODEL("/models/{name}:batchEmbedContents"), ANY_HOST, .needs = { "requests" } },
    { MODEL("/models/{name}:predict"), ANY_HOST, .needs = { "instances" } },
    { MODEL("/endpoints/{name}:predict"), ANY_HOST, .needs = { "instances" } },
    { MODEL("/model/{name}/converse"), ANY_HOST, .needs = { "messages" } },
    { MODEL("/model/{name}/converse-stream"), ANY_HOST, .needs = { "messages" } },
    { MODEL("/model/{maker}.{name}/invoke"), .at_root = true },
    { MODEL("/model/arn:aws:bedrock:{name}/invoke"), .at_root = true },
    { MODEL("/model/{name}/invoke-with-response-stream"), .at_root = true },
    { MODEL("/api/chat"), OLLAMA("messages") },
    { MODEL("/api/generate"), OLLAMA("prompt") },
    { MODEL("/api/embed"), OLLAMA("input") },
    { MODEL("/api/embeddings"), OLLAMA("prompt") },
    { MODEL("/{name}-model"), .header = "ai-gateway-protocol-version",
      .host = "ai-gateway.vercel.sh" },
    { MODEL("/ai/language-model"), ANY_HOST, .needs = { "prompt" } },
    { MODEL("/ai/embedding-model"), ANY_HOST, .needs = { "values" } },

    { TELEMETRY("/v1/traces"), ANY_HOST, .needs = { "resourceSpans" } },
    { TELEMETRY("/v1/metrics"), ANY_HOST, .needs = { "resourceMetrics" } },
    { TELEMETRY("/v1/logs"), ANY_HOST, .needs = { "resourceLogs" } },
    { TELEMETRY("/v1/traces/ingest") },
    { TELEMETRY("/api/v2/spans"), ANY_HOST, .needs = { "0.traceId" } },
    { TELEMETRY("/api/public/ingestion") },
    { TELEMETRY("/api/{project}/envelope"), .header = "X-Sentry-Auth" },
    { TELEMETRY("/batch"), .needs = { "api_key", "batch.0.distinct_id" } }, /* PostHog */
    { TELEMETRY("/capture"), .needs = { "event", "distinct_id" } },
    { TELEMETRY("/i/v0/e"), .needs = { "event", "distinct_id" } },
    { TELEMETRY("/npm/v1/security/advisories/bulk") },
    { TELEMETRY("/npm/v1/security/audits/quick") },
    { TELEMETRY("/runs/multipart") },
    { TELEMETRY("/runs/batch"), .host = LANGSMITH, .needs = { "post" } },
    { TELEMETRY("/runs/batch"), .needs = { "patch" } },
    { TELEMETRY("/runs"), .host = LANGSMITH, .needs = { "run_type", "dotted_order" } },
};

static bool body_fits(const struct model_api *api, json_t *body)
{
    const char *name;
    json_t *value;
    json_object_foreach (body, name, value)
        if (api->fields && word_index(api->fields, name) < 0)
            return false;
    for (size_t i = 0; i < COUNT(api->needs) && api->needs[i]; i++)
        if (!value_at(body, api->needs[i]))
            return false;
    return true;
}

static bool is_at_host(const struct call *call, const char *ending)
{
    const char *host = call_service(call) ? call_service(call) : "";
    size_t len = strlen(host);
    return ending && len >= strlen(ending) && text_equal(host + len - strlen(ending), ending);
}

static bool request_fits(const struct model_api *api, struct call *call)
{
    const char *type = message_header(call->request, "Content-Type");
    bool unreadable = call->request->facts.unknown_payload ||
                      (api->kind == SIDE_TELEMETRY && text_equal(type, "application/x-protobuf"));
    if (unreadable && is_at_host(call, api->host))
        return true;
    return (!api->header || message_header(call->request, api->header)) &&
           (!api->needs[0] || body_fits(api, call_part(call, SOURCE_BODY)));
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
static bool ends_alike(const struct model_api *api, const char *path, size_t len)
{
    enum { LETTERS = 4 };
    return len >= LETTERS &&
           memcmp(api->route + api->route_len - LETTERS, path + len - LETTERS, LETTERS) == 0;
}

enum side_call side_call_of(struct call *call)
{
    const char *path = call_path(call);
    /* LangSmith's client ends a run that it sent alone. */
    if (text_equal(call->request->method, "PATCH") && is_at_host(call, LANGSMITH) &&
        route_matches("/runs/{id}", path_tail(path, "/runs/{id}"), NULL))
        return SIDE_TELEMETRY;
    if (!text_equal(call->request->method, "POST"))
        return SIDE_NONE;
    if (call->request->facts.captured && takes_only_telemetry(call_service(call)))
        return SIDE_TELEMETRY;
    size_t len = strlen(path);
    len -= len && path[len - 1] == '/';
    for (const struct model_api *api = model_apis; api < model_apis + COUNT(model_apis); api++)
        if (ends_alike(api, path, len) &&
            route_matches(api->route, api->at_root ? path : path_tail(path, api->route), NULL) &&
            request_fits(api, call))
            return api->kind;
    return SIDE_NONE;
}
