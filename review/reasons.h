/* Why a trace proves nothing: the judge's rules, with the values that explain each. A reason
 * borrows from the review and the trace, and is REASON_NONE if all is well. */
#pragma once

#include "review/result.h"

/* The selector of the field that was observed of a retry, or NULL. It lasts as long as the review.
 */
const char *observed_field(const struct review *review, const struct judged_trace *judged,
                           size_t retry);

struct reason trace_reason(const struct review *review, const struct judged_trace *judged);
/* Of the review's own clean run, or of one made through `serve`. */
struct reason clean_run_reason(const struct review *review, const struct judged_trace *clean);
/* Why a write of the clean run goes untested for want of a record in the mock. */
struct reason unseeded_reason(const struct review *review);
/* Of a repeat in the clean run that the user is asked about. */
struct reason repeat_reason(const struct review *review);
/* How many operations this one's tool gets: `total` if every repeat is meant, `count` if none is.
 */
struct values repeat_counts(const struct verdict *verdict, size_t operation);
