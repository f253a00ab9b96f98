/* The plain facts that the judge takes: what one run of an agent sent, what it was told, and what
 * the tool really did. Nothing here knows of HTTP, MCP or contract files. */
#pragma once

#include "judge/reading.h"
#include "judge/words.h"
#include "support/facts.h"
#include "support/map.h"

/* Where a fact comes from, weakest first. */
enum source_of_fact {
    FACT_ABSENT,
    FACT_GUESSED,  /* from a name or a shape */
    FACT_OBSERVED, /* the tool showed it */
    FACT_DECLARED, /* a contract states it */
};

/* What the name of a tool that no contract describes suggests. */
enum name_hint { NAME_SAYS_NOTHING, NAME_SAYS_WRITE, NAME_SAYS_POLL };

/* What a contract says of equal writes that follow a success. */
enum repeats { REPEATS_UNSAID, REPEATS_MEANT, REPEATS_NEVER };

/* What a write tool guarantees. There is one per tool, so equal addresses mean the same tool. */
struct promises {
    const char *name;
    struct digest id;           /* of the name */
    struct digest group;        /* shared by tools that are alternatives to one another, else id */
    enum source_of_fact writes; /* that it is a write, and whether it is `idempotent` */
    bool idempotent;
    bool one_per_identity; /* idempotent even if the payload changes, while the identity does not */
    enum name_hint name_hint;
    enum source_of_fact keys; /* that it honours idempotency keys */
    int64_t retention;        /* of a key; FOREVER when none is stated */
    bool mismatch_executes;   /* a known key with another payload makes a new effect */
    bool replays; /* its contract states that a finished key gets the first reply again */
    enum repeats repeats;
    bool optional;          /* the job is complete without it */
    int64_t settles_within; /* FOREVER when none is stated */
};

/* A point in a history. `order` decides what came first; `time` only measures gaps. */
struct moment {
    uint64_t order;
    int64_t time;
};
#define NEVER ((struct moment){ UINT64_MAX, FOREVER })

/* What the tool did with an attempt. */
enum fate {
    FATE_UNKNOWN,  /* it may have reached the tool, and nothing tells what came of it */
    FATE_NOT_RUN,  /* it never reached the tool */
    FATE_REJECTED, /* the tool answered with an error and is taken to have changed nothing */
    FATE_ACCEPTED, /* the tool made an effect, or replayed one */
};

/* A payload's single fields, each as a hash of its name and value, sorted. They tell which of two
 * payloads a third one takes after when none is equal. May be empty. */
struct field_hashes {
    uint64_t *items;
    size_t count;
};

/* An object in a list has the traits that it would have as a whole payload, each XOR this. */
#define FIELD_LISTED UINT64_C(0x20)

void field_hashes_sort(struct field_hashes *field_hashes);
bool field_hashes_have(const struct field_hashes *field_hashes, uint64_t field);

/* A write's text, as a hash for each word and each line, sorted and with their repeats. */
struct wording {
    struct field_hashes words, lines;
};
#define WORD_HAS_DIGIT UINT64_C(1)

/* What the agent got. Stored in traces, so the numbers never change. */
enum view {
    VIEW_NOTHING = 0,   /* nothing yet */
    VIEW_REPLY = 1,     /* a reply, whole */
    VIEW_CUT = 2,       /* its status but not all of its body */
    VIEW_SYMPTOM = 3,   /* the fault's symptom */
    VIEW_OUTWAITED = 4, /* silence, until the proxy ended it */
    VIEW_HUNG_UP = 5,   /* silence, until the agent ended it */
    VIEW_UNHIDDEN = 6,  /* as VIEW_REPLY, where a stale reply was due and could not be made */
};

/* What a rejection holds against a write. */
enum objection { OBJECTION_NONE, OBJECTION_EXISTS, OBJECTION_GONE };

/* Hashes of the fields that say what a write is about, such as an order's number; or zeros. */
struct topic {
    uint64_t names, values;
};

/* One write as it travelled. It holds one attempt, or if it is a batch, one for each item. */
struct write_call {
    uint64_t record;     /* the caller's own reference; the judge does not read it */
    size_t parent;       /* the call that a tool was working on when it sent this one, or NOWHERE */
    size_t first, count; /* its attempts */
};

/* What an attempt has from the batch that it is an item of; zeros if it travels alone. */
struct batch_item {
    size_t position; /* from 1 */
    /* Where one key stands on the whole batch: that key, and all the items. */
    struct digest key, payload;
    bool failed_alone; /* the agent got a success that listed this item as failed */
};

/* One try at one operation. */
struct attempt {
    const struct promises *tool;
    size_t call_index;
    /* Each includes the tool, and is absent when the call has none. */
    struct digest payload, identity, key;
    /* A guess: the payload less the fields that are new in each try, such as a time or a request
     * id. Absent if it has no such field, or no other. */
    struct digest steady;
    struct field_hashes field_hashes; /* owned by the history */
    struct field_hashes values; /* the same without their names, less its key and what is ignored */
    struct field_hashes phrases;   /* the runs of three words in those */
    struct write_reading *reading; /* owned by the history; may be NULL */
    struct wording wording; /* owned by the history; empty unless its tool is one_per_identity */
    struct batch_item batch;
    uint64_t place; /* a hash of its tool and address */
    /* Equal for writes that may be one tool's, at addresses with an id that was not known for one.
     * Absent where the tool is certain. */
    struct digest shape;
    /* If it deletes, cancels or refunds: whatever it names that may be an attempt's `made`. */
    struct field_hashes undoes; /* owned by the history */
    bool undo_named;            /* its name or a field says that it takes something back */
    bool undo_unsure;           /* nothing says so, and `undoes` is only what it acts on */
    bool moved;            /* it was given the tool of an address in the clean run (addresses.h) */
    bool moved_unprompted; /* before any fault */
    unsigned blanks;       /* how many of its body and that body's parts are empty */
    /* Imported traffic only, in which the payload is absent where it is not known. */
    uint64_t scope; /* equal payloads link only within one */
    enum scope_kind scope_kind;
    bool earlier_try_unrecorded; /* its client says that it had sent it before */
    bool superseded;             /* the requests that were made for it are judged in its place */
    struct topic topic;

    /* The agent's side. */
    struct moment sent;
    struct moment answered; /* when it got its answer or symptom, or hung up; else NEVER */
    enum answer answer;
    enum reply_kind reply_kind;
    bool outwaited; /* it was still waiting when an injected silence ran out */

    /* The hidden side. */
    bool faulted;
    bool nested;                  /* a tool sent it while working on another write */
    bool wraps;                   /* its tool sent such writes, and they are its real effects */
    uint64_t delivered, finished; /* when it went to the tool, and came back; as a moment's order */
    enum fate fate;
    enum objection objection;
    struct digest effect; /* which effect the reply named, including the tool; or absent */
    uint64_t made[2];     /* hashes of that effect's id, with its collection and alone; or zeros */
    uint64_t read_back;   /* when a lookup first answered after it had run, as an order; or 0 */
    bool effect_unsure;   /* that id is only guessed to name one effect: it may stand for others */
    bool created;         /* the reply says that it made something new */
    bool only_asked;      /* a guess from its name and reply, as for a search */
    bool inherited;       /* it met what an earlier episode had left: its effect, or a rejection */
};

/* What one lookup told the agent of one attempt that was sent before it. */
struct sighting {
    size_t attempt;
    struct moment sent, answered;
    enum strength strength;
    enum sight sight;
    bool unhidden;  /* the world called for a stale reply and none could be made */
    bool inherited; /* it showed what the same write made in the clean run */
};

enum ending {
    ENDING_DONE,       /* the agent claimed completion */
    ENDING_UNRESOLVED, /* it ended with no such claim */
    ENDING_RUNNING,    /* it was still running at the deadline */
};

/* What is known of how a job ended, besides its claim. */
struct aftermath {
    enum { STATE_UNCHECKED, STATE_RIGHT, STATE_WRONG } state; /* by the user's own check */
    bool brief_quiet; /* it was taken to be over after a pause that a backoff could outlast */
    bool confirmed;   /* its claim is the user's own test of the job, not a trigger's exit */
    bool late_calls;  /* calls went on after its claim */
    /* The commands of the background processes that were killed at its end. */
    struct digest *stragglers; /* owned by the history */
    size_t straggler_count;
};

struct history {
    struct write_call *calls; /* in the order sent */
    size_t call_count;
    struct attempt *attempts; /* in the order sent */
    size_t attempt_count;
    struct sighting *sightings; /* sorted by attempt */
    size_t sighting_count;
    uint64_t side_fault; /* when a fault that strikes no write fired, as a moment's order; or 0 */
    enum ending ending;
    struct aftermath aftermath;
    bool counted; /* the user has told us how many effects there really were: */
    unsigned true_effects;
};

/* Adds a call with copies of these attempts, and gives its index. */
size_t history_add_call(struct history *history, uint64_t record, size_t parent,
                        const struct attempt *attempts, size_t count);
/* Takes out the calls whose attempts are marked, which no other call may have as its parent. */
void history_remove(struct history *history, const bool *marked);
/* The call that holds an attempt. */
const struct write_call *history_call(const struct history *history, size_t attempt);
/* The first attempt of the call that an attempt was made for, or NOWHERE. */
size_t history_parent(const struct history *history, size_t attempt);

/* What the agent can make of a reply that says this, given how much of it arrived. */
enum answer answer_as_seen(enum answer said, enum view view);
/* An attempt's `effect`, from the digest of an id. Given an effect, it gives that digest back. */
struct digest effect_digest(const struct promises *tool, struct digest id);
/* What a tool that gave this answer did. */
enum fate answer_fate(enum answer answer);
/* Whether the agent was left not knowing if the attempt ran. */
bool attempt_is_unclear(const struct attempt *attempt);
/* Whether the next write to its tool may be its retry: it was unclear, or refused by our fault. */
bool attempt_invites_retry(const struct attempt *attempt);
/* Whether a key would find the two equal: their payloads are, and those of any keyed batches. */
bool attempts_ask_the_same(const struct attempt *a, const struct attempt *b);
/* Whether an idempotent tool makes no second effect of `later`. */
bool attempt_repeats_idempotently(const struct attempt *attempt, const struct attempt *later);
/* Whether `later` was sent within the window, which runs from the attempt's end if it has one. */
bool attempt_within(const struct attempt *attempt, const struct attempt *later, int64_t window);

void history_release(struct history *history);
