/* A request seen through the contracts: which tool it calls, and the values and fingerprints that
 * the injector, the mock and the judge compare. Bodies are parsed on first use, so classifying a
 * call and reading a header key cost no parse. */
#pragma once

#include "contracts/contract.h"
#include "support/message.h"

/* An MCP call is a request with this method, its tool's name as the target and its arguments as
 * the body. */
#define MCP_METHOD "tools/call"

/* "read" or "idempotent"; any other text, or NULL, is HINT_NONE. */
enum hint hint_named(const char *name);

struct call {
    const struct message *request;
    const struct tool *tool; /* never NULL */
    struct call_cache *cache;
};

/* Classifies a request, which must outlive the call. A default tool is made on first sight, and
 * a default GET is a lookup only once a write at or above its path has been classified. */
NEVER_NULL struct call *call_new(struct contracts *contracts, const struct message *request);
/* The same call with another request: its masked or inflated form. The tool stays as it is. */
NEVER_NULL struct call *call_new_as(const struct tool *tool, const struct message *request);
void call_free(struct call *call);
/* Frees the values that were made of a large request, and so ends their loan. */
void call_trim(struct call *call);

/* The `service` of its request's facts. */
const char *call_service(const struct call *call);
/* Its tool's name; for a plain read, which has no tool, one made in the same way. The caller frees
 * it. */
NEVER_NULL char *call_name_new(const struct call *call);
/* The target without its query. */
const char *call_path(struct call *call);
/* One part of the request as JSON, lent: an object of strings for SOURCE_QUERY and SOURCE_PATH;
 * for SOURCE_BODY the value of a JSON, form or multipart body. NULL if there is no such part.
 * It is a value of exact.h, and holds all of a body, however large. */
json_t *call_part(struct call *call, enum source source);
/* The body, with its large members closed (see exact_outline). */
json_t *call_outline(struct call *call);
/* The value at a selector of the request, lent; NULL if absent. It reads only that value. */
json_t *call_select(struct call *call, struct selector selector);

/* The write's idempotency key without its quotes, lent; NULL if it has none. A tool whose contract
 * gives no key still reports a well-known one, so that the judge can say it guards nothing. */
const char *call_key(struct call *call);
/* Where the key is, or should go: "the Idempotency-Key header", "the field body.token". Lent. */
const char *call_key_place(struct call *call);
/* Of tool, key scope and key. Absent without a key. */
struct digest call_key_digest(struct call *call);
/* Of tool, path, query and body by value, less the key and the `ignore` fields. */
struct digest call_payload(struct call *call);
/* Of tool and the `identity` fields. Absent if the contract gives none, or the call has none. */
struct digest call_identity(struct call *call);

/* What a whole reply to this write says. Never ANSWER_CUT. */
enum answer call_answer(struct call *call, const struct message *reply);
/* What an agent can know from as much of a reply as it got. `reply` is NULL if it got none. */
static inline enum answer call_answer_received(struct call *call, const struct message *reply,
                                               bool cut)
{
    enum answer said = reply ? call_answer(call, reply) : ANSWER_UNCLEAR;
    return cut && said == ANSWER_SUCCESS ? ANSWER_CUT : said;
}
/* The id of the effect that a reply names, as text for the caller to free; or NULL. */
char *call_effect_id(struct call *call, const struct message *reply);
/* The reply to a write whose key belongs to an attempt that is still running. */
NEVER_NULL struct message *call_conflict_new(struct call *call);
