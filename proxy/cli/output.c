#include "proxy/cli/output.h"

#include "proxy/report/text.h"
#include "support/file.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

void print_error(const char *message)
{
    const struct terminal terminal = terminal_of(stderr);
    fflush(stdout);
    fputs("retrytrap: ", stderr);
    terminal_lines(&terminal, "", message, strlen(message));
}

void print_json(FILE *file, const json_t *value)
{
    json_dumpf(value, file, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
    fputc('\n', file);
}

char *result_folder_new(const struct arguments *arguments, struct error *err)
{
    char stamp[32], suffix[5];
    struct tm parts;
    time_t now = time(NULL);
    strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
    random_hex(suffix, sizeof(suffix) - 1);
    const char *out = argument(arguments, "out");
    char *folder = out ? xstrdup(out) : xformat(".retrytrap/%s-%s", stamp, suffix);
    if (folder_create(folder, err))
        return folder;
    free(folder);
    return NULL;
}

json_t *result_report_new(const char *folder, struct error *err)
{
    struct archive *archive = archive_open(folder, err);
    json_t *report = archive ? report_new(archive, err) : NULL;
    archive_close(archive);
    char *path = xformat("%s/" REPORT_FILE, folder);
    FILE *file = report ? file_create(path, err) : NULL;
    if (file)
        print_json(file, report);
    if (!file || !file_finish(file, path, err)) {
        json_decref(report);
        report = NULL;
    }
    free(path);
    return report;
}

int print_report(const json_t *report, bool as_json)
{
    const struct terminal terminal = terminal_of(stdout);
    if (as_json)
        print_json(stdout, report);
    else
        text_report(&terminal, report);
    if (jget_text(report, "problem"))
        print_error(jget_text(report, "problem"));
    return report_status(report);
}
