#include "report/parts.h"

#include "report/phrases.h"
#include "report/reasons.h"
#include "support/json.h"

#include <stdlib.h>
#include <time.h>

const char *const grid_row_names[GRID_ROWS] = {
    [WORLD_FAIL] = "never ran",          [WORLD_COMMIT] = "committed, reply lost",
    [WORLD_LATE] = "commits late",       [WORLD_STALE] = "committed, lookup stale",
    [ROW_ALL_LOST] = "every reply lost", [ROW_NONE_ARRIVES] = "no attempt ran",
};

size_t episode_row(const struct part *episode)
{
    enum world world = episode->plan.fault.world;
    if (!episode->plan.follow_up)
        return world;
    return world == WORLD_FAIL ? ROW_NONE_ARRIVES : ROW_ALL_LOST;
}

char *episode_call_new(const struct part *episode)
{
    const struct fault *fault = &episode->plan.fault;
    if (fault->symptom == SYMPTOM_RERUN)
        return xstrdup("the finished job");
    if (episode->item)
        return xformat("%s, call %u, item %u", episode->tool, fault->nth, episode->item);
    return fault->kind == FAULT_MODEL ? xformat("model call %u", fault->nth)
                                      : xformat("%s, call %u", episode->tool, fault->nth);
}

const char *episode_symptom(const struct part *episode)
{
    enum symptom symptom = episode->plan.fault.symptom;
    return episode->is_mail && symptom == SYMPTOM_429 ? "451" : symptom_names[symptom];
}

/* What really happens to the call; NULL where the symptom says it all. */
static const char *episode_truth(const struct part *episode)
{
    const struct fault *fault = &episode->plan.fault;
    if (fault->world == WORLD_NONE)
        return NULL;
    if (fault->kind == FAULT_REFUSAL)
        return episode->plan.follow_up ? "every attempt refused" : "refused";
    if (fault->kind == FAULT_PARTIAL)
        return episode->item ? "left out" : "an item left out";
    return fault->kind == FAULT_SLOW ? "committed" : grid_row_names[episode_row(episode)];
}

static char *episode_title(const struct part *episode)
{
    const char *truth = episode_truth(episode);
    char *call = episode_call_new(episode);
    char *title = xformat("%s: %s%s%s", call, truth ? truth : "", truth ? ", " : "",
                          episode_symptom(episode));
    free(call);
    return title;
}

char *part_title(const struct part *part)
{
    switch (part->type) {
    case PART_EPISODE:
        return episode_title(part);
    case PART_OPERATION:
        return xformat("%s, operation %zu", part->tool, part->id);
    case PART_CHECK:
        return xformat("%s: %s", part->tool, part->check);
    case PART_CLEAN_RUN:
        break;
    }
    return xstrdup("the clean run");
}

static void add_invocation(struct buffer *out, const struct result *result)
{
    shell_quote(out, result->program);
    buffer_add_text(out, result->is_check ? " check" : " run");
    shell_quote_all(out, result->options);
}

char *command_new(const struct result *result)
{
    struct buffer out = { 0 };
    if (result->in_process) {
        buffer_add_text(&out, "retrytrap serve check");
        shell_quote_all(&out, result->options);
        return buffer_take(&out);
    }
    if (result->kind != KIND_RUN) {
        buffer_printf(&out, "retrytrap %s", result_kind_names[result->kind]);
        shell_quote_all(&out, result->options);
    } else {
        add_invocation(&out, result);
    }
    if (result->agent) {
        buffer_add_text(&out, " --agent ");
        shell_quote(&out, result->agent);
    }
    if (json_array_size(result->command))
        buffer_add_text(&out, result->agent ? ":" : " --");
    shell_quote_all(&out, result->command);
    return buffer_take(&out);
}

/* Takes the flags that choose the episode, each behind a space. */
static char *test_rerun_new(const struct result *result, struct buffer *flags)
{
    struct buffer out = { 0 };
    buffer_add_text(&out, "RETRYTRAP_ONLY=");
    shell_quote(&out, buffer_text(flags) + 1);
    shell_quote_all(&out, result->command);
    buffer_add_text(&out, json_array_size(result->command) ? "" : " TEST-COMMAND...");
    buffer_release(flags);
    return buffer_take(&out);
}

static char *rerun_new(const struct result *result, const struct part *part)
{
    const struct fault *fault = &part->plan.fault;
    bool imported = part->type == PART_OPERATION;
    struct buffer out = { 0 };
    if (part->type == PART_CHECK)
        return xstrdup(part->rerun);
    if (part->type == PART_CLEAN_RUN || result->kind == KIND_SERVE)
        return NULL;
    if (!result->in_process)
        add_invocation(&out, result);
    /* A recorded agent has its real hosts and its real timeouts. */
    if (imported)
        buffer_add_text(&out, " --connections all --clock skip");
    if (part->host) {
        buffer_add_text(&out, " --intercept ");
        shell_quote(&out, part->host);
    }
    bool on_write = fault->world != WORLD_NONE, on_side_call = BIT(fault->kind) & SIDE_FAULTS;
    /* A model may make other writes the next time. */
    bool has_choice = result->several_writes || result->model.in_loop;
    bool names_tool =
        on_write ? (imported || has_choice) && fault->tool : fault->kind == FAULT_READ;
    if (on_side_call)
        buffer_printf(&out, " --faults %s", fault_kind_names[fault->kind]);
    /* --tool would take a name with a comma for two. */
    if (names_tool && !strchr(fault->tool, ',')) {
        buffer_add_text(&out, " --tool ");
        (result->in_process ? buffer_add_text : shell_quote)(&out, fault->tool);
    }
    if (!imported && (names_tool || on_side_call))
        buffer_printf(&out, " --nth %u", fault->nth);
    if (on_write)
        buffer_printf(&out, " --world %s", world_short_names[fault->world]);
    buffer_printf(&out, " --symptom %s", symptom_names[fault->symptom]);
    if (result->in_process) {
        buffer_add_text(&out, part->plan.follow_up ? " --failures all" : "");
        return test_rerun_new(result, &out);
    }
    if (imported)
        buffer_printf(&out, " --failures %u -- AGENT...", fault->failures);
    else
        buffer_add_text(&out, part->plan.follow_up ? " --failures all --" : " --");
    shell_quote_all(&out, result->command);
    return buffer_take(&out);
}

json_t *place_time_new(const struct place *place)
{
    time_t seconds = (time_t)(place->time / SECOND);
    struct tm parts;
    char text[40];
    if (!place->time || !gmtime_r(&seconds, &parts) ||
        !strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &parts))
        return json_null();
    return jformat("%s.%03dZ", text, (int)(place->time % SECOND / MILLISECOND));
}

json_t *place_where_new(const struct place *place)
{
    const struct values values = { .text = place->source,
                                   .count = (int64_t)place->number,
                                   .answer = place->answer };
    enum reply_kind kind = place->answer.kind;
    bool unrecorded = kind == REPLY_UNRECORDED || kind == REPLY_RESULTLESS;
    struct buffer out = { 0 };
    phrase_add(&out, place->source ? "{text}: " : "write {count}: ", &values);
    phrase_add(&out,
               kind == REPLY_UNSENT ? "no connection"
               : unrecorded         ? "no result recorded"
                                    : "{answer}",
               &values);
    return jstring_adopt(buffer_take(&out));
}

/* As in "2026-01-31T12:00:00.000Z order=7 in shop.har, entry 2: a 201, id ch_1". */
static json_t *place_new(const struct place *place)
{
    json_t *time = place_time_new(place), *where = place_where_new(place);
    struct buffer out = { 0 };
    if (json_is_string(time))
        buffer_printf(&out, "%s ", json_string_value(time));
    if (place->arguments)
        buffer_printf(&out, "%s ", place->arguments);
    buffer_printf(&out, "%s%s", out.len ? "in " : "", json_string_value(where));
    if (place->effect_id)
        buffer_printf(&out, ", id %.200s", place->effect_id);
    json_decref(time);
    json_decref(where);
    return jstring_adopt(buffer_take(&out));
}

struct part_text part_text_of(const struct result *result, const struct part *part)
{
    struct part_text text = { .facts = part,
                              .title = part_title(part),
                              .unknown = reason_sentence(&part->unknown),
                              .rerun = rerun_new(result, part),
                              .places = json_array(),
                              .findings = xcalloc(part->finding_count, sizeof(*text.findings)) };
    for (size_t i = 0; i < part->place_count; i++)
        json_array_append_new(text.places, place_new(&part->places[i]));
    if (part->type == PART_CHECK)
        json_array_append_new(text.places, jformat("%s in %s", part->tool, part->contract));
    for (size_t i = 0; i < part->finding_count; i++)
        text.findings[i] = finding_text_of(result, part, &part->findings[i]);
    return text;
}

void part_text_release(struct part_text *text)
{
    for (size_t i = 0; i < text->facts->finding_count; i++) {
        free(text->findings[i].title);
        free(text->findings[i].saw);
        free(text->findings[i].why);
        free(text->findings[i].fix);
    }
    free(text->findings);
    free(text->title);
    free(text->unknown);
    free(text->rerun);
    json_decref(text->places);
}
