/* What a command that judges found out, as codes and numbers. Every format, the baseline and the
 * exit status are made from it. It owns all that it points to, so it outlives its store.
 *
 * A sweep (`run` or `serve`) has a clean run and episodes; `detect` and `probe` have cases. Each of
 * those is a part. */
#pragma once

#include "judge/cause.h"
#include "judge/clean_run.h"
#include "judge/conclusion.h"
#include "judge/retry_layer.h"
#include "review/estimate.h"
#include "review/question.h"
#include "review/silence.h"

#define REPORT_FORMAT 1
#define REPORT_FILE "report.json"

/* The values that a sentence names; report/phrases.h puts them in. Unused ones are zero. */
struct values {
    const char *tool, *text;
    int64_t count, total, time;
    struct attempt_detail answer;
    const json_t *options;   /* the words that the user gave, so that no advice repeats one */
    const char *guessed_key; /* the selector of a key that the tool would lose if declared */
    enum silence_end silence;
    const struct fault *fault; /* set only while a sentence is made */
};

/* Why something could not be judged. report/reasons.c has a sentence for each. */
enum reason_code {
    REASON_NONE,
    REASON_STATED, /* in `text`, by the part of the program that met it, such as a dead upstream */
    REASON_DOUBT,
    REASON_CLEAN_RUN, /* it has a `flaw` */
    REASON_UNSEEDED,
    REASON_INTERRUPTED,
    REASON_NOT_RUN,
    /* Of a whole result. */
    REASON_KILLED,
    REASON_REPEAT,       /* the clean run has one that may or may not be meant */
    REASON_FAULT_UNUSED, /* the kind of fault in `text` was named, and fits no call */
    REASON_NOTHING_SERVED,
    REASON_IMPORT_KILLED,
    REASON_NOTHING_IMPORTED,
    REASON_NO_PROMISES,
};

struct reason {
    enum reason_code code;
    enum doubt doubt;
    enum clean_flaw flaw;
    struct values of;
    bool served, lone, mocked, wrote; /* of the trace; `lone`: it had no clean run to go by */
    bool two_processes;               /* of a stdio server gave the same effect id */
    const char *seed;                 /* lines for the records that the mock lacked, or NULL */
    const json_t *output;             /* the agent's, a string that may hold NULs; or NULL */
};

/* Something that a verdict takes on trust, or that was noticed. report/notes.c words each. */
enum note_code {
    NOTE_STATED, /* in `text` */
    NOTE_MOCK,
    NOTE_WRITE,
    NOTE_IDEMPOTENT_WRITE,
    NOTE_QUERY,
    NOTE_KEY_HONOURED,
    NOTE_OTHER_KEY,
    NOTE_UNIQUE,
    NOTE_SETS,
    NOTE_CHANGE_IGNORED,
    NOTE_REPLY_GREW,
    NOTE_TELEMETRY,
    NOTE_SAME_JOB,
    NOTE_ADDRESS_VARIES,
    NOTE_EFFECTS_IMPLIED,
    NOTE_LOOKUPS_LAG,
    NOTE_REPLAYED,
    NOTE_UNDOES,
    NOTE_IDENTITY_LACKED,
    NOTE_CONTRACT_UNUSED,
    NOTE_REJECTED_WRITE,
    NOTE_COPIES_UNLISTED,
    NOTE_WRITES_REMAIN,
    NOTE_COUNT
};

struct note {
    enum note_code code;
    struct values of;
    const char *file;
};

struct notes {
    struct note *items;
    size_t count;
    struct map seen;
};

struct questions {
    struct question *items;
    size_t count;
    struct map seen;
};

/* What something means for the verdict, in the order shown. */
enum standing {
    STANDING_FAILS,
    STANDING_UNKNOWN, /* a reason, or a finding that is a question to the user */
    STANDING_UNCOUNTED,
    STANDING_EXCUSED,
    STANDING_NOTED
};

/* A way in which `probe` found a server to break its contract. */
struct defect {
    const char *code, *cause, *why, *fix;
};

/* An unsupported retry. */
struct retry_facts {
    struct retry ruling;
    const char *other_tool;         /* that it went to, or NULL */
    struct attempt_detail previous; /* what the attempt before it got */
    bool overlaps;                  /* that attempt had no answer yet, else: */
    int64_t gap;
    bool after_unclear;
    bool outwaited;     /* that attempt had no timeout of its own */
    bool after_fault;   /* the fault fired between its first attempt and it */
    const char *server; /* as in struct layer */
    bool by_server, key_dropped;
};

/* An item that a batch's reply listed as failed. */
struct item_facts {
    const char *listed_at; /* a selector of the reply */
    const char *failure;   /* what the contract says that it looks like, or NULL */
    enum { ITEM_UNKEYED, ITEM_OWN_KEY, ITEM_BATCH_KEY } key;
    bool resent_under_key; /* it came again under the key of that batch */
};

struct finding {
    enum finding_code code; /* FINDING_COUNT for a defect that only `probe` finds */
    enum cause cause, broad_cause;
    bool on_target;              /* it is about the faulted operation */
    const struct defect *defect; /* from `probe`, with what was seen in `of.text`; else NULL */
    enum standing standing;
    struct values of; /* `text` is where the tool takes its key */
    struct promises tool;
    bool no_key_argument;   /* it is an MCP tool whose schema has none */
    struct item_facts item; /* if the cause is an ignored item */
    struct effects effects;
    struct retry_facts retry; /* if the broad cause is a retry */
};

/* What a result counts, by its name in a report's "summary". */
#define TOTALS(X) \
    X(TOTAL_EPISODES, "episodes") \
    X(TOTAL_CHECKS, "checks") \
    X(TOTAL_CALLS, "calls") \
    X(TOTAL_WRITES, "writes") \
    X(TOTAL_OPERATIONS, "operations") \
    X(TOTAL_UNSUPPORTED, "unsupported_retries") \
    X(TOTAL_DUPLICATES, "duplicates") \
    X(TOTAL_POSSIBLE, "possible_duplicates") \
    X(TOTAL_OMISSIONS, "omissions") \
    X(TOTAL_LOST, "lost") \
    X(TOTAL_UNRESOLVED, "unresolved") \
    X(TOTAL_EXACT, "exact") \
    X(TOTAL_KEPT, "kept") \
    X(TOTAL_BROKEN, "broken") \
    X(TOTAL_UNKNOWN, "unknown")
enum total { TOTALS(AS_ENUM) TOTAL_COUNT };
extern const char *const total_names[];
/* The totals that a mask of finding codes counts towards, as a mask. */
unsigned finding_totals(unsigned findings);
/* Adds one to each total in the mask. */
void totals_add(size_t totals[TOTAL_COUNT], unsigned mask);

struct operation_count {
    const char *tool;
    size_t nth; /* among its tool's in the clean run; 0 if that lacks it */
    size_t attempts, effects;
    /* An episode is mostly the clean run again, so one entry also stands for the operations that
     * follow it there, as long as they come next and have its attempts and effects. */
    const struct operation_count *followers;
    size_t follower_count;
};

/* The operation that a part is about, and the first decision on it. */
struct recovery {
    bool decided; /* an episode's fault fired */
    enum evidence evidence;
    enum decision decision;
    bool retried;
    struct retry retry;
    bool by_server;
    const char *key_dropped_by; /* a tool, or NULL */
    enum basis open_basis;
    size_t attempts, effects, undone;
    bool observed;
    unsigned possible_worlds, replay[WORLD_COUNT];
};

/* How many attempts a write got when all of them failed. */
struct amplification {
    size_t attempts; /* 0 if the episode does not show it */
    const char *server;
    size_t calls, keys; /* as in struct spread */
};

/* Where an imported attempt is in the input. */
struct place {
    const char *source; /* or NULL, and then: */
    size_t number;      /* among its trace's writes */
    struct attempt_detail answer;
    int64_t time;                      /* since 1970; 0 if the file has none */
    const char *arguments, *effect_id; /* or NULL */
};

/* The tool of an episode that named none, and whose fault never fired. */
#define ANY_WRITE "any write"

enum part_type { PART_CLEAN_RUN, PART_EPISODE, PART_OPERATION, PART_CHECK };

struct part {
    enum part_type type;
    size_t id;        /* an episode's from 1; an imported operation's number among its tool's */
    const char *tool; /* NULL for a clean run */
    struct finding *findings;
    size_t finding_count;
    struct reason unknown;
    unsigned totals;     /* that it counts towards, as a mask */
    struct planned plan; /* of an imported operation: the fault that would test it live */
    struct recovery recovery;
    bool hung;      /* the agent was still running at the deadline */
    bool uncounted; /* a restart, where the user has not said that the job is ever run again */

    /* A sweep's. */
    struct operation_count *operations;
    size_t operation_count;
    struct amplification amplification;
    struct silence silence;
    unsigned item; /* which one, from 1, a `partial` episode leaves out of its batch; else 0 */
    bool is_mail;  /* the fault is aimed at a message */
    size_t shard;  /* which of the stores given has it */

    /* PART_OPERATION */
    struct place *places;
    size_t place_count;
    const char *span;     /* the nearest that holds its retry and the attempt before, or NULL */
    const char *host;     /* that a test of it has to intercept, or NULL */
    const char *incident; /* tells it from others on its tool */
    bool key_unrecorded;  /* the retry shows no key, but its headers were not recorded */

    /* PART_CHECK */
    const char *check, *contract, *rerun;
};

enum tool_remark {
    TOOL_UNDECLARED,
    TOOL_KEY_TRUSTED, /* a retry passed on a key that no contract promises */
    TOOL_POLLED,      /* a retry passed as a poll */
    TOOL_REWORDED,    /* a write on another topic followed one that had no clear answer */
};

/* One tool's share of imported traffic. */
struct tool_count {
    const char *name;
    size_t totals[TOTAL_COUNT];
    size_t keyed;     /* attempts */
    unsigned remarks; /* a mask */
};

/* A finding of the baseline that this result lacks. */
struct gone {
    const char *code, *cause, *write; /* as the baseline has them; `write` may be NULL */
    int64_t nth;                      /* or 0 */
};

#define RESULT_KINDS(X) \
    X(KIND_RUN, "run") \
    X(KIND_SERVE, "serve") \
    X(KIND_DETECT, "detect") \
    X(KIND_PROBE, "probe")
enum result_kind { RESULT_KINDS(AS_ENUM) };
extern const char *const result_kind_names[];

enum { MOST_MISSING_NAMED = 20 };

struct result {
    enum result_kind kind;
    const char *agent; /* its name in a project, or NULL */
    struct part clean;
    struct part *parts;
    size_t part_count;
    struct notes assumed, remarks;
    struct notes uncovered; /* addresses that the agent used, and no episode could test */
    struct questions questions;
    bool complete;
    size_t totals[TOTAL_COUNT]; /* of cases; result_total gives those of any result */

    /* Why the whole cannot be judged, and where that was met. */
    struct reason problem;
    bool problem_in_recording;
    size_t problem_episode, problem_shard; /* or 0 */

    const json_t *command, *options; /* lists of words that run it again; or NULL */
    const char *program;             /* retrytrap itself, as the user would type it */
    bool is_check;                   /* made by `check`, not `run` */
    bool in_process; /* by `serve check`: the agent was a function, and `command` runs its test */
    bool several_writes;
    size_t recorded_writes; /* by `serve`, outside any episode */

    struct {
        size_t reads, model_calls;
        bool models_apart; /* else the store is an old one, which counts model calls as reads */
    } clean_calls;

    /* Masks of the kinds of fault. */
    struct {
        unsigned chosen;  /* by the options or their defaults */
        unsigned fitting; /* the clean run has a call that they could strike */
        unsigned planned; /* in this shard or another */
    } faults;

    struct {
        size_t index, count; /* 0 unless the result is that of a single shard */
        uint64_t plan;       /* a digest of what all the shards have in common */
        size_t all, missing_count, missing[MOST_MISSING_NAMED];
    } shard;

    struct {
        bool skips;
        int64_t skipped_ms;
        struct notes real_because; /* why it stayed real */
    } clock;

    struct {
        bool in_loop; /* of the clean run */
        int64_t live, replayed;
    } model;
    struct estimate estimate; /* of a dry run */

    struct {
        bool applied;
        size_t excused;
        struct gone *gone;
        size_t gone_count;
    } baseline;

    struct {
        struct tool_count *tools; /* the most troubled first, then the busiest */
        size_t tool_count;
        size_t unlisted;       /* operations that are counted and have no case */
        size_t out_of_view;    /* those that --since, --until or --match left out */
        bool unlisted_failing; /* one that has no case has a finding that fails */
        const json_t *set_aside, *refusals, *passed_over, *no_calls; /* as the import stored them */
    } imported;

    /* What `probe` did with each promise. */
    struct check_row {
        const char *tool, *check, *outcome;
    } * rows;
    size_t row_count;

    json_t *kept; /* holds what the fields above point to */
    struct map kept_texts;
    struct map key_places; /* a batch, to the place of that text in `kept` */
};

/* Adds each word of a result's `command` or `options` behind a space. */
void shell_quote_all(struct buffer *out, const json_t *words);

struct result *result_new(enum result_kind kind);
void result_free(struct result *result);
bool result_is_sweep(const struct result *result);
/* The clean run at 0, which is empty for cases, and the other parts from 1 to part_count. */
struct part *result_part(const struct result *result, size_t at);
/* A zeroed part at the end. Earlier parts may move. */
struct part *result_add_part(struct result *result, enum part_type type, const char *tool);

/* Each gives a copy that lasts as long as the result. NULL stays NULL; text is made UTF-8. */
const char *result_keep(struct result *result, const char *text);
const json_t *result_keep_json(struct result *result, const json_t *value);
struct reason result_keep_reason(struct result *result, struct reason reason);
/* Adds a copy to one of the result's lists, unless that has the note already. */
void result_note(struct result *result, struct notes *notes, struct note note);

/* Whether it has room for the question, and none with the same code about the same tool. */
bool result_wants_question(const struct result *result, const struct question *question);
void result_add_question(struct result *result, const struct question *question);

/* Adds to the time that the agent's clock skipped. `real_because` may be NULL. */
void result_add_clock(struct result *result, int64_t skipped_ms, const char *real_because);

/* The names that reports and baselines have for a finding and for its cause. */
const char *finding_name(const struct finding *finding);
const char *finding_cause_code(const struct finding *finding);
const char *finding_broad_cause_code(const struct finding *finding);
/* Equal for findings that one change would mend. */
struct digest finding_cause_id(const struct finding *finding);
struct digest cause_id(const char *tool, const char *cause_code);
/* Equal for the episodes of one write. */
struct digest part_write_id(const struct part *part);
struct digest write_id(const char *tool, uint64_t nth);
