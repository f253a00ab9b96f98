/* What the parts of the judge share while a verdict is made. Only the judge includes this. */
#pragma once

#include "judge/judge.h"

struct judge_context {
    const struct history *history;
    const struct trial *trial;
    struct verdict *verdict;
};

/* `operation` is the one that the doubt is about, or NOWHERE. */
void doubt(const struct judge_context *context, enum doubt reason, size_t operation);
/* Whether the operation is known to be one that should take effect. */
bool is_meant(const struct judge_context *context, size_t operation);

/* Whether the attempt was sent after the fault had fired. */
bool follows_fault(const struct judge_context *context, size_t attempt);
/* Whether the agent has had a sign that the faulted write went through. */
bool faulted_write_is_settled(const struct history *history, const struct verdict *verdict);

/* Each of these is one step of judge(), in the file of its name. */
void judge_first_decision(const struct judge_context *context);
void judge_possible_links(const struct judge_context *context);
void judge_imported(const struct judge_context *context);
void judge_layers(const struct judge_context *context);
void judge_observations(const struct judge_context *context);
void judge_undoing(const struct judge_context *context);
void judge_omissions(const struct judge_context *context);
void judge_repeats(const struct judge_context *context);
/* Judges how an episode ended, once each operation has been judged. False if the claim of
 * completion says nothing about work that is missing. */
bool judge_aftermath(const struct judge_context *context);

/* observation.c. Doubts an operation that has a retry whose harm is left open. */
void doubt_observations(const struct judge_context *context, size_t operation);

/* telemetry.c. The first marks the outcomes; the second takes back an operation's findings. */
void find_telemetry(const struct judge_context *context);
void excuse_telemetry(const struct judge_context *context, size_t operation);

/* `makers` finds attempts by what they made. */
void makers_add(struct map *makers, const struct history *history, size_t attempt);
/* The attempt among them whose effect this write undid, or NOWHERE. */
size_t makers_undone_by(const struct map *makers, const struct attempt *write);
