/* What retrytrap knows of a message besides its bytes. Facts are stored with their message, and are
 * never sent or received. Zero or NULL means "none". Enums are stored as numbers: add to the end.
 */
#pragma once

#include "support/buffer.h"

#include <stdint.h>

/* What a call travels on. */
enum carrier { CARRIER_HTTP, CARRIER_MCP_HTTP, CARRIER_MCP_STDIO, CARRIER_SMTP, CARRIER_COUNT };

/* What an MCP server's annotations, or else a tool's name, say of the tool. */
enum hint { HINT_NONE, HINT_READ, HINT_IDEMPOTENT, HINT_COUNT };

/* What keeps a call in a trace file apart from calls with another `scope`. */
enum scope_kind {
    SCOPE_TRACE,    /* they are in other traces */
    SCOPE_ONE_CALL, /* the same, but its own trace is only that call */
    SCOPE_DECLARED, /* the user's word */
    SCOPE_KIND_COUNT
};

enum reply_kind {
    REPLY_STATUS, /* its status tells; the result of an MCP call is a 200 */

    /* In a trace file, and with the status 200. */
    REPLY_UNRECORDED, /* the result of this MCP call is not in the file */
    REPLY_RESULTLESS, /* a tool span with neither result nor error: not recorded, or cancelled */

    /* With no status. */
    REPLY_UNSENT,      /* the client's own word that it never sent the request */
    REPLY_NEEDS_INPUT, /* the MCP server needs more input, and the call will be made again */
    REPLY_RPC_REFUSAL, /* a JSON-RPC error that says the call was not run */
    REPLY_RPC_ERROR,   /* any other JSON-RPC error */
    REPLY_TOOL_ERROR,  /* an MCP result with isError */
    REPLY_KIND_COUNT
};

/* To add a fact, add a field here and a row to a table in facts.c. A text belongs to its message:
 * set it with message_keep_text. */
struct facts {
    /* Of a request. */
    enum carrier carrier;
    const char *service; /* the host or named upstream, where a run or trace has several */
    uint64_t parent;     /* the `call` of the tool call that it was made for */
    const char *meta;    /* the JSON of an MCP call's _meta */
    const char *server;  /* an MCP server's own name, if a shipped contract describes that server */
    enum hint hint;
    bool captured; /* it came under --connections all, for a host that no option placed */
    /* The argument for a key in an MCP tool's schema: "" if it has none, NULL if not known. */
    const char *key_argument;

    /* Of a request from a trace file. */
    const char *source; /* where it stands, as "shop.har, entry 3"; each one has this */
    uint64_t scope;     /* equal payloads link only where this is equal too */
    enum scope_kind scope_kind;
    const char *layers; /* the spans around it, the nearest first, as lines "NUMBER NAME" */
    const char *unknown_payload; /* why its payload is not known, and what to switch on */
    bool key_hidden;             /* what stands where its key would be is not the key */
    bool headers_unrecorded;     /* so it may have had a key */
    bool earlier_try_unrecorded; /* its client says that it was resent, and no span shows that */
    bool untimed;                /* its time only puts it in order, in a conversation */
    bool in_process;             /* a tool call that is not known to have gone over MCP */
    bool counted_already;        /* in format 1: a try inside a call that is stored too */

    /* Of a reply. */
    enum reply_kind kind;
    bool refusal_guessed; /* a tool's error in a trace file reads as a refusal */
    unsigned instance;    /* which process of a stdio server gave it, from 1 */
};

/* The place of the text fact with this index, from 0; NULL past the last. */
const char **facts_text(struct facts *facts, size_t index);

void facts_encode(const struct facts *facts, struct buffer *out);
/* Moves `at` past the facts, whose texts then point into those bytes. False if they are damaged. */
bool facts_decode(const char **at, const char *end, struct facts *facts);
