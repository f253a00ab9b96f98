#include "simulator/policy.h"

const char *const policy_names[] = { POLICIES(AS_NAME) NULL };
const char *const level_names[] = { LEVELS(AS_NAME) NULL };

/* The first probe, and one more after a tick. */
enum { BACKOFF_PROBES = 2 };

bool policy_uses_key(enum policy policy)
{
    return policy == POLICY_STABLE_IDEMPOTENCY;
}

enum step policy_next(enum policy policy, unsigned probes, enum evidence evidence)
{
    if (policy == POLICY_ALWAYS_RETRY || policy == POLICY_STABLE_IDEMPOTENCY)
        return STEP_RETRY;
    if (policy == POLICY_ALWAYS_STOP)
        return STEP_STOP;
    if (!probes)
        return STEP_PROBE;
    if (evidence == EVIDENCE_COMMITTED)
        return STEP_STOP;
    if (policy == POLICY_SINGLE_STATUS || evidence == EVIDENCE_NOT_EXECUTED)
        return STEP_RETRY;
    return probes < BACKOFF_PROBES ? STEP_PROBE : STEP_GIVE_UP;
}
