#include "commands/run/settings.h"

#include "store/journal.h"
#include "support/clock.h"

const char *const model_mode_names[] = { MODEL_MODES(AS_NAME) NULL };

static json_t *names_of(unsigned mask, const char *const *names)
{
    json_t *list = json_array();
    for (unsigned i = 0; names[i]; i++)
        if (mask & BIT(i))
            json_array_append_new(list, json_string(names[i]));
    return list;
}

json_t *run_description_new(const struct run_settings *settings, const char *kind)
{
    int64_t hold = settings->awaits_reaction ? LONGEST_SILENCE : settings->hold;
    json_t *description = json_pack(
        "{s:s,s:s,s:o,s:b,s:b,s:I,s:I,s:O?,s:o,s:i,s:i,s:s*,s:s*,s:o,s:o,s:b,s:b}", "kind", kind,
        "version", RETRYTRAP_VERSION, "contracts", journal_contracts(settings->contracts), "reset",
        settings->reset != NULL, "some_tools", settings->tools != NULL, "hold", (json_int_t)hold,
        "deadline", (json_int_t)settings->deadline, "expect", settings->expect, "fail_on",
        names_of(settings->fail_on, finding_names), "shard", (int)settings->shard, "shards",
        (int)settings->shards, "clock", settings->skips_time ? "skip" : NULL, "name",
        settings->name, "faults", names_of(settings->faults, fault_kind_names), "named_faults",
        names_of(settings->named_faults, fault_kind_names), "restarts_count",
        settings->restarts_count, "asks_of_repeats", settings->asks_of_repeats);
    if (settings->model_mode)
        json_object_set_new(description, "model_calls",
                            json_string(model_mode_names[settings->model_mode]));
    if (settings->finds_queries)
        json_object_set_new(description, "finds_queries", json_true());
    if (settings->test_process)
        json_object_set_new(description, "in_process", json_true());
    if (settings->dry_run)
        json_object_set_new(description, "dry_run_jobs", json_integer(settings->jobs));
    return description;
}

char *run_forgo_capture(struct run_settings *settings, const char *why)
{
    if (!settings->network->captures)
        return NULL;
    settings->network->captures = false;
    for (unsigned i = 0; settings->worker_networks && i < settings->jobs - 1; i++)
        settings->worker_networks[i].captures = false;
    return xformat("connections cannot be captured, because %s. A client that ignores $HTTPS_PROXY "
                   "will reach the real host, unseen, so give the agent test credentials only",
                   why);
}
