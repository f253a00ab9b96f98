/* What the files behind provider.h share. */
#pragma once

#include "simulator/bench/provider.h"
#include "store/secrets.h"
#include "support/scratch.h"
#include "wire/client.h"

/* A decision takes a few hundred bytes. */
#define ANSWER_CAP ((size_t)256 << 10)

struct provider {
    const struct provider_settings *settings;
    struct event_base *base;
    struct supervisor *supervisor;
    struct secrets *secrets;
    const struct model_api *api; /* these three for HTTP only */
    struct origin *origin;
    const char *key;
    struct scratch scratch; /* for a command only */
};

struct ask {
    struct provider *provider;
    void (*done)(void *context, json_t *answer);
    void *context;
    json_t *answer;
    struct event *timer; /* runs `done`: at the timeout, or as soon as the answer has a status */
    bool abandoned;

    struct message *request, *reply;
    struct fetch *fetch;

    struct process *process;
    char *case_path, *answer_path;
};

/* Each of these two settles the ask. */
void ask_fail(struct ask *ask, const char *status, const char *format, ...) PRINTF(3, 4);
/* `decision` is what the model gave, or NULL if that was no JSON. */
void ask_decide(struct ask *ask, const json_t *decision);
void ask_keep_raw(struct ask *ask, const struct buffer *bytes);
/* Records a member of the answer's usage, if `amount` is a number. */
void ask_keep_usage(struct ask *ask, const char *name, json_t *amount);
/* JSON with no repeated member, or NULL. */
json_t *strict_parse(const char *data, size_t len);

/* provider_apis.c: what differs between the HTTP APIs. */
extern const struct model_api {
    const char *url, *path, *url_variable, *key_variable;
    const char *answer_member; /* an array in every reply that is an answer */
    json_t *(*body)(const struct provider_settings *settings, const json_t *question);
    void (*sign)(struct message *request, const char *key); /* key may be NULL */
    void (*read)(struct ask *ask, const json_t *reply);
} model_apis[];

/* provider_http.c and provider_exec.c. Each start takes the reference to `body`. */
bool ask_http_prepare(struct provider *provider, struct error *err);
void ask_http_start(struct ask *ask, json_t *body);
void ask_http_release(struct ask *ask);
bool ask_exec_prepare(struct provider *provider, struct error *err);
void ask_exec_start(struct ask *ask, json_t *body);
void ask_exec_release(struct ask *ask);
