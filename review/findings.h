/* Copies a verdict's findings into a result, each with its cause and the facts that explain it. */
#pragma once

#include "review/result.h"

/* What the parts of a result are made from. */
struct part_source {
    struct result *result;
    const struct review *review;
    const struct judged_trace *judged;
};

void findings_add_operation(struct part *part, const struct part_source *source, size_t operation);
void findings_add_trace(struct part *part, const struct part_source *source);
/* As in struct values, of an operation or NOWHERE. The result keeps it. */
const char *guessed_key(const struct part_source *source, size_t operation);
/* Where the tool takes an attempt's key, as "the Idempotency-Key header". The result keeps it. */
const char *key_place(const struct part_source *source, size_t attempt);
