/* What a source (an OpenAPI file, a list of MCP tools, a run) shows of a service, and the contract
 * that is drafted from it. A sketch holds observations only: none of them becomes a guarantee. */
#pragma once

#include "contracts/key_names.h"
#include "contracts/pool.h"
#include "support/buffer.h"
#include "support/error.h"

/* In a sample, what only the user can fill in. */
#define UNKNOWN_VALUE "CHANGE-ME"

enum address { ADDRESS_HTTP, ADDRESS_MCP, ADDRESS_GRAPHQL, ADDRESS_SMTP };

/* Strings are the source's own text, in the sketch's pool. Only `route` is never NULL. */
struct sketched {
    enum address address;
    const char *method; /* HTTP only */
    const char *route;  /* or the name of the MCP tool, GraphQL field or mail upstream */
    const char *action; /* as in struct tool */
    const char *name, *summary;
    bool reads; /* a GET, a POST that is named as a read, or a tool that says so of itself */
    bool claims_idempotent;
    const char *key_at;    /* the selector of what looks like an idempotency key */
    const char *effect_id; /* the reply's field that looks like an id and is not called id */
    json_t *sample;        /* the contract's `sample`, or NULL */
    const char *questions; /* lines that end its entry, or NULL */
};

/* Zeroed, it is empty. */
struct sketch {
    struct pool pool;
    const char *source; /* for the first line: "the OpenAPI file api.yaml" */
    const char *title;  /* or NULL */
    const char **hosts;
    size_t host_count;
    struct sketched *tools;
    size_t tool_count;
    const char **notes; /* sentences for the draft's head */
    size_t note_count;
    const char *questions; /* lines that end the draft, or NULL */
};

/* A copy in the pool; NULL for NULL. */
const char *sketch_keep(struct sketch *sketch, const char *text);
const char *sketch_format(struct sketch *sketch, const char *format, ...) PRINTF(2, 3);
/* Adds a host once, unless it is an address, localhost or no host name at all. */
void sketch_add_host(struct sketch *sketch, const char *host);
/* What route_spelled_new gives, in the pool. */
const char *sketch_route(struct sketch *sketch, const char *route);
void sketch_release(struct sketch *sketch);

/* Each of these adds what its source shows. */
bool sketch_openapi(struct sketch *sketch, json_t *document, const char *origin, struct error *err);
/* `tools` is the list of that name in the result of tools/list. */
void sketch_mcp(struct sketch *sketch, json_t *tools);
bool sketch_run(struct sketch *sketch, const char *folder, struct error *err);
/* Drops the tools that the run in this folder did not call. */
bool sketch_keep_used(struct sketch *sketch, const char *folder, struct error *err);
/* The text of a file, which may be OpenAPI or a saved tools/list, in JSON or YAML. */
#define SOURCE_CAP ((size_t)64 << 20)
bool sketch_text(struct sketch *sketch, const char *origin, const struct buffer *text,
                 struct error *err);

/* Adds a contract that loads as it is. False if the sketch has no write that could be declared. */
bool draft_write(const struct sketch *sketch, struct buffer *out, struct error *err);
