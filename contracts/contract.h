/* What tools promise: the contracts that were loaded, and the defaults for every other call.
 * docs/contracts.md describes the file format. Everything here is owned by `struct contracts`
 * and keeps its address until contracts_free. */
#pragma once

#include "judge/history.h"
#include "support/embedded.h"
#include "support/error.h"

#include <jansson.h>

#define CONTRACT_FORMAT 1

#define SOURCES(X) \
    X(SOURCE_HEADER, "header") \
    X(SOURCE_QUERY, "query") \
    X(SOURCE_PATH, "path") \
    X(SOURCE_BODY, "body") \
    X(SOURCE_META, "meta") \
    X(SOURCE_REPLY, "reply")
enum source { SOURCES(AS_ENUM) };

/* A place in a call or its reply, such as body.card.number. */
struct selector {
    enum source source;
    const char *name; /* what follows the source, "card.number"; NULL: no selector was given */
};

struct selectors {
    struct selector *items;
    size_t count;
};

struct condition {
    struct selector at;
    json_t *equals;
    bool is_ending; /* the value need only end in that text */
};

struct conditions {
    struct condition *items;
    size_t count;
};

/* One entry of `by`: these two places hold the same value when a lookup is about a write. */
struct join {
    struct selector lookup, write;
};

/* A record that a write names by its id, and the write that makes such records. */
struct reference {
    struct selector id;
    const struct tool *maker;
};

struct references {
    struct reference *items;
    size_t count;
};

struct mock_case {
    struct conditions when;
    json_t *record;
};

/* The errors that retrytrap gives in a service's name. */
#define REFUSALS(X) \
    X(REFUSAL_CONFLICT, "conflict") \
    X(REFUSAL_MISMATCH, "mismatch") \
    X(REFUSAL_REPEAT, "repeat") \
    X(REFUSAL_NOT_FOUND, "not_found")
enum refusal_kind { REFUSALS(AS_ENUM) REFUSAL_COUNT };

struct error_reply {
    int status;    /* 0 when not given */
    json_t *reply; /* or NULL */
};

/* An item that is no object, such as a string, is this field of its call's body. */
#define BARE_ITEM_FIELD "item"

/* How a write carries many items, and how its reply speaks of each. See batch.h. */
struct batch_form {
    struct selector items; /* no name: the tool takes no batches */
    struct selector results, failures;
    const char *id;    /* the field that an item and its entry in the reply share, or NULL */
    const char *index; /* the field of a failure that has its item's position, or NULL */
    json_t *failure, *reply, *failed_reply; /* templates, or NULL */
    struct conditions partial_when;
    bool item_keys; /* the tool's key is in each item */
};

enum role { ROLE_READ, ROLE_WRITE, ROLE_LOOKUP };
enum key_repeat { REPEAT_REPLAY, REPEAT_REJECT };
enum key_mismatch { MISMATCH_REJECT, MISMATCH_REPLAY, MISMATCH_EXECUTE };
enum key_in_flight { IN_FLIGHT_DEDUPE, IN_FLIGHT_CONFLICT };

/* AWS's JSON protocol sends every call to one route, and names the operation here. */
#define ACTION_HEADER "X-Amz-Target"

struct tool {
    const char *name; /* from its contract, or by default "POST /issues/{id}/comments" */
    enum role role;
    bool declared; /* by a contract; else it is a default */
    /* Its route was written with a final ** segment, which `route` leaves out. No call has this
     * tool: a write under that route gets a default tool with these promises, and a GET is a
     * default too, whose lists the mock puts in this reply. */
    bool unlisted;
    const struct contract *contract; /* that gave its promises, or NULL */
    const char *graphql; /* the field that it is declared by; "" for a default; NULL: not GraphQL */
    const char *method;
    bool or_get;        /* it was written GET|POST: its method is POST, and a GET calls it too */
    const char *route;  /* with {parameters} */
    const char *action; /* a default's ACTION_HEADER, or NULL */
    struct conditions when;
    struct selectors redact;
    struct {
        int status; /* 0 when not given */
        /* Templates (see template.h), or NULL. */
        json_t *reply, *text, *id, *fields, *record;
        json_t *input; /* the JSON Schema of an MCP tool's arguments, or NULL */
        struct mock_case *cases;
        size_t case_count;
        struct references needs, updates;
        bool newest_first;
        struct error_reply errors[REFUSAL_COUNT]; /* these outrank the contract's */
    } mock;
    struct {
        json_t *request; /* a template with the parts that were given, or NULL */
        struct conditions other_scope;
    } sample;

    /* Writes. */
    struct promises promises;
    struct selectors identity, ignore;
    struct selector effect_id;
    struct {
        struct selector at;
        struct selectors scope;
        bool stores_errors;
        bool shared; /* with each other tool of its contract that says so */
        enum key_repeat repeat;
        enum key_mismatch mismatch;
        enum key_in_flight in_flight;
        const struct tool *owner; /* a batch whose items' keys and ids it shares, or NULL */
    } key;
    struct batch_form batch;
    /* The first batch with its `effect`, which may be itself; or NULL. Tools with one peer have
     * equal payloads when they send the same fields. */
    const struct tool *batch_peer;
    struct conditions failed_when;
    int *not_executed; /* NULL: the default statuses */
    size_t not_executed_count;
    const char **refusals; /* from `refused_with` */
    size_t refusal_count;

    /* Lookups. */
    const struct tool *looks_up; /* NULL by default: any write at or above the lookup's path */
    enum strength strength;
    struct join *by;
    size_t by_count;
    struct selector list, state;
    struct {
        json_t *committed, *in_flight, *not_executed; /* a value, a list of values, or NULL */
    } answers;
};

/* One loaded file, kept whole so that a trace can be judged again without it. */
struct contract {
    const char *origin; /* the path or shipped name that it was loaded by */
    const char *name;
    const char *text;
    size_t text_len;
    bool unnamed; /* a shipped one that applies by itself; see shipped.h */
    const char **hosts;
    size_t host_count;
    struct tool **tools;
    size_t tool_count;
    struct error_reply errors[REFUSAL_COUNT];
};

struct contracts;

struct contracts *contracts_new(void);
void contracts_free(struct contracts *contracts);

extern const struct embedded shipped_contracts[];
/* By name, in any letter case. NULL, with an error that lists them all, when there is none. */
const struct embedded *shipped_contract_find(const char *name, struct error *err);

/* Adds a file, or the shipped contract of that name. On failure nothing is added. */
bool contracts_load(struct contracts *contracts, const char *file_or_name, struct error *err);
/* Adds a contract from its text, which is copied. Errors name `origin` and the line. */
bool contracts_parse(struct contracts *contracts, const char *origin, const char *text, size_t len,
                     struct error *err);

size_t contracts_count(const struct contracts *contracts);
const struct contract *contracts_at(const struct contracts *contracts, size_t index);

/* The default tool of this name. A new one is zeroed but for its name. It is never a declared tool,
 * even one of the same name, whose guarantees hold only for the calls that match it. */
struct tool *contracts_default_tool(struct contracts *contracts, const char *name, bool *is_new);
/* A copy that lives as long as the set. */
const char *contracts_keep(struct contracts *contracts, const char *text);
/* The declared tool of this name, else the default one; NULL if there is none. */
const struct tool *contracts_find(const struct contracts *contracts, const char *name);

/* The tool whose promises these are. */
const struct tool *tool_of(const struct promises *promises);
/* Whether this status, in reply to a write, means that the attempt did not run. */
bool tool_refuses_with(const struct tool *tool, int status);
