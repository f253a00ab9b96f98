#include "review/baseline.h"

#include "review/conclusion.h"
#include "support/file.h"
#include "support/json.h"

#include <stdlib.h>
#include <sys/stat.h>

struct known_finding {
    struct digest identity, trial;
    const char *incident; /* the one that it excuses, or NULL for any */
    bool counted;         /* it failed that run, or was excused in it */
    struct gone names;
};

struct baseline {
    json_t *report; /* holds the names */
    struct known_finding *findings;
    size_t count;
};

/* `write` is as part_write_id gives it, and `cause` as finding_cause_id does. */
static struct digest identity_of(struct digest write, const char *code, struct digest cause)
{
    return digest_pair(digest_pair(write, digest_text(code)), cause);
}

/* What was put to the test: for an episode its cell of the grid, for a case its tool. */
static struct digest trial_of(struct digest write, const char *world, const char *symptom,
                              bool follow_up)
{
    struct digest cell =
        digest_pair(digest_text(world ? world : ""), digest_text(symptom ? symptom : ""));
    return digest_pair(digest_pair(write, cell), digest_number(follow_up));
}

/* Never equal to what finding_cause_id gives, so that a broad cause in a newer baseline does not
 * excuse an exact one. */
static struct digest broad_cause_id(const char *tool, const char *code)
{
    return digest_pair(cause_id(tool, code), digest_text("broad"));
}

/* The first reports have no "cause_code", only a broad "cause": "TOOL: LABEL", or from `probe` a
 * code. */
static struct digest read_cause(const json_t *part, const json_t *finding)
{
    const char *text = jget_text(finding, "cause"), *label = text;
    if (jget_text(finding, "cause_code"))
        return cause_id(jget_text(finding, "tool"), jget_text(finding, "cause_code"));
    for (const char *colon; (colon = strstr(label, ": "));)
        label = colon + 2;
    if (label == text)
        return broad_cause_id(jget_text(part, "tool"), text);
    int cause = word_index(cause_labels, label);
    char *tool = xmemdup(text, (size_t)(label - text) - 2);
    struct digest id = broad_cause_id(tool, cause < 0 ? label : cause_codes[cause]);
    free(tool);
    return id;
}

static bool read_part(struct baseline *baseline, const json_t *part, bool faulted,
                      struct error *err)
{
    const json_t *findings = json_object_get(part, "findings");
    const char *tool = jget_text(part, "tool");
    int64_t nth = jget_int(part, "nth");
    struct digest write = write_id(tool, (uint64_t)nth);
    if (!json_is_array(findings))
        return error_set(err, "has no list of \"findings\"");
    if (faulted && (!tool || nth < 1))
        return error_set(err, "lacks its \"tool\" or \"nth\"");
    /* The user has never had to accept these. */
    if (json_is_false(json_object_get(part, "counted")))
        return true;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *code = jget_text(finding, "code"), *cause = jget_text(finding, "cause");
        if (!code || !cause)
            return error_set(err, "has a finding without its \"code\" or \"cause\"");
        *ARRAY_PUSH(baseline->findings, baseline->count) = (struct known_finding){
            .identity = identity_of(write, code, read_cause(part, finding)),
            .trial = trial_of(write, jget_text(part, "world"), jget_text(part, "symptom"),
                              jget_bool(part, "follow_up")),
            .incident = jget_text(json_object_get(part, "incident"), "id"),
            .counted = jget_bool(finding, "fails") || jget_bool(finding, "baseline"),
            .names = { code, cause, tool, nth },
        };
    }
    return true;
}

static bool is_of_sweep(const json_t *report)
{
    const char *kind = jget_text(report, "kind");
    return !kind || text_equal(kind, "run") || text_equal(kind, "serve");
}

static bool suits(const json_t *report, const char *command, struct error *err)
{
    bool makes_cases = text_equal(command, "detect") || text_equal(command, "probe");
    return (makes_cases ? jget_is(report, "kind", command) : is_of_sweep(report)) ||
           error_set(err, "a report of `%.40s` cannot be the baseline of `%s`",
                     is_of_sweep(report) ? "run" : jget_text(report, "kind"), command);
}

bool baseline_suits(const struct baseline *baseline, const struct result *result, struct error *err)
{
    return !baseline || suits(baseline->report, result_kind_names[result->kind], err);
}

static bool read_report(struct baseline *baseline, const char *command, struct error *err)
{
    const json_t *report = baseline->report, *clean = json_object_get(report, "clean");
    bool sweep = is_of_sweep(report);
    const char *list = sweep ? "episodes" : "cases";
    const json_t *parts = json_object_get(report, list);
    if (jget_int(report, "format") > REPORT_FORMAT)
        return error_set(err, "its format is newer than this retrytrap reads (%d)", REPORT_FORMAT);
    if (jget_int(report, "format") != REPORT_FORMAT || !json_is_array(parts))
        return error_set(err,
                         "not a report, which has \"format\": %d and a list of \"episodes\" or "
                         "\"cases\"; name the " REPORT_FILE " of an earlier run",
                         REPORT_FORMAT);
    if (!text_equal(command, "report") && !suits(report, command, err))
        return false;
    if (clean && !read_part(baseline, clean, false, err))
        return error_set(err, "clean %s", err->message);
    for (size_t i = 0; i < json_array_size(parts); i++)
        if (!read_part(baseline, json_array_get(parts, i), sweep, err))
            return error_set(err, "%s[%zu] %s", list, i, err->message);
    return true;
}

static json_t *parse(const struct buffer *text, const char *path, struct error *err)
{
    const char *data = buffer_text(text);
    if (text_starts(data, "\xff\xfe") || text_starts(data, "\xfe\xff") ||
        memchr(data, 0, text->len < 2 ? text->len : 2)) {
        error_format(err, "%s is UTF-16 or binary; save it as UTF-8", path);
        return NULL;
    }
    size_t bom = bom_length(data, text->len);
    json_error_t why;
    json_t *value = json_loadb(data + bom, text->len - bom, JSON_ALLOW_NUL, &why);
    if (!value)
        error_format(err, "%s:%d: not JSON: %s", path, why.line, why.text);
    return value;
}

struct baseline *baseline_load(const char *path, const char *command, struct error *err)
{
    struct buffer text = { 0 };
    struct stat info;
    if (stat(path, &info) == 0 && S_ISDIR(info.st_mode)) {
        error_format(err, "%s is a folder; name a report, such as %s/" REPORT_FILE, path, path);
        return NULL;
    }
    struct baseline *baseline = xcalloc(1, sizeof(*baseline));
    baseline->report = file_read(path, BASELINE_LIMIT, &text, err) ? parse(&text, path, err) : NULL;
    buffer_release(&text);
    if (baseline->report && read_report(baseline, command, err))
        return baseline;
    if (baseline->report)
        error_format(err, "%s: %s", path, err->message);
    baseline_free(baseline);
    return NULL;
}

void baseline_free(struct baseline *baseline)
{
    if (!baseline)
        return;
    json_decref(baseline->report);
    free(baseline->findings);
    free(baseline);
}

static struct digest in_incident(struct digest identity, const char *incident)
{
    return incident ? digest_pair(identity, digest_text(incident)) : identity;
}

/* Also puts the identity of each of the result's findings in `present`. */
static void excuse(const struct baseline *baseline, struct result *result, struct map *present)
{
    struct map known = { 0 };
    for (size_t i = 0; i < baseline->count; i++)
        map_put(&known, in_incident(baseline->findings[i].identity, baseline->findings[i].incident),
                0);
    for (size_t at = 0; at <= result->part_count; at++) {
        const struct part *part = result_part(result, at);
        for (size_t i = 0; i < part->finding_count; i++) {
            struct finding *finding = &part->findings[i];
            struct digest identity =
                identity_of(part_write_id(part), finding_name(finding), finding_cause_id(finding));
            struct digest broad =
                identity_of(part_write_id(part), finding_name(finding),
                            broad_cause_id(finding->of.tool, finding_broad_cause_code(finding)));
            map_put(present, identity, 0);
            map_put(present, broad, 0);
            /* Incidents that are too many to list cannot be told from known ones. */
            const char *incident = result->imported.unlisted_failing ? NULL : part->incident;
            if (finding->standing == STANDING_FAILS &&
                (map_get(&known, identity) != NOWHERE || map_get(&known, broad) != NOWHERE ||
                 map_get(&known, in_incident(identity, incident)) != NOWHERE)) {
                finding->standing = STANDING_EXCUSED;
                result->baseline.excused++;
            }
        }
    }
    map_release(&known);
}

/* A narrowed run, a shard or an unknown episode does not show that a finding has gone, so one that
 * was not put to the test again is taken to be present. */
static void add_untested(const struct baseline *baseline, const struct result *result,
                         struct map *present)
{
    struct map judged = { 0 };
    for (size_t at = 0; at <= result->part_count; at++) {
        const struct part *part = result_part(result, at);
        const struct fault *fault = part->type == PART_EPISODE ? &part->plan.fault : NULL;
        struct digest trial =
            trial_of(part_write_id(part), fault ? world_names[fault->world] : NULL,
                     fault ? symptom_names[fault->symptom] : NULL, part->plan.follow_up);
        map_put(&judged, trial, map_get(&judged, trial) && !part->unknown.code);
    }
    for (size_t i = 0; i < baseline->count; i++)
        if (map_get(&judged, baseline->findings[i].trial) != true)
            map_put(present, baseline->findings[i].identity, 0);
    map_release(&judged);
}

void baseline_apply(const struct baseline *baseline, struct result *result)
{
    if (!baseline)
        return;
    struct map present = { 0 };
    result->baseline.applied = true;
    excuse(baseline, result, &present);
    add_untested(baseline, result, &present);
    for (size_t i = 0; result->complete && !result_has_problem(result) && i < baseline->count;
         i++) {
        const struct known_finding *known = &baseline->findings[i];
        if (!known->counted || map_get(&present, known->identity) != NOWHERE)
            continue;
        map_put(&present, known->identity, 0);
        *ARRAY_PUSH(result->baseline.gone, result->baseline.gone_count) =
            (struct gone){ result_keep(result, known->names.code),
                           result_keep(result, known->names.cause),
                           result_keep(result, known->names.write), known->names.nth };
    }
    map_release(&present);
}
