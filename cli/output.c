#include "cli/output.h"

#include "report/html.h"
#include "report/json_report.h"
#include "report/junit.h"
#include "report/markdown.h"
#include "report/text.h"
#include "review/sweep_result.h"
#include "support/file.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

const char *const format_names[] = { FORMATS(AS_NAME) NULL };

void print_problem(const char *message)
{
    const struct terminal terminal = terminal_of(stderr);
    fflush(stdout);
    fputs("retrytrap: ", stderr);
    terminal_lines(&terminal, "", message, strlen(message));
}

void print_json(FILE *file, const json_t *value)
{
    json_dumpf(value, file, PRINTED_JSON);
    fputc('\n', file);
}

void print_json_adopt(FILE *file, json_t *value)
{
    print_json(file, value);
    json_decref(value);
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

struct result *result_judge_new(const char *folder, struct error *err)
{
    struct archive *archive = archive_open(folder, err);
    struct result *result = archive ? archive_result_new(archive, err) : NULL;
    archive_close(archive);
    return result;
}

static void render(FILE *file, enum format format, const struct outline *outline,
                   struct shards *stored)
{
    const struct terminal terminal = terminal_of(file);
    switch (format) {
    case FORMAT_TEXT:
        text_report(&terminal, outline);
        break;
    case FORMAT_JSON:
        json_report(file, outline->result);
        break;
    case FORMAT_JUNIT:
        junit_report(file, outline);
        break;
    case FORMAT_MARKDOWN:
        markdown_report(file, outline);
        break;
    case FORMAT_HTML:
        html_report(file, outline, stored);
        break;
    }
}

static bool write_file(const char *path, enum format format, const struct outline *outline,
                       struct shards *stored, struct error *err)
{
    /* If the folder cannot be made, creating the file says why. */
    char *copy = xstrdup(path);
    struct error unused;
    folder_create(dirname(copy), &unused);
    free(copy);
    FILE *file = file_create(path, err);
    if (!file)
        return false;
    render(file, format, outline, stored);
    const char *problem = outline->problem;
    if (format == FORMAT_TEXT && problem) {
        const struct terminal terminal = terminal_of(file);
        terminal_lines(&terminal, "", problem, strlen(problem));
    }
    return file_finish(file, path, err);
}

bool result_save(const struct result *result, const char *folder, struct error *err)
{
    char *path = xformat("%s/" REPORT_FILE, folder);
    FILE *file = file_create(path, err);
    if (file)
        json_report(file, result);
    bool ok = file && file_finish(file, path, err);
    free(path);
    return ok;
}

struct result *result_report_new(const char *folder, struct error *err)
{
    struct result *result = result_judge_new(folder, err);
    if (result && result_save(result, folder, err))
        return result;
    result_free(result);
    return NULL;
}

static bool is_same_file(const char *path, const struct stat *file)
{
    struct stat info;
    return stat(path, &info) == 0 && info.st_dev == file->st_dev && info.st_ino == file->st_ino;
}

/* Above all, a baseline must not be replaced: the next run would accept this one's findings. */
static bool can_replace(const char *path, const struct stat *file,
                        const struct arguments *arguments, struct error *err)
{
    if (!argument(arguments, "replace-reports"))
        return error_set(err, "%s exists; choose another name, or add --replace-reports", path);
    if (!S_ISREG(file->st_mode))
        return error_set(err, "%s is not a plain file, so it is not replaced", path);
    for (size_t i = 0; i < arguments->given_count; i++)
        if (is_same_file(arguments->given[i].value, file))
            return error_set(err, "%s is also the file of --%s, so it is not replaced", path,
                             arguments->given[i].row->name);
    for (size_t i = 0; i < arguments->operand_count; i++)
        if (is_same_file(arguments->operands[i], file))
            return error_set(err, "%s is also an input, so it is not replaced", path);
    return true;
}

/* Makes nothing: the file may be meant for a result folder, which has to start out empty. */
static bool can_create(const char *path, const struct arguments *arguments, struct error *err)
{
    struct stat info;
    if (lstat(path, &info) == 0)
        return can_replace(path, &info, arguments, err);
    int cause = path[strlen(path) - 1] == '/' ? EISDIR : errno;
    char *nearest = xstrdup(path);
    for (bool shorter = true; cause == ENOENT && shorter;) {
        size_t len = strlen(nearest);
        char *parent = xstrdup(dirname(nearest));
        free(nearest);
        nearest = parent;
        shorter = strlen(nearest) < len;
        cause = access(nearest, W_OK | X_OK) == 0 ? 0 : errno;
    }
    free(nearest);
    return !cause || error_set(err, "cannot create %s: %s", path, strerror(cause));
}

static bool add_file(struct output *output, const char *value, const struct arguments *arguments,
                     struct error *err)
{
    const char *equals = strchr(value, '=');
    if (!equals || !equals[1])
        return error_set(err, "\"%.100s\" is not FORMAT=FILE, such as junit=retrytrap.xml", value);
    char *name = xmemdup(value, (size_t)(equals - value));
    int format = word_parse(format_names, name, "format", err);
    free(name);
    const char *path = equals + 1;
    if (format < 0 || !can_create(path, arguments, err))
        return false;
    for (size_t i = 0; i < output->file_count; i++)
        if (text_equal(output->files[i].path, path))
            return error_set(err, "%s is named twice", path);
    *ARRAY_PUSH(output->files, output->file_count) = (struct output_file){ format, xstrdup(path) };
    return true;
}

bool read_output_format(const struct arguments *arguments, enum format *out, struct error *err)
{
    int format = argument(arguments, "json") ? FORMAT_JSON : FORMAT_TEXT;
    bool ok = argument_choice(arguments, "format", format_names, &format, err);
    *out = ok ? (enum format)format : FORMAT_TEXT;
    return ok;
}

/* They go before the run, so that one which breaks off leaves no earlier pass to be read. */
static bool remove_earlier_reports(const struct output *output, struct error *err)
{
    for (size_t i = 0; i < output->file_count; i++)
        if (unlink(output->files[i].path) != 0 && errno != ENOENT)
            return error_set(err, "--report: cannot replace %s: %s", output->files[i].path,
                             strerror(errno));
    return true;
}

bool output_open(struct output *output, const struct arguments *arguments, struct error *err)
{
    *output = (struct output){ .agent = argument(arguments, "agent") };
    if (!read_output_format(arguments, &output->format, err))
        return false;
    char **values = argument_words(arguments, "report");
    bool ok = true;
    for (char **value = values; ok && value && *value; value++)
        ok = add_file(output, *value, arguments, err) ||
             error_set(err, "--report: %s", err->message);
    words_free(values);
    const char *baseline = argument(arguments, "baseline");
    if (ok && baseline &&
        !(output->baseline = baseline_load(baseline, arguments->command->name, err)))
        return error_set(err, "--baseline: %s", err->message);
    if (ok && argument(arguments, "replace-reports") && !argument(arguments, "dry-run"))
        return remove_earlier_reports(output, err);
    return ok;
}

void output_release(struct output *output)
{
    for (size_t i = 0; i < output->file_count; i++)
        free(output->files[i].path);
    free(output->files);
    baseline_free(output->baseline);
    *output = (struct output){ 0 };
}

/* `ok` is whether all that was to be written so far has been. */
static int write_all(const struct output *output, const struct result *result,
                     struct shards *stored, bool ok, struct error *err)
{
    struct outline outline = outline_of(result);
    for (size_t i = 0; i < output->file_count; i++)
        ok &= write_file(output->files[i].path, output->files[i].format, &outline, stored, err);
    render(stdout, output->format, &outline, stored);
    if (outline.problem)
        print_problem(outline.problem);
    struct grounds grounds = { .unknown = !ok };
    grounds_add(&grounds, outline.status);
    outline_release(&outline);
    return conclude(grounds);
}

static bool wants_html(const struct output *output)
{
    for (size_t i = 0; i < output->file_count; i++)
        if (output->files[i].format == FORMAT_HTML)
            return true;
    return output->format == FORMAT_HTML;
}

static void apply_options(const struct output *output, struct result *result)
{
    result->agent = result_keep(result, output->agent);
    baseline_apply(output->baseline, result);
}

int output_deliver(const struct output *output, struct result *result, const char *folder,
                   struct error *err)
{
    struct shards *stored = NULL;
    apply_options(output, result);
    bool ok = !folder || result_save(result, folder, err);
    if (folder && result_is_sweep(result) && wants_html(output))
        ok &= (stored = shards_open(&folder, 1, err)) != NULL;
    int status = write_all(output, result, stored, ok, err);
    shards_close(stored);
    return status;
}

int output_deliver_stored(const struct output *output, struct result *result, struct shards *stored,
                          struct error *err)
{
    apply_options(output, result);
    return write_all(output, result, stored, true, err);
}
