#include "proxy/model_addresses.h"

#include "support/text.h"

#include <stdlib.h>

#define PREFIX "/retrytrap-model/"

static const char *const known_hosts[] = {
    "api.openai.com",
    "eu.api.openai.com",
    "api.anthropic.com",
    "generativelanguage.googleapis.com",
    "aiplatform.googleapis.com",
    "us-central1-aiplatform.googleapis.com",
    "bedrock-runtime.us-east-1.amazonaws.com",
    "bedrock-runtime.us-west-2.amazonaws.com",
    "ai-gateway.vercel.sh",
    "api.cerebras.ai",
    "api.deepinfra.com",
    "api.deepseek.com",
    "api.fireworks.ai",
    "api.groq.com",
    "api.mistral.ai",
    "api.moonshot.ai",
    "api.perplexity.ai",
    "api.together.xyz",
    "api.x.ai",
    "models.github.ai",
    "openrouter.ai",
    "router.huggingface.co",
};

static const struct {
    const char *variable, *before, *after;
} regional_hosts[] = {
    { "AWS_REGION", "bedrock-runtime.", ".amazonaws.com" },
    { "AWS_DEFAULT_REGION", "bedrock-runtime.", ".amazonaws.com" },
    { "GOOGLE_CLOUD_LOCATION", "", "-aiplatform.googleapis.com" },
    { "CLOUD_ML_REGION", "", "-aiplatform.googleapis.com" },
};

static const char *const url_variables[] = {
    "OPENAI_BASE_URL",
    "OPENAI_API_BASE",
    "AZURE_OPENAI_ENDPOINT",
    "AZURE_API_BASE",
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_API_URL",
    "ANTHROPIC_API_BASE",
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_VERTEX_BASE_URL",
    "GEMINI_API_BASE",
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
    "GROQ_BASE_URL",
    "OPENROUTER_BASE_URL",
    "LITELLM_PROXY_API_BASE",
    "OLLAMA_HOST",
    "OLLAMA_BASE_URL",
    "OLLAMA_API_BASE",
};

static bool is_host_name(const char *name)
{
    return *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_")];
}

/* False if the variable is unset, or holds nothing that a client could use. */
static bool read_variable(const char *name, struct url *url)
{
    const char *value = getenv(name);
    struct error ignored;
    if (!value || !*value)
        return false;
    /* Ollama's may leave out the scheme and the port. */
    char *whole = strstr(value, "://")
                      ? xstrdup(value)
                      : xformat("http://%s%s", value, strchr(value, ':') ? "" : ":11434");
    bool ok = url_parse(whole, url, &ignored);
    free(whole);
    return ok;
}

char **model_hosts_new(void)
{
    char **hosts = NULL;
    size_t count = 0;
    for (size_t i = 0; i < COUNT(known_hosts); i++)
        *ARRAY_PUSH(hosts, count) = xstrdup(known_hosts[i]);
    for (size_t i = 0; i < COUNT(regional_hosts); i++) {
        const char *region = getenv(regional_hosts[i].variable);
        if (region && is_host_name(region))
            *ARRAY_PUSH(hosts, count) =
                xformat("%s%s%s", regional_hosts[i].before, region, regional_hosts[i].after);
    }
    for (size_t i = 0; i < COUNT(url_variables); i++) {
        struct url url = { 0 };
        if (read_variable(url_variables[i], &url) && !url_is_loopback(&url) &&
            is_host_name(url.host))
            *ARRAY_PUSH(hosts, count) = xstrdup(url.host);
        url_release(&url);
    }
    (void)ARRAY_PUSH(hosts, count);
    return hosts;
}

bool model_host_is_known(const char *host)
{
    char **hosts = model_hosts_new();
    bool known = word_index((const char *const *)hosts, host) >= 0;
    words_free(hosts);
    return known;
}

bool model_port_is_known(int port)
{
    enum { OLLAMA_PORT = 11434, LM_STUDIO_PORT = 1234 };
    bool known = port == OLLAMA_PORT || port == LM_STUDIO_PORT;
    for (size_t i = 0; i < COUNT(url_variables); i++) {
        struct url url = { 0 };
        known |= read_variable(url_variables[i], &url) && url_is_loopback(&url) && url.port == port;
        url_release(&url);
    }
    return known;
}

void model_variables_set(const char *url, variable_setter *set, void *context)
{
    char *start = xformat("%s" PREFIX, url);
    set(context, MODEL_URL_VARIABLE, start);
    for (size_t i = 0; i < COUNT(url_variables); i++) {
        struct url model = { 0 };
        const char *value = getenv(url_variables[i]);
        if (value && read_variable(url_variables[i], &model) && url_is_loopback(&model) &&
            !model.authorization) {
            char *through =
                xformat("%s%s/%s%s%s", start, model.secure ? "https" : "http", model.authority,
                        model.prefix, value[strlen(value) - 1] == '/' ? "/" : "");
            set(context, url_variables[i], through);
            free(through);
        }
        url_release(&model);
    }
    free(start);
}

bool model_address_take(struct message *request, struct url *to)
{
    if (!text_starts(request->target, PREFIX))
        return false;
    const char *scheme = request->target + strlen(PREFIX), *host = strchr(scheme, '/');
    const char *path = host ? strchr(++host, '/') : NULL;
    if (!path)
        return false;
    struct error ignored;
    char *authority = xmemdup(host, (size_t)(path - host));
    bool ok = url_parse_authority(authority, text_starts(scheme, "https/"), to, &ignored) &&
              url_is_loopback(to);
    free(authority);
    if (!ok) {
        url_release(to);
        return false;
    }
    request->target = path;
    message_set_header(request, "Host", to->authority);
    return true;
}
