/* A result as JSON, which the caller owns. docs/report.md lists the fields. */
#pragma once

#include "report/outline.h"

/* The flags for JSON that is printed. */
#define PRINTED_JSON (JSON_INDENT(1) | JSON_REAL_PRECISION(15))

json_t *report_json(const struct result *result);
/* Prints the same, with one part in memory at a time. */
void json_report(FILE *file, const struct result *result);
json_t *part_json(const struct result *result, const struct part *part);
