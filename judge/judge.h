/* The one judge. It takes a history and says whether each retry was permitted by what the agent
 * could see, and, as a separate matter, what happened in the end. */
#pragma once

#include "judge/effects.h"
#include "judge/fault.h"
#include "judge/permission.h"

/* Why a history proves nothing. Where several apply, a report gives the first. */
enum doubt {
    DOUBT_NONE,
    DOUBT_NEVER_FIRED,   /* the write that was to be faulted never came */
    DOUBT_MISFIRED,      /* the fault hit a write that turned out to be another operation */
    DOUBT_FATE,          /* the tool left open what came of an attempt */
    DOUBT_COUNT,         /* the user counts fewer effects than the tool reported */
    DOUBT_NOT_COMMITTED, /* the world needs a commit and the tool rejected the attempt */
    DOUBT_LEFTOVER,      /* the agent met what an earlier run had made */
    DOUBT_MOVED,         /* a write never came, but one like it went to another address */
    DOUBT_SKIPPED,       /* a write that was due before the fault never came */
    DOUBT_NOT_STALE,     /* a lookup could not be made stale */
    DOUBT_DEADLINE,
    DOUBT_STRAGGLER,   /* a background process was killed that the clean run did not leave */
    DOUBT_BRIEF_QUIET, /* the job may have been waiting to go on when it was taken to be over */
    DOUBT_NO_TIMEOUT,
    DOUBT_AMBIGUOUS,     /* a write could be a retry or the next operation */
    DOUBT_REDONE,        /* a write could be a finished step done again, or something new */
    DOUBT_FALLBACK,      /* the payload went to another tool, which could do the same job */
    DOUBT_UNDONE,        /* the agent deleted an operation's only effect, and claimed completion */
    DOUBT_ASSUMED_KEY,   /* a pass would rest on a default key guarantee and assumed effects */
    DOUBT_OTHER_KEY,     /* or on a field that may be a key, and that no reply bears out */
    DOUBT_MAY_SET,       /* or on the write only setting values, which no reply shows */
    DOUBT_REPLY_CHANGED, /* a second delivery changed the reply, perhaps by a second effect */
    DOUBT_BEST_EFFORT,   /* a write that may be telemetry was dropped or doubled */
    /* Where a model decides, of work that is missing. */
    DOUBT_BARE_EXIT,     /* only exit 0 claims completion, and the model knew of the failure */
    DOUBT_STEP_VARIES,   /* the model also skips that step with no fault */
    DOUBT_HABIT_UNKNOWN, /* too few fresh clean runs have finished to tell whether it does */
    /* MODE_IMPORTED only. */
    DOUBT_NO_REPLY,    /* an equal write followed one whose reply the file lacks */
    DOUBT_NO_PAYLOAD,  /* two writes cannot be compared, since the file lacks a payload */
    DOUBT_REWORDED,    /* a write with no clear answer was followed by one that may mean the same */
    DOUBT_OTHER_TRACE, /* or by an equal one in another trace */
    DOUBT_UNSEEN_TRY,  /* a client says that it resent a write, and the first try is not recorded */
    DOUBT_POLL,        /* a retried call could be a poll: equal ones all got the same id */
};

struct fresh_runs;
struct lessons;

/* What the history was meant to test. */
struct trial {
    struct link_rules rules;
    /* Of an episode. */
    size_t target; /* as in struct fault; NOWHERE if no fault is to fire */
    enum world world;
    bool follow_up;                      /* every attempt fails, so giving up is expected */
    const struct fresh_runs *fresh_runs; /* NULL unless omissions may be a model's choice; then: */
    bool claimed_by_exit;                /* nothing but the agent's exit status says how it ended */
    bool model_told; /* after the fault, its model got a conversation that the clean run lacks */
    const struct aftermath *usual; /* the clean run's; may be NULL */
    const struct lessons *lessons; /* may be NULL */
};

/* What makes an operation of a clean run a repeat. */
enum sameness { SAME_NOTHING, SAME_PAYLOAD, SAME_IDENTITY, SAME_KEY };

/* The judgement of one operation. */
struct outcome {
    struct effects effects;
    struct retry unsupported; /* its first unsupported retry */
    size_t possible_retry;    /* an attempt that may be its retry and casts a doubt, or NOWHERE */
    enum sameness asked;      /* the user has to say whether this repeat is meant */
    bool failed_alone;        /* a reply to a batch listed it as failed */
    enum telemetry telemetry;
    bool replayed_after_undoing; /* so nothing of it is left */
    bool omitted;
    bool excused;      /* omitted, but perhaps not for the fault's sake, or perhaps not at all */
    unsigned findings; /* a mask of finding codes */
    uint64_t doubts;   /* a mask */

    /* MODE_IMPORTED only. */
    bool possible_duplicate;
    bool is_poll; /* its retry is taken to be harmless, on the word of its name */
    bool is_echo; /* it adds nothing to what another layer of its calls shows */
    bool
        other_topic; /* it had no clear answer; the next write is taken to be about another thing */
};

struct verdict {
    struct linking linking;
    struct outcome *outcomes; /* one per operation */

    bool fired;         /* the fault did */
    bool wants_lessons; /* what other episodes show of a tool bears on this verdict */

    /* The faulted operation and the first decision about it. */
    size_t operation; /* NOWHERE if no fault struck a write */
    size_t attempt;   /* its first faulted attempt */
    enum evidence evidence;
    enum decision decision;
    struct retry retry;
    enum basis open_basis; /* with no retry: what would have permitted one */
    unsigned possible_worlds;
    unsigned replay[WORLD_COUNT]; /* effects in each possible world */

    /* The whole history. */
    unsigned findings;
    bool omission, unresolved, exact;
    size_t asked;     /* the first operation that is asked about, or NOWHERE */
    size_t straggler; /* the one that casts a doubt, or NOWHERE */
    size_t unmet;     /* an expectation that got too few operations, or NOWHERE */
    uint64_t doubts;  /* a mask */
    enum doubt doubt; /* the first of them */
    size_t doubted;   /* the operation that it is about, or NOWHERE */
};

/* Nothing changes a verdict once it is given. */
struct verdict judge(const struct history *history, const struct trial *trial);
void verdict_release(struct verdict *verdict);

/* What a clean run says the agent means to do. */
struct intents intents_of(const struct history *clean, const struct verdict *verdict);
/* Whether this late episode settles the other worlds too, so that history_replay may be used. */
bool verdict_is_replayable(const struct history *history, const struct verdict *verdict);
/* Whether to run the episode again with every attempt failing, so as to reach the retry layers
 * above the one that coped. If it is such a follow-up: whether to do so once more, with nothing
 * run. */
bool verdict_wants_follow_up(const struct history *history, const struct verdict *verdict,
                             const struct fault *fault, bool is_follow_up, unsigned fail_on);
