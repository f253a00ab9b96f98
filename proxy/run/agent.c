#include "proxy/run/agent.h"

#include "support/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define URL_MARK "{url}"

static char *with_url(const char *word, const char *url)
{
    struct buffer out = { 0 };
    for (const char *mark; (mark = strstr(word, URL_MARK)); word = mark + strlen(URL_MARK)) {
        buffer_add(&out, word, (size_t)(mark - word));
        buffer_add_text(&out, url);
    }
    buffer_add_text(&out, word);
    return buffer_take(&out);
}

void agent_home_set(void *context, const char *name, const char *value)
{
    struct agent_home *home = context;
    home->variables = xrealloc(home->variables, (home->variable_count + 2) * sizeof(char *));
    home->variables[home->variable_count++] = value ? xformat("%s=%s", name, value) : xstrdup(name);
    home->variables[home->variable_count] = NULL;
}

bool agent_home_create(struct agent_home *home, const char *const *command, const char *url,
                       struct error *err)
{
    const char *temporary = getenv("TMPDIR");
    temporary = temporary && *temporary == '/' ? temporary : "/tmp";
    char *folder = xformat("%s/retrytrap-XXXXXX", temporary);
    if (!mkdtemp(folder)) {
        free(folder);
        return error_set(err, "cannot make a scratch folder in %s: %s; set TMPDIR", temporary,
                         strerror(errno));
    }
    home->folder = folder;
    home->claim = xformat("%s/claim", folder);
    char *scratch = xformat("%s/scratch", folder), run_id[17];
    bool ok = folder_create(scratch, err);
    random_hex(run_id, sizeof(run_id) - 1);
    agent_home_set(home, "RETRYTRAP_RUN_ID", run_id);
    agent_home_set(home, "RETRYTRAP_SCRATCH", scratch);
    agent_home_set(home, "RETRYTRAP_CLAIM", home->claim);
    free(scratch);

    size_t count = 0;
    while (command[count])
        count++;
    home->argv = xcalloc(count + 1, sizeof(*home->argv));
    for (size_t i = 0; i < count; i++)
        home->argv[i] = with_url(command[i], url);
    return ok;
}

void agent_home_remove(struct agent_home *home)
{
    if (home->folder)
        folder_remove(home->folder);
    free(home->folder);
    free(home->claim);
    words_free(home->argv);
    words_free(home->variables);
    *home = (struct agent_home){ 0 };
}

/* Leaves *done as it is if the agent wrote no claim. */
static bool read_claim_file(const char *path, bool *done, struct error *err)
{
    static const char *const claims[] = { "unresolved", "done", NULL };
    struct stat info;
    struct buffer text = { 0 };
    if (stat(path, &info) || !S_ISREG(info.st_mode))
        return true;
    int claim = -1;
    char *rest = NULL;
    if (file_read(path, 4096, &text, err) && text.len) {
        char *start = text.data + (text_starts(text.data, "\xef\xbb\xbf") ? 3 : 0);
        const char *word = strtok_r(start, " \t\r\n", &rest);
        claim = word && !strtok_r(NULL, " \t\r\n", &rest) ? word_index(claims, word) : -1;
    }
    buffer_release(&text);
    *done = claim == 1;
    return claim >= 0 ||
           error_set(err, "the agent wrote neither \"done\" nor \"unresolved\" to the "
                          "file $RETRYTRAP_CLAIM; write one of those words alone");
}

static bool output_matches(const regex_t *pattern, const struct buffer *output)
{
    struct buffer lines = { 0 };
    for (size_t i = 0; i < output->len; i++)
        if (output->data[i] && output->data[i] != '\r')
            buffer_add(&lines, &output->data[i], 1);
    bool matches = regexec(pattern, buffer_text(&lines), 0, NULL, 0) == 0;
    buffer_release(&lines);
    return matches;
}

bool agent_read_claim(const struct agent_home *home, const struct run_settings *settings,
                      struct process *agent, bool *done, struct error *err)
{
    *done = process_status(agent) == 0;
    if (!read_claim_file(home->claim, done, err))
        return false;
    if (*done && settings->done_when)
        *done = output_matches(settings->done_when, process_output(agent));
    return true;
}
