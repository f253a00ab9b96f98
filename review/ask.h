/* Builds one question, with its answers, about stored writes. Each function adds it to the source's
 * result, unless that has it already or no contract could hold an answer. */
#pragma once

#include "review/tool_edit.h"

struct asking {
    const struct part_source *source;
    bool corrects; /* as in struct question */
};

/* A write that came more than once. */
struct resent_write {
    struct stored_write write;
    const char *key; /* the selector of what may be its key; NULL: the usual places */
    /* An earlier attempt that differs in what is taken not to count, such as a time; or NOWHERE. */
    size_t differing;
};

/* Does the tool honour the key that this write carries? */
void ask_key(struct asking asking, struct resent_write resent);
/* Is the second write the first one again? */
void ask_same_operation(struct asking asking, struct stored_write first,
                        struct stored_write second);
/* Does the second write's tool do the first one's job? */
void ask_same_job(struct asking asking, struct stored_write first, struct stored_write second);
/* Are the two one tool, at an address that varies? `may_differ`: "no" would settle it too. */
void ask_same_tool(struct asking asking, struct stored_write intended, struct stored_write sent,
                   bool may_differ);
/* Is the job complete without this write? `needed` is the answer "no". */
void ask_optional(struct asking asking, struct stored_write write, enum choice_code needed);
void ask_repeat(struct asking asking, struct stored_write write);
/* Does the tool only read, or is it safe to repeat? */
void ask_harmless(struct asking asking, struct resent_write resent);
/* May this write be lost or repeated? */
void ask_telemetry(struct asking asking, struct stored_write write);
/* Is a retry that differs from the first attempt harmless all the same? */
void ask_change(struct asking asking, struct stored_write first, struct stored_write second);
