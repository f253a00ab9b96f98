/* Where results go: the result folder, the standard streams and the exit status. */
#pragma once

#include "proxy/cli/arguments.h"
#include "proxy/report/report.h"

/* To standard error, behind the program's name. */
void print_error(const char *message);
void print_json(FILE *file, const json_t *value);

/* Makes the folder that --out names, or a new one under .retrytrap. The caller frees its path.
 * NULL and err on failure. */
char *result_folder_new(const struct arguments *arguments, struct error *err);
/* Judges the store in a folder and writes report.json beside it. NULL and err on failure. */
json_t *result_report_new(const char *folder, struct error *err);
/* Prints a report, with its problem on standard error, and gives the exit status. */
int print_report(const json_t *report, bool as_json);
