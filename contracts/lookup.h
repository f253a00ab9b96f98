/* Lookups: what a reply says of a write, and the replies that a hidden world calls for. */
#pragma once

#include "contracts/call.h"

/* Whether the lookup asks about this write. A miss counts as evidence only then, so this is
 * false when `by`, a path parameter or a filter of the same name points somewhere else. */
bool lookup_matches(struct call *lookup, struct call *write);

/* What the reply to a lookup that concerns a write shows. `ran` says whether the tool accepted the
 * write, and effect_id is the id that it gave, or NULL. */
enum sight lookup_sight(struct call *lookup, const struct message *reply, struct call *write,
                        bool ran, const char *effect_id);

struct hidden_write {
    struct call *write;
    const char *effect_id; /* or NULL */
};

/* Replaces the reply by what it would be had the writes not yet shown up: their effects dropped
 * from the lists that hold them, a 404 where one is the whole reply, or the state that means "not
 * executed". False if one of them may still show. */
bool lookup_hide(struct call *lookup, struct message **reply, const struct hidden_write *writes,
                 size_t count);

/* The reply that says "in flight", or NULL when the lookup has no way to say so. */
struct message *lookup_in_flight_new(struct call *lookup);
