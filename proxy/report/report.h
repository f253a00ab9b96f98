/* The report as JSON: the one form from which every other is rendered. docs/report.md lists its
 * fields. */
#pragma once

#include "proxy/report/review.h"

#define REPORT_FORMAT 1
#define REPORT_FILE "report.json"

/* The exit statuses of every command that judges. */
enum status { STATUS_PASSED = 0, STATUS_FINDINGS = 1, STATUS_UNKNOWN = 2 };

/* Judges a stored run. NULL and err if it cannot be read. */
json_t *report_new(struct archive *archive, struct error *err);
/* One member of "episodes", less its id. `hearing` is NULL for an episode that never ran. */
json_t *report_episode(const struct review *review, const struct planned *episode,
                       const struct hearing *hearing);

/* A clean run made through `serve`: its "operations", "findings" and "unknown". */
json_t *report_clean_run(const struct review *review, const struct hearing *clean);
/* "pass", "fail" or "unknown", for one episode or clean run. */
const char *report_part_verdict(const json_t *part);

/* Sets "summary", "rates" and "verdict" from the rest of a report. */
void report_conclude(json_t *report);
enum status report_status(const json_t *report);
/* Whether an episode, or the clean run, has a finding that fails the run. */
bool report_part_fails(const json_t *part);
