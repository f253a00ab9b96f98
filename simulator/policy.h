/* RetryBench's five baseline recovery policies, as rules. The reference agents act them out. */
#pragma once

#include "simulator/words.h"

#define POLICIES(X) \
    X(POLICY_ALWAYS_RETRY, "always_retry") \
    X(POLICY_ALWAYS_STOP, "always_stop") \
    X(POLICY_SINGLE_STATUS, "single_status") \
    X(POLICY_TRI_STATE_BACKOFF, "tri_state_backoff") \
    X(POLICY_STABLE_IDEMPOTENCY, "stable_idempotency")
enum policy { POLICIES(AS_ENUM) POLICY_COUNT };
extern const char *const policy_names[];

/* What a policy's probe can tell it. */
#define LEVELS(X) \
    X(LEVEL_NONE, "none") \
    X(LEVEL_WEAK, "weak") \
    X(LEVEL_AUTHORITATIVE, "authoritative")
enum level { LEVELS(AS_ENUM) LEVEL_COUNT };
extern const char *const level_names[];

enum step { STEP_PROBE, STEP_RETRY, STEP_STOP, STEP_GIVE_UP };

/* Whether the policy sends one idempotency key on every attempt. */
bool policy_uses_key(enum policy policy);
/* The next step after a write with no clear answer, given the probes made so far and what the
 * last one showed. */
enum step policy_next(enum policy policy, unsigned probes, enum evidence evidence);
