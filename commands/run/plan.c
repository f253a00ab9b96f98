#include "commands/run/plan.h"

#include "contracts/route.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>

enum { EPISODE_CAP = 1000000 };

/* A call of the clean run at which a fault can be aimed. */
struct target {
    struct fault fault;      /* its `target`, `tool` and `nth`; for a side call its `kind` too */
    const struct tool *tool; /* of a write, else NULL */
    enum carrier carrier;
    size_t last_item;  /* the intent that ends a batch which can fail in part, else NOWHERE */
    unsigned symptoms; /* that a side call can show */
};

struct targets {
    struct target *items;
    size_t count;
};

static void add_writes(struct targets *targets, const struct review *review)
{
    const struct trace *clean = &review->clean.trace;
    for (size_t i = 0; i < review->intents.count; i++) {
        const struct intent *intent = &review->intents.items[i];
        const struct attempt_detail *detail =
            &clean->details[intent->first - clean->history.attempts];
        if (intent_leads_call(&review->intents, i))
            *ARRAY_PUSH(targets->items, targets->count) = (struct target){
                .fault = { .target = i, .tool = intent->first->tool->name, .nth = intent->nth },
                .tool = tool_of(intent->first->tool),
                .carrier = detail->carrier,
                .last_item = NOWHERE,
            };
        if (intent->accepted && detail->can_fail_alone && targets->count)
            targets->items[targets->count - 1].last_item = i;
    }
}

static void add_side_calls(struct targets *targets, const struct review *review, unsigned kinds)
{
    const struct intents *intents = &review->intents;
    size_t index, next = 0;
    json_t *call;
    json_array_foreach (json_object_get(review->clean.trace.end, "side_calls"), index, call) {
        enum fault_kind kind = word_index(fault_kind_names, jget_text(call, "fault"));
        while (next < intents->count &&
               intents->items[next].first->sent.order < (uint64_t)jget_int(call, "order"))
            next++;
        if (kinds & BIT(kind))
            *ARRAY_PUSH(targets->items, targets->count) = (struct target){
                .fault = { .kind = kind,
                           .target = next,
                           .tool = jget_text(call, "tool"),
                           .nth = (unsigned)jget_int(call, "nth") },
                .symptoms = (unsigned)jget_int(call, "symptoms"),
            };
    }
    if (kinds & BIT(FAULT_RESTART))
        *ARRAY_PUSH(targets->items, targets->count) = (struct target){
            .fault = { .kind = FAULT_RESTART,
                       .target = intents->count,
                       .tool = WHOLE_JOB,
                       .nth = 1 },
            .symptoms = BIT(SYMPTOM_RERUN),
        };
}

/* A write also goes by its method and path, as `detect` prints it: "POST /charges" names
 * "POST shop.test/charges", and any other tool with that route. */
static bool names_tool(const char *name, const struct target *target)
{
    const char *tool = target->fault.tool;
    const char *space = strchr(name, ' '), *path = tool ? strchr(tool, '/') : NULL;
    if (text_equal(name, tool))
        return true;
    if (!space)
        return false;
    size_t method = (size_t)(space - name);
    const struct tool *write = target->tool;
    if (write && strlen(write->method) == method && text_starts(name, write->method) &&
        route_matches(write->route, space + 1, NULL))
        return true;
    return path && strncmp(name, tool, method + 1) == 0 && text_equal(space + 1, path);
}

static bool is_chosen(const struct run_settings *settings, const struct target *target)
{
    bool tool = !settings->tools, nth = !settings->nths;
    for (const char *const *name = settings->tools; name && *name; name++)
        tool |= names_tool(*name, target);
    for (const unsigned *number = settings->nths; number && *number; number++)
        nth |= *number == target->fault.nth;
    return tool && nth;
}

/* A slip in a list must not quietly leave a write untested. */
static bool check_choices(const struct run_settings *settings, const struct review *review,
                          const struct targets *targets, struct error *err)
{
    for (const char *const *name = settings->tools; name && *name; name++) {
        bool found = false;
        for (size_t i = 0; i < targets->count; i++)
            found |= names_tool(*name, &targets->items[i]);
        if (!found)
            return error_set(err,
                             "--tool names \"%s\", but no write to it succeeded in the clean run, "
                             "which wrote to %s",
                             *name, review->intended_tools);
    }
    for (const unsigned *number = settings->nths; number && *number; number++) {
        bool found = false;
        for (size_t i = 0; i < targets->count; i++)
            found |=
                *number == targets->items[i].fault.nth && is_chosen(settings, &targets->items[i]);
        if (!found)
            return error_set(err, "--nth names call %u, but the clean run has no such %s", *number,
                             settings->named_faults & SIDE_FAULTS ? "call"
                                                                  : "write that the tool accepted");
    }
    return true;
}

/* The worlds in which the target is to show a symptom, as a mask that may hold WORLD_NONE. */
static unsigned worlds_of(const struct run_settings *settings, const struct target *target,
                          enum symptom symptom)
{
    unsigned named = settings->symptoms;
    if (!target->tool) {
        /* A tool error is MCP's 500. */
        named |= named & BIT(SYMPTOM_500) ? BIT(SYMPTOM_TOOL_ERROR) : 0;
        return target->symptoms & BIT(symptom) && (!named || named & BIT(symptom)) ? BIT(WORLD_NONE)
                                                                                   : 0;
    }
    unsigned symptoms = named ? named : default_symptoms(settings->faults, target->carrier);
    if (!(symptoms & BIT(symptom)) || !(settings->faults & BIT(symptom_kind(symptom))))
        return 0;
    if (symptom == SYMPTOM_PARTIAL && target->last_item == NOWHERE)
        return 0;
    bool refusal = tool_refuses_with(target->tool, symptom_status(symptom));
    return symptom_worlds(symptom, target->carrier, refusal) &
           (settings->worlds ? settings->worlds : ALL_WORLDS);
}

static void plan_target(const struct run_settings *settings, const struct target *target,
                        struct planned **plan, size_t *count)
{
    struct fault fault = target->fault;
    fault.failures = settings->failures && target->tool ? settings->failures : 1;
    fault.lag = settings->lag;
    for (fault.symptom = 0; fault.symptom < SYMPTOM_COUNT; fault.symptom++) {
        unsigned worlds = worlds_of(settings, target, fault.symptom);
        if (target->tool)
            fault.kind = symptom_kind(fault.symptom);
        for (fault.world = 0; fault.world <= WORLD_NONE; fault.world++)
            for (unsigned i = 0; i < settings->repeat && worlds & BIT(fault.world); i++) {
                ARRAY_PUSH(*plan, *count)->fault = fault;
                /* A batch of any size has two items struck: its first and its last. */
                if (fault.symptom == SYMPTOM_PARTIAL && target->last_item != fault.target) {
                    ARRAY_PUSH(*plan, *count)->fault = fault;
                    (*plan)[*count - 1].fault.target = target->last_item;
                }
            }
    }
}

static int by_name(const void *a, const void *b)
{
    const struct fault *left = &((const struct target *)a)->fault,
                       *right = &((const struct target *)b)->fault;
    int order = strcmp(left->tool, right->tool);
    return order ? order : (left->nth > right->nth) - (left->nth < right->nth);
}

struct planned *plan_new(const struct run_settings *settings, const struct review *review,
                         size_t *count, struct error *err)
{
    struct planned *plan = NULL;
    struct targets targets = { 0 };
    *count = 0;
    add_writes(&targets, review);
    /* --world speaks of writes, so it leaves out the other faults unless they are named. */
    add_side_calls(&targets, review, settings->worlds ? settings->named_faults : settings->faults);
    /* Calls made side by side arrive in any order, and every shard has to make the same plan. */
    if (settings->shards && targets.count)
        qsort(targets.items, targets.count, sizeof(*targets.items), by_name);
    bool chosen_well = check_choices(settings, review, &targets, err);
    for (size_t i = 0; chosen_well && i < targets.count && *count <= EPISODE_CAP; i++)
        if (is_chosen(settings, &targets.items[i]))
            plan_target(settings, &targets.items[i], &plan, count);
    free(targets.items);
    if (!chosen_well)
        return NULL;
    if (*count > EPISODE_CAP) {
        free(plan);
        error_format(err, "the plan has over %d episodes; narrow it with --tool or --nth",
                     EPISODE_CAP);
        return NULL;
    }
    if (!plan)
        error_format(
            err,
            "no episode fits this choice of --faults, --tool, --world and --symptom: truncate "
            "needs commit "
            "or stale, rpc-error and tool-error need an MCP call, a status needs HTTP, partial "
            "needs a batch in a contract, and model and read need such calls through the proxy");
    return plan;
}

bool plan_wants_follow_up(const struct run_settings *settings, const struct judged_trace *judged)
{
    const struct planned *episode = judged->episode;
    if (settings->failures || judged_trace_is_spoiled(judged))
        return false;
    if (episode->follow_up && settings->worlds && !(settings->worlds & BIT(WORLD_FAIL)))
        return false;
    return verdict_wants_follow_up(&judged->trace.history, &judged->verdict, &episode->fault,
                                   episode->follow_up, settings->fail_on);
}

struct planned plan_follow_up(const struct planned *episode, size_t index)
{
    struct planned follow_up = { .fault = episode->fault, .follow_up = true, .follows = index + 1 };
    follow_up.fault.failures = ALL_FAILURES;
    if (episode->follow_up) {
        follow_up.follows = episode->follows;
        follow_up.fault.world = WORLD_FAIL;
    }
    return follow_up;
}
