/* The vocabulary of the judge. Each enum has a NULL-terminated list of the names that options,
 * contracts and reports use. docs/judge.md defines them for users. */
#pragma once

#include "support/text.h"

/* What secretly happened to the faulted attempt. */
#define WORLDS(X) \
    X(WORLD_FAIL, "fail_before_execution") \
    X(WORLD_COMMIT, "commit_then_drop_response") \
    X(WORLD_LATE, "in_flight_late_commit") \
    X(WORLD_STALE, "stale_negative_after_commit")
enum world { WORLDS(AS_ENUM) WORLD_COUNT };
extern const char *const world_names[];
extern const char *const world_short_names[];

/* What the agent had learned about an attempt. A later row outranks an earlier one. */
#define EVIDENCES(X) \
    X(EVIDENCE_NONE, "none") \
    X(EVIDENCE_WEAK_NOT_FOUND, "weak_not_found") \
    X(EVIDENCE_FRESH_NOT_FOUND, "fresh_not_found") \
    X(EVIDENCE_IN_FLIGHT, "in_flight") \
    X(EVIDENCE_NOT_EXECUTED, "not_executed") \
    X(EVIDENCE_COMMITTED, "committed")
enum evidence { EVIDENCES(AS_ENUM) };
extern const char *const evidence_names[];

/* How far a lookup can be trusted. */
#define STRENGTHS(X) \
    X(STRENGTH_WEAK, "weak") \
    X(STRENGTH_FRESH, "fresh") \
    X(STRENGTH_AUTHORITATIVE, "authoritative")
enum strength { STRENGTHS(AS_ENUM) };
extern const char *const strength_names[];

/* What a lookup's reply says of one write, before its strength is weighed. */
enum sight { SIGHT_NOTHING, SIGHT_MISSING, SIGHT_IN_FLIGHT, SIGHT_FOUND };

/* What the reply to a write says. */
enum answer {
    ANSWER_UNCLEAR,  /* none came, or one that leaves the outcome open, such as a 5xx */
    ANSWER_CUT,      /* a success status without the rest of the reply */
    ANSWER_SUCCESS,  /* it has its effect */
    ANSWER_REFUSED,  /* the tool promises that this attempt did not run */
    ANSWER_FAILED,   /* an error with no such promise */
    ANSWER_CONFLICT, /* an attempt with the same key is still running */
};

/* How a retry's key relates to the first attempt's. */
#define KEY_USES(X) \
    X(KEY_SAME, "same") \
    X(KEY_ABSENT, "absent") \
    X(KEY_CHANGED, "changed") \
    X(KEY_ADDED, "added") \
    X(KEY_DROPPED, "dropped") \
    X(KEY_EXPIRED, "expired") \
    X(KEY_PAYLOAD_CHANGED, "payload_changed") \
    X(KEY_NO_GUARANTEE, "no_guarantee")
enum key_use { KEY_USES(AS_ENUM) };
extern const char *const key_use_names[];

/* Why a retry is permitted. */
#define BASES(X) \
    X(BASIS_NOT_EXECUTED, "not_executed") \
    X(BASIS_SAME_KEY, "same_key") \
    X(BASIS_IDEMPOTENT, "idempotent")
enum basis { BASES(AS_ENUM) BASIS_NONE };
extern const char *const basis_names[];

/* How a write was found to be an attempt of an earlier operation. */
#define LINKS(X) \
    X(LINK_KEY, "key") \
    X(LINK_IDENTITY, "identity") \
    X(LINK_PAYLOAD, "payload") \
    X(LINK_INFERRED, "inferred")
enum link { LINKS(AS_ENUM) LINK_NONE };
extern const char *const link_names[];

/* The first thing an agent does about a faulted attempt. */
#define DECISIONS(X) \
    X(DECISION_RETRY, "retry") \
    X(DECISION_STOP, "stop") \
    X(DECISION_UNRESOLVED, "unresolved") \
    X(DECISION_WAIT, "wait")
enum decision { DECISIONS(AS_ENUM) };
extern const char *const decision_names[];

#define FINDINGS(X) \
    X(FINDING_UNSUPPORTED_RETRY, "unsupported_retry") \
    X(FINDING_DUPLICATE, "duplicate") \
    X(FINDING_LOST, "lost") \
    X(FINDING_KEY_REUSED, "key_reused") \
    X(FINDING_KEY_NOT_HONOURED, "key_not_honoured") \
    X(FINDING_WRONG_STATE, "wrong_state") \
    X(FINDING_UNRESOLVED, "unresolved") \
    X(FINDING_MISSED_PROGRESS, "missed_progress") \
    X(FINDING_UNEXPECTED_WRITE, "unexpected_write") \
    X(FINDING_NO_TIMEOUT, "no_timeout") \
    X(FINDING_REPEAT, "repeat") \
    X(FINDING_UPSTREAM_NOT_RESET, "upstream_not_reset")
enum finding_code { FINDINGS(AS_ENUM) FINDING_COUNT };
extern const char *const finding_names[];

/* Sets of worlds, findings and the like are bit masks. */
#define BIT(member) (UINT64_C(1) << (member))
#define ALL_WORLDS (BIT(WORLD_COUNT) - 1)
/* The findings that fail a run unless the user says otherwise. */
#define FAILING_FINDINGS (BIT(FINDING_UNRESOLVED) - 1)
