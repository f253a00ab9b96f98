/* What the files behind call.h and lookup.h share. Values here are exact (see exact.h). */
#pragma once

#include "contracts/batch.h"
#include "contracts/body.h"
#include "contracts/exact.h"

/* The same for the mock and for a hidden effect, so that an agent cannot tell which it met. */
#define NOT_FOUND_TEXT "Not found."

/* The parts of a request that are parsed on first use. */
enum request_part {
    PART_PATH,
    PART_QUERY,
    PART_FLAT_QUERY,
    PART_BODY,
    PART_OUTLINE,
    PART_META,
    PART_GRAPHQL,
    PART_ARGUMENTS,
    PART_COUNT,
};

struct call_cache {
    json_t *parts[PART_COUNT];
    bool parsed[PART_COUNT];
    struct body body;
    bool body_read;
    json_t *headers, *fields; /* those that were selected, of the headers and a JSON body */
    char *path;
    const struct contract *home; /* the first that lists the call's service, or NULL */
    json_t *list_form; /* the mock's reply of a GET that ends in ** and covers the call, or NULL */
    struct message *inflated;

    bool key_sought;
    char *key, *key_place;
    struct selector key_at; /* where the key is, or should go */
    struct digest payload;
    struct write_items items;

    /* The last reply that was read: a lookup's is asked about once for each write. */
    uint64_t reply_serial;
    size_t reply_len;
    struct listing *listing; /* of that reply, or NULL */
    exact_reader *reply_reader;
    json_t *reply, *reply_header;
};

/* Chooses the tool. It may read parts of the request through `call`, except for the path. */
const struct tool *classify(struct contracts *contracts, struct call *call);
/* Whether the request meets conditions that were written for this tool. */
bool call_meets(struct call *call, const struct tool *tool, const struct conditions *conditions);
/* Equal for calls that reach the same data: those for one service, or for one contract's hosts. */
const char *call_realm(const struct call *call);
/* The body as a GraphQL operation (see graphql.h), lent; or NULL. */
json_t *call_graphql(struct call *call);
/* Like call_exact_part, but the body of a GraphQL call is the arguments of its field. */
json_t *call_fields(struct call *call, enum source source);
/* The same, with the large members of a body closed. */
json_t *call_top_fields(struct call *call, enum source source);
/* Whether the query stands for the body, as in a call to a GET|POST tool that has none. */
bool query_is_body(const struct tool *tool, const struct call *call);
bool call_is_mcp(const struct call *call);
/* What follows the question mark; "" if nothing does. */
const char *call_query(const struct call *call);
const struct body *call_body(struct call *call);
/* The request with any Content-Encoding undone. */
const struct message *call_inflated(struct call *call);
/* Like call_part and call_select, but in a query a[b]=c is at a.b. */
json_t *call_exact_part(struct call *call, enum source source);
json_t *call_exact(struct call *call, struct selector selector);
/* The text without the spaces and quotes that may surround a key. The caller frees it. */
NEVER_NULL char *key_unquoted(const char *text);

/* A reply's JSON as `read` gives it, lent until the call is asked for another; or NULL. */
json_t *reply_value(struct call *call, const struct message *reply, exact_reader *read);
void reply_forget(struct call *call);
/* The value at a selector, where `reply.` and `header.` both mean the reply's. Lent likewise. */
json_t *reply_select(struct call *call, const struct message *reply, struct selector selector);
/* An error in the words of the call's contract, else with just this message. */
NEVER_NULL struct message *call_refusal_new(struct call *call, enum refusal_kind kind,
                                            const char *message);
/* Whether the tool has `failed_when` conditions and all of them hold, or a GraphQL reply has
 * errors and no result. */
bool reply_admits_failure(struct call *call, const struct message *reply);
/* Whether a scalar anywhere in the request's path, query or body matches this value. */
bool call_mentions(struct call *call, const json_t *value);
