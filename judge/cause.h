/* The cause of a finding. Findings on one tool with the same cause are mended by one change, so a
 * report groups them, and a baseline matches them, by it. */
#pragma once

#include "judge/judge.h"

/* Each row: id, a report's "cause_code", and its "cause". Neither text may change: baselines hold
 * them, and the oldest hold only the second. */
#define CAUSES(X) \
    X(CAUSE_KEY_SAME, "retry_key_same", "retry, key same") \
    X(CAUSE_KEY_ABSENT, "retry_key_absent", "retry, key absent") \
    X(CAUSE_KEY_CHANGED, "retry_key_changed", "retry, key changed") \
    X(CAUSE_KEY_ADDED, "retry_key_added", "retry, key added") \
    X(CAUSE_KEY_DROPPED, "retry_key_dropped", "retry, key dropped") \
    X(CAUSE_KEY_EXPIRED, "retry_key_expired", "retry, key expired") \
    X(CAUSE_PAYLOAD_CHANGED, "retry_key_payload_changed", "retry, key payload_changed") \
    X(CAUSE_NO_GUARANTEE, "retry_key_no_guarantee", "retry, key no_guarantee") \
    X(CAUSE_KEY_NOT_HONOURED, "key_not_honoured", "key not honoured") \
    X(CAUSE_BEHIND_TOOL, "duplicate_behind_tool", "duplicate behind the tool") \
    X(CAUSE_PROMISE_NOT_KEPT, "promise_not_kept", "promise not kept") \
    X(CAUSE_NEVER_SENT, "never_sent", "never sent") \
    X(CAUSE_ERROR_SWALLOWED, "error_swallowed", "error swallowed") \
    X(CAUSE_ITEM_IGNORED, "failed_item_ignored", "failed item ignored") \
    X(CAUSE_TOO_FEW, "fewer_than_expected", "fewer than expected") \
    X(CAUSE_STEP_RUN_AGAIN, "finished_step_run_again", "finished step run again") \
    X(CAUSE_KEY_LOST_IN_RESTART, "key_lost_in_restart", "key lost in a restart") \
    X(CAUSE_TWO_SENDERS, "refused_write_sent_twice", "refused write sent twice") \
    X(CAUSE_NOT_CANCELLED, "step_not_cancelled", "step not cancelled") \
    X(CAUSE_WHOLE_BATCH, "whole_batch_sent_again", "whole batch sent again") \
    X(CAUSE_EMPTY_RETRY, "retry_emptied", "retry without its content") \
    X(CAUSE_REPLAY_REFUSED, "replay_refused", "error in place of a replay") \
    X(CAUSE_REFUSAL_IGNORED, "refusal_ignored", "refusal ignored") \
    X(CAUSE_ENDED_EARLY, "ended_early", "ended early") \
    X(CAUSE_MARKED_EARLY, "marked_done_too_early", "marked done too early") \
    X(CAUSE_KEY_SHARED, "key_shared_by_equal_writes", "key shared by equal writes") \
    X(CAUSE_REPEAT_PAYLOAD, "repeat_payload", "same payload again") \
    X(CAUSE_REPEAT_IDENTITY, "repeat_identity", "same identity again") \
    X(CAUSE_REPEAT_KEY, "repeat_key", "finished key again") \
    X(CAUSE_REPLAYED_AFTER_UNDOING, "replayed_after_undoing", "undone, then only replayed") \
    X(CAUSE_HUNG, "hung", "hung")
/* CAUSE_ITSELF: the finding has only one cause, which goes by the finding's name. */
enum cause { CAUSES(AS_ENUM) CAUSE_ITSELF };
extern const char *const cause_codes[], *const cause_labels[];

/* The broad cause of one of an operation's findings, up to CAUSE_TOO_FEW. It does not depend on the
 * fault, and is the only cause that the oldest baselines know. */
enum cause finding_cause(enum finding_code code, const struct operation *operation,
                         const struct outcome *outcome);
/* Whether a broad cause is the operation's first unsupported retry. */
bool cause_is_retry(enum cause cause);

struct cause_facts {
    const struct history *history;
    const struct verdict *verdict;
    enum fault_kind kind; /* of the fault, if one fired */
    size_t operation;
};

/* The cause that a report gives: the broad one, unless the history shows a more exact one. */
enum cause exact_cause(enum finding_code code, const struct cause_facts *facts);
/* Whether the fault fired between the operation's first attempt and its unsupported retry. */
bool fault_led_to_retry(const struct cause_facts *facts);
