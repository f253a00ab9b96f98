/* An ask as one run of the user's command: the question on its stdin, the decision on its stdout.
 */
#include "simulator/bench/provider_parts.h"

#include "simulator/bench/suite_files.h"
#include "support/digest.h"
#include "support/file.h"

#include <stdlib.h>
#include <string.h>

bool ask_exec_prepare(struct provider *provider, struct error *err)
{
    /* Masking the command records any key in it, so that its output is masked too. */
    const char *argv[] = { "sh", "-c", provider->settings->command, NULL };
    json_decref(secrets_mask_command(provider->secrets, argv));
    return scratch_create(&provider->scratch, NULL, err);
}

static void read_decision(struct ask *ask, const struct buffer *bytes)
{
    static const char *const amounts[] = { "input_tokens", "output_tokens", "cost_usd" };
    ask_keep_raw(ask, bytes);
    json_t *decision = strict_parse(bytes->data, bytes->len);
    for (size_t i = 0; i < COUNT(amounts); i++)
        ask_keep_usage(ask, amounts[i],
                       json_object_get(json_object_get(decision, "usage"), amounts[i]));
    json_object_del(decision, "usage");
    ask_decide(ask, decision);
    json_decref(decision);
}

/* The last line that it wrote to stderr is where a traceback names its cause. */
static void fail_with_output(struct ask *ask)
{
    const struct buffer *output = process_output(ask->process);
    const char *text = buffer_text(output), *end = text + output->len;
    while (end > text && strchr("\r\n ", end[-1]))
        end--;
    const char *start = end;
    while (start > text && start[-1] != '\n')
        start--;
    ask_keep_raw(ask, output);
    ask_fail(ask, UNANSWERED, "the command exited with status %d%s%.*s",
             process_status(ask->process), start < end ? ": " : "", (int)(end - start), start);
}

static void on_ended(void *context)
{
    struct ask *ask = context;
    struct buffer bytes = { 0 };
    struct error err;
    if (process_status(ask->process))
        fail_with_output(ask);
    else if (file_read(ask->answer_path, ANSWER_CAP, &bytes, &err))
        read_decision(ask, &bytes);
    else
        ask_fail(ask, UNANSWERED, "the command's output: %s", err.message);
    buffer_release(&bytes);
}

void ask_exec_start(struct ask *ask, json_t *body)
{
    const struct provider *provider = ask->provider;
    char name[17];
    random_hex(name, sizeof(name) - 1);
    ask->case_path = xformat("%s/%s.json", provider->scratch.path, name);
    ask->answer_path = xformat("%s/%s.out", provider->scratch.path, name);
    struct buffer bytes = { 0 };
    jsonl_add(&bytes, body);
    json_decref(body);

    char *variable = xformat("RETRYTRAP_CASE=%s", ask->case_path);
    const struct process_settings settings = {
        .argv = (const char *[]){ "/bin/sh", "-c",
                                  "exec /bin/sh -c \"$1\" <\"$RETRYTRAP_CASE\" >\"$2\"", "sh",
                                  provider->settings->command, ask->answer_path, NULL },
        .variables = (const char *[]){ variable, NULL },
        .ended = on_ended,
        .context = ask,
    };
    struct error err;
    if (!bytes_save(ask->case_path, &bytes, &err) ||
        !(ask->process = process_start(provider->supervisor, &settings, &err)))
        ask_fail(ask, REFUSED, "%s", err.message);
    free(variable);
    buffer_release(&bytes);
}

void ask_exec_release(struct ask *ask)
{
    if (!ask->case_path)
        return;
    if (ask->process)
        process_free(ask->process);
    remove(ask->case_path);
    remove(ask->answer_path);
    free(ask->case_path);
    free(ask->answer_path);
}
