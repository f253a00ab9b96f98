/* Guesses about a write that no contract describes, from its names and the shapes of its values.
 * None decides anything: the judge holds them against what the tool does. */
#pragma once

#include "contracts/scalars.h"
#include "judge/reading.h"

/* The traits of one value of a write or of its reply, but for those that take both to tell. */
unsigned scalar_traits(const struct tool *tool, const struct scalar *scalar, bool in_reply);
/* Whether the value is a word such as "refunded", in a field such as "status". */
bool scalar_says_undo(const struct scalar *scalar);

/* Whether the tool is named like one that sets values, as PATCH and /orders/7/status are. */
bool tool_may_set(const struct tool *tool);
bool tool_says_relative(const struct tool *tool);
/* As DELETE /rows/3 may, after which the next row has that number. */
bool deletes_by_position(const struct tool *tool, const char *path);
/* Whether it is named like one that takes logs, alerts or work that has failed. */
bool tool_takes_reports(const struct tool *tool);
enum telemetry tool_telemetry(const struct tool *tool);

/* Whether a rejection says that the write has been done before, as "already exists" does. */
bool rejection_says_done_before(const struct tool *tool, const struct message *reply);
/* The same for a reply with a success status, in which some APIs report their errors. */
bool success_says_done_before(const struct message *reply);
