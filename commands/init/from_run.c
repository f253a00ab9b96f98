/* The calls of a stored run, read as they would be with no contract. */
#include "commands/init/questions.h"
#include "contracts/call_internal.h"
#include "contracts/fields.h"
#include "contracts/mail.h"
#include "contracts/route.h"
#include "review/sweep_result.h"

#include <stdlib.h>
#include <string.h>

struct run_sketcher {
    struct sketch *sketch;
    struct contracts *none;
    struct map seen; /* a tool's name, to its index in the sketch */
    bool has_unnamed_service;
};

static struct sketched sketched_of(struct sketch *sketch, struct call *call)
{
    const struct tool *tool = call->tool;

    struct sketched seen = { .reads = tool->role != ROLE_WRITE,
                             .claims_idempotent = call->request->facts.hint == HINT_IDEMPOTENT };
    if (call_is_mcp(call) || call_is_mail(call) || tool->graphql) {
        seen.address = tool->graphql        ? ADDRESS_GRAPHQL
                       : call_is_mail(call) ? ADDRESS_SMTP
                                            : ADDRESS_MCP;
        seen.route = seen.name = sketch_keep(sketch, tool->route);
    } else {
        seen.method = sketch_keep(sketch, tool->method);
        seen.route = sketch_route(sketch, tool->route);
        seen.name = seen.action = tool->action ? sketch_keep(sketch, tool->action) : NULL;
    }
    return seen;
}

static void read_call(struct run_sketcher *sketcher, struct call *call)
{
    struct sketch *sketch = sketcher->sketch;
    struct digest name = digest_text(call->tool->name);
    if (map_get(&sketcher->seen, name) == NOWHERE) {
        map_put(&sketcher->seen, name, sketch->tool_count);
        *ARRAY_PUSH(sketch->tools, sketch->tool_count) = sketched_of(sketch, call);
        const char *service = call_service(call);
        if (service && strchr(service, '.'))
            sketch_add_host(sketch, service);
        else if (!call_is_mail(call))
            sketcher->has_unnamed_service = true;
    }
    struct sketched *tool = &sketch->tools[map_get(&sketcher->seen, name)];
    if (!tool->reads && !tool->key_at && call_key(call))
        tool->key_at =
            sketch_format(sketch, "%s.%s", selector_source_names[call->cache->key_at.source],
                          call->cache->key_at.name);
}

static void read_record(void *context, struct record *record)
{
    struct run_sketcher *sketcher = context;
    if (record->kind != RECORD_REQUEST || !record->message)
        return;
    struct call *call = call_new(sketcher->none, record->message);
    if (call->tool->role != ROLE_READ)
        read_call(sketcher, call);
    call_free(call);
}

/* An agent shows its lookups only when something has gone wrong, so the episodes count too. */
static bool scan_traces(struct archive *archive, void (*visit)(void *, struct record *),
                        void *context, struct error *err)
{
    bool ok = store_scan(archive->store, CLEAN_TRACE, visit, context, err);
    for (size_t i = 0; ok && i < archive->journal.episode_count; i++)
        if (archive->journal.episodes[i].trace)
            ok =
                store_scan(archive->store, archive->journal.episodes[i].trace, visit, context, err);
    return ok;
}

bool sketch_run(struct sketch *sketch, const char *folder, struct error *err)
{
    struct archive *archive = archive_open(folder, err);
    if (!archive)
        return false;
    struct run_sketcher sketcher = { .sketch = sketch, .none = contracts_new() };
    struct result *result =
        scan_traces(archive, read_record, &sketcher, err) ? archive_result_new(archive, err) : NULL;
    bool ok = result;
    /* With hosts, the contract would not apply to the others. */
    if (sketcher.has_unnamed_service)
        sketch->host_count = 0;
    sketch->source = sketch_format(sketch, "the run in %s", folder);
    *ARRAY_PUSH(sketch->notes, sketch->note_count) =
        "It has only the calls that this run made. `probe --from` takes its samples from the run.";
    if (result)
        sketch_questions(sketch, &sketcher.seen, result);
    result_free(result);
    map_release(&sketcher.seen);
    contracts_free(sketcher.none);
    archive_close(archive);
    return ok;
}

struct usage {
    struct sketch *sketch;
    bool *used; /* for each of its tools */
    struct map seen;
    const char *stray; /* the first call that is none of them, or NULL */
};

static bool is_called_by(const struct sketched *tool, const struct message *request)
{
    if (tool->address == ADDRESS_MCP)
        return text_equal(request->method, MCP_METHOD) && text_equal(tool->route, request->target);
    return text_equal(tool->method, request->method) &&
           route_matches(tool->route, request->target, NULL);
}

static void note_use(void *context, struct record *record)
{
    struct usage *usage = context;
    const struct message *request = record->message;
    if (record->kind != RECORD_REQUEST || !request)
        return;
    struct digest address = digest_pair(digest_text(request->method), path_digest(request->target));
    if (map_get(&usage->seen, address) != NOWHERE)
        return;
    map_put(&usage->seen, address, 0);
    const struct sketched *tools = usage->sketch->tools;
    size_t best = NOWHERE;
    for (size_t i = 0; i < usage->sketch->tool_count; i++)
        if (is_called_by(&tools[i], request) &&
            (best == NOWHERE ||
             route_specificity(tools[i].route) > route_specificity(tools[best].route)))
            best = i;
    if (best != NOWHERE)
        usage->used[best] = true;
    else if (!usage->stray)
        usage->stray = sketch_format(usage->sketch, "%s %.*s", request->method,
                                     (int)strcspn(request->target, "?"), request->target);
}

bool sketch_keep_used(struct sketch *sketch, const char *folder, struct error *err)
{
    struct archive *archive = archive_open(folder, err);
    if (!archive)
        return false;
    struct usage usage = { .sketch = sketch, .used = xcalloc(sketch->tool_count, sizeof(bool)) };
    bool ok = scan_traces(archive, note_use, &usage, err);
    size_t kept = 0;
    for (size_t i = 0; i < sketch->tool_count; i++)
        if (usage.used[i])
            sketch->tools[kept++] = sketch->tools[i];
    *ARRAY_PUSH(sketch->notes, sketch->note_count) = sketch_format(
        sketch, "The run in %s used %zu of its %zu operations%s%s.", folder, kept,
        sketch->tool_count, usage.stray ? ", and made calls that it lacks, such as " : "",
        usage.stray ? usage.stray : "");
    sketch->tool_count = kept;
    free(usage.used);
    map_release(&usage.seen);
    archive_close(archive);
    return ok;
}
