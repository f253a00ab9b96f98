/* What idempotency keys are called. */
#pragma once

#include <stdbool.h>

/* Whether a header, parameter or field is named as idempotency keys are. The name may be NULL. */
bool looks_like_key(const char *name);
/* Whether a field of this name is taken for a key with no contract. */
bool is_usual_key_field(const char *name);
