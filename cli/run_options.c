#include "cli/run_options.h"

#include "cli/network_options.h"
#include "contracts/pool.h"
#include "judge/fault.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FAILURES = 1000, MOST_JOBS = 1024, MOST_REPEATS = 10000, MOST_COUNT = 1000000 };

bool read_contracts(const struct arguments *arguments, struct contracts *contracts,
                    struct error *err)
{
    char **names = argument_words(arguments, "contract");
    bool ok = true;
    for (char **name = names; ok && name && *name; name++)
        ok = contracts_load(contracts, *name, err);
    words_free(names);
    return ok;
}

bool read_seed(const struct arguments *arguments, struct contracts *contracts, struct seed **seed,
               struct error *err)
{
    const char *path = argument(arguments, "seed"),
               *connections = argument(arguments, "connections");
    bool takes_all =
        word_index((const char *[]){ "all", NULL }, connections ? connections : "") >= 0;
    return !path || (*seed = seed_load(path, contracts, takes_all, err));
}

bool read_fail_on(const struct arguments *arguments, unsigned *mask, struct error *err)
{
    char **words = argument_words(arguments, "fail-on");
    unsigned named = 0;
    bool adds = false;
    int code = 0;
    for (char **word = words; word && *word && code >= 0; word++) {
        adds |= **word == '+';
        if ((code = word_parse(finding_names, *word + (**word == '+'), "finding", err)) >= 0)
            named |= BIT(code);
    }
    if (words)
        *mask = adds ? *mask | named : named;
    words_free(words);
    return code >= 0 || error_set(err, "--fail-on: %s", err->message);
}

static bool read_nths(struct run_options *options, const struct arguments *arguments,
                      struct error *err)
{
    char **words = argument_words(arguments, "nth");
    size_t count = 0;
    bool ok = true;
    for (char **word = words; ok && word && *word; word++) {
        int64_t nth = 0;
        ok = number_parse(*word, 1, MOST_COUNT, &nth, err);
        *ARRAY_PUSH(options->nths, count) = (unsigned)nth;
    }
    if (words)
        (void)ARRAY_PUSH(options->nths, count);
    words_free(words);
    options->settings.nths = options->nths;
    return ok || error_set(err, "--nth: %s", err->message);
}

static bool read_expect(struct run_settings *settings, const struct arguments *arguments,
                        struct error *err)
{
    char **words = argument_words(arguments, "expect");
    bool ok = true;
    settings->expect = json_object();
    for (char **word = words; ok && word && *word; word++) {
        char *equals = strrchr(*word, '=');
        int64_t count = 0;
        if (equals)
            *equals = '\0';
        ok = equals && number_parse(equals + 1, 1, MOST_COUNT, &count, err) &&
             !json_object_set_new(settings->expect, *word, json_integer(count));
    }
    words_free(words);
    return ok ||
           error_set(err, "--expect takes a tool and a count from 1, such as 'POST /issues=1'");
}

static bool read_done_when(struct run_options *options, const char *pattern, struct error *err)
{
    if (!pattern)
        return true;
    int code = regcomp(&options->done_when, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB);
    if (!code) {
        options->settings.done_when = &options->done_when;
        return true;
    }
    char reason[128];
    regerror(code, &options->done_when, reason, sizeof(reason));
    return error_set(err, "--done-when is not a POSIX extended regular expression: %s", reason);
}

static bool read_failures(struct run_settings *settings, const struct arguments *arguments,
                          struct error *err)
{
    if (!text_equal(argument(arguments, "failures"), "all"))
        return argument_number(arguments, "failures", 1, MOST_FAILURES, &settings->failures, err);
    settings->failures = ALL_FAILURES;
    return true;
}

static bool read_shard(struct run_settings *settings, const char *slice, struct error *err)
{
    if (!slice)
        return true;
    char *index = xstrdup(slice), *slash = strchr(index, '/');
    int64_t shard = 0, shards = 0;
    if (slash)
        *slash = '\0';
    bool ok = slash && number_parse(slash + 1, 1, MOST_COUNT, &shards, err) &&
              number_parse(index, 1, shards, &shard, err);
    free(index);
    settings->shard = (unsigned)shard;
    settings->shards = (unsigned)shards;
    return ok || error_set(err, "--shard takes I/N with I from 1 to N, such as 2/3");
}

static bool read_clock(struct run_settings *settings, const struct arguments *arguments,
                       struct error *err)
{
    static const char *const clocks[] = { "real", "skip", NULL };
    int skips = settings->skips_time;
    bool ok = argument_choice(arguments, "clock", clocks, &skips, err);
    settings->skips_time = skips > 0;
    settings->awaits_reaction = settings->skips_time && !argument(arguments, "hold");
    return ok;
}

static bool read_faults(struct run_settings *settings, const struct arguments *arguments,
                        struct error *err)
{
    static const char *const repeats[] = { "note", "ask", NULL };
    const char *names[FAULT_KIND_COUNT + 2] = { [FAULT_KIND_COUNT] = "all" };
    memcpy(names, fault_kind_names, FAULT_KIND_COUNT * sizeof(*names));
    static const char *const omissions[] = { "lost", "ask", NULL };
    static const char *const queries[] = { "write", "read", NULL };
    int asks = 0, asks_of_omissions = 0, finds_queries = 0;
    if (!argument_mask(arguments, "faults", names, NULL, &settings->faults, err) ||
        !argument_choice(arguments, "on-omission", omissions, &asks_of_omissions, err) ||
        !argument_choice(arguments, "queries", queries, &finds_queries, err) ||
        !argument_choice(arguments, "on-repeat", repeats, &asks, err))
        return false;
    bool given = argument_is_given(arguments, "faults");
    settings->named_faults = given ? settings->faults & ALL_FAULT_KINDS : 0;
    if (settings->faults & BIT(FAULT_KIND_COUNT))
        settings->faults = ALL_FAULT_KINDS;
    /* With no --faults, a symptom strikes writes if it can. */
    unsigned of_symptoms = 0;
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        of_symptoms |= settings->symptoms & BIT(symptom) ? BIT(symptom_kind(symptom)) : 0;
    if (of_symptoms && !given)
        settings->faults = of_symptoms;
    settings->named_faults |= of_symptoms & settings->faults & ~BIT(FAULT_REPLY);
    if (argument(arguments, "restarts") && !settings->symptoms && !given)
        settings->faults |= BIT(FAULT_RESTART);
    settings->restarts_count =
        argument(arguments, "restarts") || settings->named_faults & BIT(FAULT_RESTART);
    settings->asks_of_repeats = asks;
    settings->finds_queries = finds_queries;
    settings->asks_of_omissions = asks_of_omissions;
    return true;
}

static bool read_unseen_ids(struct run_settings *settings, const struct arguments *arguments,
                            struct error *err)
{
    static const char *const choices[] = { "missing", "exist", NULL };
    int exist = 0;
    bool ok = argument_choice(arguments, "unseen-ids", choices, &exist, err);
    settings->unseen_ids_exist = exist;
    return ok;
}

static bool read_model_calls(struct run_settings *settings, const struct arguments *arguments,
                             struct error *err)
{
    const char *recording = argument(arguments, "recording");
    if (!argument_number(arguments, "max-model-calls", 1, MOST_COUNT, &settings->most_model_calls,
                         err))
        return false;
    int least = recording ? MODEL_REPLAY : settings->most_model_calls ? MODEL_LIVE : MODEL_DIRECT;
    int mode = least;
    if (!argument_choice(arguments, "model-calls", model_mode_names, &mode, err))
        return false;
    if (mode < least)
        return error_set(err, "%s cannot be used with --model-calls %s; leave one of them out",
                         recording ? "--recording" : "--max-model-calls", model_mode_names[mode]);
    settings->model_mode = mode;
    settings->network->finds_models = mode != MODEL_DIRECT;
    return mode != MODEL_REPLAY || (settings->replies = kept_replies_new(recording, err));
}

#define WORKER_MARK "{worker}"

static bool names_worker(const struct given_option *given)
{
    return (text_equal(given->row->name, "upstream") ||
            text_equal(given->row->name, "allow-remote")) &&
           strstr(given->value, WORKER_MARK);
}

/* Reads the network's options with the worker's number in place of its mark. */
static bool read_worker_network(const struct arguments *arguments, unsigned worker,
                                struct event_base *base, struct contracts *contracts,
                                struct network *network, struct error *err)
{
    struct arguments own = *arguments;
    struct pool values = { 0 };
    const char *number = pool_adopt(&values, xformat("%u", worker));
    own.given = xcalloc(own.given_count, sizeof(*own.given));
    for (size_t i = 0; i < own.given_count; i++) {
        own.given[i] = arguments->given[i];
        if (names_worker(&own.given[i]))
            own.given[i].value =
                pool_adopt(&values, text_replace(own.given[i].value, WORKER_MARK, number));
    }
    bool ok = read_network(&own, base, contracts, network, err);
    free(own.given);
    pool_release(&values);
    return ok;
}

static bool read_services(struct run_options *options, const struct arguments *arguments,
                          struct error *err)
{
    struct run_settings *settings = &options->settings;
    options->services = argument_words(arguments, "service");
    settings->services = (const char *const *)options->services;
    settings->ready = argument(arguments, "ready");
    settings->until = argument(arguments, "until");
    settings->verify = argument(arguments, "verify");
    for (size_t i = 0; i < arguments->given_count; i++) {
        const char *name = arguments->given[i].row->name, *command = arguments->given[i].value;
        bool polls = text_equal(name, "ready") || text_equal(name, "until");
        /* An unset variable in a CI script gives an empty command, which always succeeds. */
        if ((polls || text_equal(name, "verify") || text_equal(name, "service")) &&
            !command[strspn(command, " \t\r\n")])
            return error_set(err, "--%s: the command is empty", name);
        if (polls && strstr(command, "RETRYTRAP_URL"))
            return error_set(err,
                             "--%s cannot use $RETRYTRAP_URL, since its calls would be taken for "
                             "the agent's; ask the service or its queue about the job",
                             name);
    }
    return !settings->ready || settings->services ||
           error_set(err, "--ready says when a --service is ready, and none is given");
}

/* Episodes that run at once must not share what a command clears or inspects. Only the user can
 * keep them apart, and says so by using the worker's number. */
static bool keeps_workers_apart(const char *option, const char *command, const char *harm,
                                struct error *err)
{
    return !command || strstr(command, WORKER_VARIABLE) ||
           error_set(err,
                     "-j cannot be used with a %s that does not use $" WORKER_VARIABLE ", since it "
                     "would %s; give each worker its own state by that number, or leave -j out",
                     option, harm);
}

static bool read_workers(struct run_settings *settings, const struct arguments *arguments,
                         struct event_base *base, struct error *err)
{
    if (settings->jobs == 1)
        return true;
    bool ok = keeps_workers_apart("--reset", settings->reset,
                                  "clear the upstream under a running episode", err) &&
              keeps_workers_apart("--effects", settings->effects,
                                  "count the effects of several episodes at once", err) &&
              keeps_workers_apart("--verify", settings->verify,
                                  "check the state of several episodes at once", err);
    for (size_t i = 0; i < arguments->given_count && !settings->worker_networks; i++)
        if (names_worker(&arguments->given[i]))
            settings->worker_networks = xcalloc(settings->jobs - 1, sizeof(struct network));
    for (unsigned i = 0; ok && settings->worker_networks && i < settings->jobs - 1; i++) {
        settings->worker_networks[i].finds_models = settings->network->finds_models;
        ok = read_worker_network(arguments, i + 2, base, settings->contracts,
                                 &settings->worker_networks[i], err);
    }
    return ok;
}

bool run_options_read(struct run_options *options, const struct arguments *arguments,
                      struct event_base *base, struct error *err)
{
    *options = (struct run_options){ .settings = RUN_DEFAULTS,
                                     .network = options->network,
                                     .rerun = arguments_flagged(arguments, OPTION_RERUN),
                                     .tools = argument_words(arguments, "tool") };
    struct run_settings *settings = &options->settings;
    settings->name = arguments->command->name;
    settings->typed = arguments_program(arguments);
    settings->command = arguments->operands;
    settings->options = (const char *const *)options->rerun;
    settings->tools = (const char *const *)options->tools;
    settings->contracts = contracts_new();
    settings->reset = argument(arguments, "reset");
    settings->effects = argument(arguments, "effects");
    if (strchr(arguments->program, '/'))
        settings->program = options->program = realpath(arguments->program, NULL);
    settings->error_text = argument(arguments, "error-text");
    settings->quick = argument(arguments, "quick");
    settings->dry_run = argument(arguments, "dry-run");
    settings->network = &options->network;
    if (!argument_mask(arguments, "world", world_short_names, world_names, &settings->worlds,
                       err) ||
        !argument_mask(arguments, "symptom", symptom_names, NULL, &settings->symptoms, err) ||
        !argument_number(arguments, "lag", 0, MOST_COUNT, &settings->lag, err) ||
        !argument_number(arguments, "repeat", 1, MOST_REPEATS, &settings->repeat, err) ||
        !argument_number(arguments, "jobs", 1, MOST_JOBS, &settings->jobs, err) ||
        !argument_duration(arguments, "hold", &settings->hold, err) ||
        !argument_duration(arguments, "deadline", &settings->deadline, err) ||
        !read_clock(settings, arguments, err) || !read_faults(settings, arguments, err) ||
        !read_unseen_ids(settings, arguments, err) ||
        !read_shard(settings, argument(arguments, "shard"), err) ||
        !read_failures(settings, arguments, err) || !read_nths(options, arguments, err) ||
        !read_expect(settings, arguments, err) ||
        !read_fail_on(arguments, &settings->fail_on, err) ||
        !read_done_when(options, argument(arguments, "done-when"), err) ||
        !read_contracts(arguments, settings->contracts, err) ||
        !read_seed(arguments, settings->contracts, &settings->seed, err) ||
        !read_model_calls(settings, arguments, err) ||
        !read_worker_network(arguments, 1, base, settings->contracts, settings->network, err))
        return false;
    return read_services(options, arguments, err) && read_workers(settings, arguments, base, err);
}

void run_options_release(struct run_options *options)
{
    struct run_settings *settings = &options->settings;
    if (settings->done_when)
        regfree(&options->done_when);
    network_release(&options->network);
    kept_replies_free(settings->replies);
    for (unsigned i = 0; settings->worker_networks && i < settings->jobs - 1; i++)
        network_release(&settings->worker_networks[i]);
    free(settings->worker_networks);
    words_free(options->services);
    seed_free(settings->seed);
    contracts_free(settings->contracts);
    json_decref(settings->expect);
    words_free(options->rerun);
    words_free(options->tools);
    free(options->nths);
    free(options->program);
}
