/* What the files behind trace_load share. */
#pragma once

#include "review/trace.h"

#include <sys/queue.h>

/* A lookup is read against this many of the latest writes that lack a clear answer. Older ones get
 * no evidence from it, which can cost a permission but never grant one. */
enum { WATCHED_CAP = 256 };

/* A call that later records may still speak of. */
struct open_call {
    uint64_t id;
    size_t slot;
    struct message *request;
    struct call *call;
    struct moment sent;
    struct write_items items;    /* a lookup has none */
    size_t attempt;              /* of its first item; NOWHERE without one */
    size_t left_out;             /* the item that never reached the tool, or NOWHERE */
    struct item_results results; /* the tool's, once it has replied */
    bool at_tool, with_agent;    /* which of its two sides have yet to end */
    bool imported;
    TAILQ_ENTRY(open_call) link;
};
TAILQ_HEAD(open_calls, open_call);

struct loader {
    struct contracts *contracts;
    struct earlier_effects *earlier_effects;
    struct trace *trace;
    struct open_calls open;    /* under way, the latest first */
    struct open_calls watched; /* writes that ended without a clear answer, the latest first */
    size_t open_count, watched_count;
    struct open_call **slots; /* calls under way, or NULL for one that has ended */
    size_t slot_count;
    struct map slots_by_id;
    struct map instances;  /* an effect, to the server process that first named it */
    struct map batch_keys; /* the key of an accepted batch, to a hash of its payload */
    char *problem;         /* the first batch that does not fit its contract */
    bool has_batches, has_fault;
    json_int_t records;
    bool has_layers; /* an imported call was made for another */
};

/* trace.c. The call with this id, if it is under way; else NULL. */
struct open_call *find_open(const struct loader *loader, uint64_t id);

/* trace_writes.c. A write's request, what the tool did with it, and what the agent got. */
void read_write(struct loader *loader, struct open_call *open, const struct record *record);
void read_fates(struct loader *loader, struct open_call *open, const struct record *reply);
void read_answers(struct loader *loader, const struct open_call *open, const struct record *record);
/* Lent; NULL unless the tool accepted that item and named its effect. */
const char *effect_id_of(const struct loader *loader, const struct open_call *open, size_t item);

/* trace_lookups.c. What a lookup's reply showed of each write that may still be in doubt. */
void read_lookup(struct loader *loader, const struct open_call *lookup, const struct record *shown);
