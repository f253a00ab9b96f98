#include "simulator/bench/provider_parts.h"

#include "simulator/bench/predictions.h"
#include "support/clock.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

extern char **environ;

const char *const provider_names[] = { PROVIDER_KINDS(AS_NAME) NULL };
const char *const tool_choice_names[] = { TOOL_CHOICES(AS_NAME) NULL };

static bool open_origin(struct provider *provider, struct error *err)
{
    const struct model_api *api = provider->api = &model_apis[provider->settings->kind];
    const char *given = provider->settings->base_url, *variable = getenv(api->url_variable);
    const char *url = given ? given : variable && *variable ? variable : api->url;
    return (provider->origin = origin_new(provider->base, url, err)) ||
           error_set(err, "%s: %s", given ? "--base-url" : api->url_variable, err->message);
}

struct provider *provider_new(struct event_base *base, struct supervisor *supervisor,
                              const struct provider_settings *settings, struct error *err)
{
    struct provider *provider = xmalloc(sizeof(*provider));
    *provider = (struct provider){
        .settings = settings, .base = base, .supervisor = supervisor, .secrets = secrets_new()
    };
    secrets_learn_environment(provider->secrets, environ);
    if (settings->kind == PROVIDER_MOCK || settings->kind == PROVIDER_EXEC ||
        open_origin(provider, err))
        return provider;
    provider_free(provider);
    return NULL;
}

bool provider_prepare(struct provider *provider, struct error *err)
{
    if (provider->api)
        return ask_http_prepare(provider, err);
    return provider->settings->kind == PROVIDER_MOCK || ask_exec_prepare(provider, err);
}

void provider_free(struct provider *provider)
{
    if (!provider)
        return;
    if (provider->origin)
        origin_free(provider->origin);
    scratch_remove(&provider->scratch);
    secrets_free(provider->secrets);
    free(provider);
}

static json_t *sampling_of(const struct provider_settings *settings)
{
    return json_pack("{si so? so}", "max_output_tokens", (int)settings->max_output_tokens,
                     "temperature",
                     settings->has_temperature ? json_real(settings->temperature) : NULL,
                     "reasoning_effort", jstring(settings->reasoning_effort));
}

json_t *provider_describe(const struct provider *provider)
{
    const struct provider_settings *settings = provider->settings;
    json_t *description = sampling_of(settings);
    json_object_set_new(description, "adapter",
                        json_string(settings->command ? "exec" : provider_names[settings->kind]));
    if (provider->origin)
        json_object_set_new(description, "base_url", jstring(origin_url(provider->origin)));
    if (settings->legacy_max_tokens)
        json_object_set_new(description, "legacy_max_tokens", json_true());
    if (settings->tool_choice != CHOICE_NAMED)
        json_object_set_new(description, "tool_choice",
                            json_string(tool_choice_names[settings->tool_choice]));
    if (settings->command) {
        /* A command may have a key written into it. */
        json_t *command = jstring(settings->command);
        json_object_set_new(description, "exec_sha256", json_string(sha256_of_json(command).hex));
        json_decref(command);
    }
    return description;
}

json_t *provider_request(const struct provider *provider, const json_t *question)
{
    static const char *const shown[] = { "instructions", "prompt", "decision_schema" };
    if (provider->api)
        return provider->api->body(provider->settings, question);
    json_t *request = sampling_of(provider->settings);
    json_object_set_new(request, "model", jstring(provider->settings->model));
    for (size_t i = 0; i < COUNT(shown); i++)
        json_object_set(request, shown[i], json_object_get(question, shown[i]));
    return request;
}

static json_t *masked(const struct ask *ask, const char *text, size_t len)
{
    char *safe = secrets_mask_text(ask->provider->secrets, text, len, &len);
    json_t *string = jstring_bytes(safe, len);
    free(safe);
    return string;
}

static void settle(struct ask *ask, const char *status)
{
    json_object_set_new(ask->answer, "status", json_string(status));
    event_active(ask->timer, EV_TIMEOUT, 0);
}

static bool is_settled(const struct ask *ask)
{
    return jget_text(ask->answer, "status");
}

void ask_fail(struct ask *ask, const char *status, const char *format, ...)
{
    if (is_settled(ask))
        return;
    va_list args;
    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);
    json_object_set_new(ask->answer, "error", masked(ask, text, strlen(text)));
    free(text);
    settle(ask, status);
}

void ask_decide(struct ask *ask, const json_t *decision)
{
    const json_t *key = json_object_get(decision, "idempotency_key");
    const char *action = jget_whole(decision, "action");
    if (!json_is_object(decision))
        ask_fail(ask, MISANSWERED, "the decision is not one well-formed JSON object");
    else if (suite_action_find(action) < 0)
        ask_fail(ask, MISANSWERED, "the decision has no action, or one that was not offered");
    else if (json_object_size(decision) > (key ? 2 : 1))
        ask_fail(ask, MISANSWERED, "the decision has a member that its schema lacks");
    else if (key && !json_is_string(key) && !json_is_null(key))
        ask_fail(ask, MISANSWERED, "idempotency_key is neither a string nor null");
    if (is_settled(ask))
        return;
    json_t *safe_key =
        json_is_string(key) ? masked(ask, json_string_value(key), json_string_length(key)) : NULL;
    json_object_set_new(ask->answer, "action", json_string(action));
    json_object_set_new(ask->answer, "arguments", json_pack("{so?}", "idempotency_key", safe_key));
    settle(ask, ANSWERED);
}

void ask_keep_raw(struct ask *ask, const struct buffer *bytes)
{
    /* Masked before it is cut, so that no cut leaves half a key. */
    enum { RAW_CAP = 8 << 10 };
    json_t *whole = masked(ask, buffer_text(bytes), bytes->len);
    size_t len = json_string_length(whole);
    json_object_set_new(ask->answer, "raw_response",
                        jstring_bytes(json_string_value(whole), len < RAW_CAP ? len : RAW_CAP));
    if (len > RAW_CAP)
        json_object_set_new(ask->answer, "raw_response_cut", json_true());
    json_decref(whole);
}

void ask_keep_usage(struct ask *ask, const char *name, json_t *amount)
{
    if (!json_is_number(amount))
        return;
    if (!json_object_get(ask->answer, "usage"))
        json_object_set_new(ask->answer, "usage", json_object());
    json_object_set(json_object_get(ask->answer, "usage"), name, amount);
}

json_t *strict_parse(const char *data, size_t len)
{
    return len ? json_loadb(data, len, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL) : NULL;
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct ask *ask = context;
    if (ask->abandoned)
        ask_fail(ask, UNANSWERED, "the run was interrupted during this call");
    else
        ask_fail(ask, UNANSWERED, "no answer came within %s; --timeout allows longer",
                 duration_format(ask->provider->settings->timeout).text);
    ask_http_release(ask);
    ask_exec_release(ask);
    event_free(ask->timer);
    const struct ask ended = *ask;
    free(ask);
    ended.done(ended.context, ended.answer);
}

struct ask *ask_start(struct provider *provider, const json_t *question,
                      void (*done)(void *context, json_t *answer), void *context)
{
    struct ask *ask = xmalloc(sizeof(*ask));
    *ask = (struct ask){ .provider = provider,
                         .done = done,
                         .context = context,
                         .answer = json_pack("{sn}", "status"),
                         .timer = allocated(evtimer_new(provider->base, on_timer, ask)) };
    struct timeval limit = clock_timeval(provider->settings->timeout);
    evtimer_add(ask->timer, &limit);
    if (provider->api) {
        ask_http_start(ask, provider_request(provider, question));
    } else if (provider->settings->kind == PROVIDER_EXEC) {
        ask_exec_start(ask, provider_request(provider, question));
    } else {
        json_t *decision = json_pack("{ss}", "action", suite_action_names[SUITE_UNRESOLVED]);
        ask_decide(ask, decision);
        json_decref(decision);
    }
    return ask;
}

void ask_abandon(struct ask *ask)
{
    ask->abandoned = true;
    event_active(ask->timer, EV_TIMEOUT, 0);
}
