/* Writes a sketch as a contract. The rule for each line: it is live only if the judge is then at
 * least as careful as it is with no contract, or the source's own words say that a POST only reads.
 * All else is a comment, for the user to confirm. */
#include "commands/init/sketch.h"
#include "contracts/fields.h"
#include "contracts/reader.h"
#include "contracts/route.h"
#include "contracts/spelling.h"
#include "contracts/yaml_text.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>

enum { SUMMARY_CAP = 88, NOTE_CAP = 300, SAMPLE_CAP = 400, TAIL_ROOM = 1024 };

static const char preface[] =
    "#\n"
    "# It loads as it is and adds no guarantee. Each CONFIRM is something that only the service's\n"
    "# own documentation can settle: where the answer is yes, uncomment what stands below it.\n"
    "# Until its key is confirmed, a retry of a write counts as unsupported even with a key.\n"
    "# `retrytrap probe` tests what you confirm against a server, with each write's sample.\n";

/* What is worked out for one tool of the sketch. */
struct entry {
    const char *name;   /* once it has been written */
    size_t write;       /* for a GET: the write that it most likely shows, or NOWHERE */
    bool shared;        /* other writes lie at or above its path too */
    size_t first, next; /* a write's GETs, as a chain */
    size_t last;
};

struct drafting {
    const struct sketch *sketch;
    struct entry *entries;
    struct pool pool;
    struct map names, addresses;
    struct buffer *out;
    size_t live, left_out;
};

/* Equal for routes that differ only in the names of parameters. Takes the first `len` bytes. */
static struct digest shape_of(const char *route, size_t len)
{
    struct buffer shape = { 0 };
    for (size_t i = 0; i < len; i += route[i] == '{' ? 1 + strcspn(route + i, "}") : 1)
        if (route[i] != '/' || i + 1 < len)
            buffer_add(&shape, route + i, 1);
    struct digest digest = digest_text(buffer_text(&shape));
    buffer_release(&shape);
    return digest;
}

static bool is_get(const struct sketched *tool)
{
    return tool->reads && text_equal(tool->method, "GET");
}

static bool is_reading_post(const struct sketched *tool)
{
    return tool->reads && text_equal(tool->method, "POST");
}

/* The HTTP writes, by the shapes of their routes. */
struct writes {
    struct map first, others;
    struct map above; /* the leading segments that a route goes on from with a literal one */
};

static void writes_add(struct writes *writes, const char *route, size_t index)
{
    struct digest shape = shape_of(route, strlen(route));
    map_put(map_get(&writes->first, shape) == NOWHERE ? &writes->first : &writes->others, shape,
            index);
    for (const char *slash = route; (slash = strchr(slash, '/')) && slash[1]; slash++)
        if (slash[1] != '{')
            map_put(&writes->above, shape_of(route, (size_t)(slash - route)), index);
}

static bool makes_things(const struct sketched *write)
{
    return text_equal(write->method, "POST") || text_equal(write->method, "PUT");
}

static void find_write(const struct sketch *sketch, const struct writes *writes, const char *route,
                       struct entry *entry)
{
    for (size_t len = strlen(route) + 1; len--;) {
        if (route[len] ? route[len] != '/' : len && route[len - 1] == '/')
            continue;
        struct digest shape = shape_of(route, len);
        size_t write = map_get(&writes->first, shape);
        /* /items/{id} would also take the calls to /items/export, which may have its own write. */
        entry->shared |=
            route[len] && route[len + 1] == '{' && map_get(&writes->above, shape) != NOWHERE;
        if (write == NOWHERE)
            continue;
        entry->shared |= entry->write != NOWHERE || map_get(&writes->others, shape) != NOWHERE;
        if (entry->write == NOWHERE ||
            (!makes_things(&sketch->tools[entry->write]) && makes_things(&sketch->tools[write])))
            entry->write = write;
    }
}

/* Gives each GET to the nearest write at or above its path, one that makes things if any does. */
static void pair_lookups(struct drafting *drafting)
{
    const struct sketch *sketch = drafting->sketch;
    struct entry *entries = drafting->entries;
    struct writes writes = { 0 };
    for (size_t i = 0; i < sketch->tool_count; i++) {
        const struct sketched *tool = &sketch->tools[i];
        entries[i] = (struct entry){ .write = NOWHERE, .first = NOWHERE, .next = NOWHERE };
        if (tool->address == ADDRESS_HTTP && !tool->reads)
            writes_add(&writes, tool->route, i);
    }
    for (size_t i = 0; i < sketch->tool_count; i++) {
        if (is_get(&sketch->tools[i]))
            find_write(sketch, &writes, sketch->tools[i].route, &entries[i]);
        if (entries[i].write == NOWHERE)
            continue;
        struct entry *write = &entries[entries[i].write];
        *(write->first == NOWHERE ? &write->first : &entries[write->last].next) = i;
        write->last = i;
    }
    map_release(&writes.first);
    map_release(&writes.others);
    map_release(&writes.above);
}

static const char *unique_name(struct drafting *drafting, const struct sketched *tool)
{
    struct buffer stem = { 0 };
    name_add_words(&stem, tool->name, "_-./");
    if (!stem.len) {
        name_add_words(&stem, tool->method, "");
        name_add_words(&stem, stem.len ? "" : "tool", "");
        name_add_words(&stem, tool->route, "");
        lowered(stem.data);
    }
    char *name = xstrdup(buffer_text(&stem));
    for (;;) {
        char *folded = lowered(xstrdup(name));
        struct digest digest = digest_text(folded);
        free(folded);
        size_t uses = map_get(&drafting->names, digest);
        map_put(&drafting->names, digest, uses == NOWHERE ? 1 : uses + 1);
        if (uses == NOWHERE)
            break;
        char *numbered = xformat("%s_%zu", name, uses + 1);
        free(name);
        name = numbered;
    }
    buffer_release(&stem);
    return pool_adopt(&drafting->pool, name);
}

static void add_address(struct buffer *out, const struct sketched *tool)
{
    static const char *const fields[] = { [ADDRESS_HTTP] = "http",
                                          [ADDRESS_MCP] = "mcp",
                                          [ADDRESS_GRAPHQL] = "graphql",
                                          [ADDRESS_SMTP] = "smtp" };
    char *text = tool->method ? xformat("%s %s", tool->method, tool->route) : xstrdup(tool->route);
    buffer_printf(out, "%s: ", fields[tool->address]);
    yaml_add_text(out, text);
    buffer_add_text(out, "\n");
    free(text);
}

/* Why the tool cannot be declared, lent from `err` or static; or NULL. The loader decides. */
static const char *why_undeclarable(struct drafting *drafting, const struct sketched *tool,
                                    const char *name, struct error *err)
{
    char *method = lowered(
        xformat("%s %s", tool->method ? tool->method : "", tool->action ? tool->action : ""));
    struct digest address =
        digest_pair(digest_pair(digest_number(tool->address), digest_text(method)),
                    shape_of(tool->route, strlen(tool->route)));
    free(method);
    if (map_get(&drafting->addresses, address) != NOWHERE)
        return "a tool above matches the same calls";
    map_put(&drafting->addresses, address, 0);
    if (tool->method && path_has_segment(tool->route, "graphql"))
        return "GraphQL is told apart by its fields; declare each with graphql: FIELD";
    if (strchr(tool->route, '*'))
        return "a * in a route would stand for other routes";
    struct contracts *trial = contracts_new();
    struct buffer text = { 0 };
    buffer_printf(&text, "contract: %d\ntools:\n \"%s\":\n  ", CONTRACT_FORMAT, name);
    add_address(&text, tool);
    bool loads = contracts_parse(trial, "", text.data, text.len, err);
    buffer_release(&text);
    contracts_free(trial);
    return loads ? NULL : err->message + strcspn(err->message, " ");
}

/* Starts a tool. Each of its lines begins with `margin`. */
static void add_head(struct buffer *out, const struct sketched *tool, const char *name,
                     const char *margin)
{
    buffer_add_text(out, margin);
    yaml_add_text(out, name);
    buffer_add_text(out, ":");
    if (tool->summary && *tool->summary) {
        /* Behind the name, where uncommenting a line can never turn it into a setting. */
        buffer_add_text(out, "  # ");
        yaml_add_prose(out, tool->summary, SUMMARY_CAP);
    }
    buffer_printf(out, "\n%s  ", margin);
    add_address(out, tool);
    if (tool->action) {
        buffer_printf(out, "%s  when:\n%s    header." ACTION_HEADER ": ", margin, margin);
        yaml_add_text(out, tool->action);
        buffer_add_text(out, "\n");
    }
}

static void add_setting(struct buffer *out, const char *field, json_t *value, const char *remark)
{
    buffer_printf(out, "    # %s: ", field);
    yaml_add_value(out, value);
    buffer_printf(out, "%s\n", remark);
    json_decref(value);
}

static void add_sample(struct buffer *out, const struct sketched *tool)
{
    json_t *path = json_object(), *sample = json_object();
    for (const char *at = tool->route; tool->method && (at = strchr(at, '{')); at++)
        json_object_setn_new(path, at + 1, strcspn(at + 1, "}"), json_string(UNKNOWN_VALUE));
    if (json_object_size(path))
        json_object_set(sample, "path", path);
    json_decref(path);
    json_object_update(sample, tool->sample);
    struct buffer line = { 0 };
    add_setting(&line, "sample", sample, "");
    if (line.len <= SAMPLE_CAP)
        buffer_add(out, line.data, line.len);
    buffer_release(&line);
}

static void add_write(struct buffer *out, const struct sketched *tool, const char *name)
{
    buffer_add_text(out, "\n");
    add_head(out, tool, name, "  ");
    if (tool->key_at) {
        buffer_add_text(out,
                        "    # CONFIRM: does the same key give one effect, and for how long?\n");
        add_setting(out, "key", json_pack("{s:o}", "at", jstring(tool->key_at)),
                    "  # add its retention, such as retention: 24h");
    }
    if (text_equal(tool->method, "PUT") || text_equal(tool->method, "DELETE"))
        buffer_add_text(out,
                        "    # CONFIRM: does a repeat make a second effect, against HTTP's rule?\n"
                        "    # idempotent: false\n");
    else if (tool->claims_idempotent)
        buffer_add_text(out,
                        "    # CONFIRM: is the server right that a repeat makes no second effect?\n"
                        "    # idempotent: true\n");
    if (tool->effect_id) {
        buffer_add_text(out, "    # CONFIRM: is this new for each effect?\n");
        add_setting(out, "effect_id", jformat("reply.%s", tool->effect_id), "");
    }
    if (tool->sample)
        add_sample(out, tool);
    buffer_add_text(out, tool->questions ? tool->questions : "");
}

/* A declared lookup shows one write, while an undeclared one is held against all that it may show.
 * So it is live only where there is just one. */
static void add_lookup(struct buffer *out, const struct sketched *tool, const char *name,
                       const char *write, bool live)
{
    const char *margin = live ? "  " : "  # ";
    if (!live)
        buffer_add_text(out, tool->method
                                 ? "  # CONFIRM: is this the one write that it shows?\n"
                                 : "\n  # CONFIRM: does it only read, as the server says, and show "
                                   "this one write?\n");
    add_head(out, tool, name, margin);
    buffer_printf(out, "%s  looks_up: ", margin);
    yaml_add_text(out, write);
    buffer_add_text(out, "\n");
    if (live)
        buffer_add_text(out, "    # CONFIRM: does it show a finished write at once, every time?\n"
                             "    # evidence: fresh\n");
}

static void add_read(struct buffer *out, const struct sketched *tool, const char *name)
{
    buffer_add_text(out, "\n");
    add_head(out, tool, name, "  ");
    buffer_add_text(out,
                    "    read: true  # by its name; remove this line if it changes something\n");
}

/* Adds a write or a plain read if `write` is NULL, else a lookup of it. */
static void add_tool(struct drafting *drafting, size_t index, const char *write)
{
    const struct sketched *tool = &drafting->sketch->tools[index];
    struct entry *entry = &drafting->entries[index];
    if (drafting->left_out) {
        drafting->left_out++;
        return;
    }
    struct buffer text = { 0 };
    struct error err;
    const char *name = unique_name(drafting, tool),
               *reason = why_undeclarable(drafting, tool, name, &err);
    bool live = !reason && (!write || (is_get(tool) && !entry->shared));
    if (reason) {
        buffer_add_text(&text, "\n  # Not declared: ");
        if (tool->method) {
            yaml_add_prose(&text, tool->method, SUMMARY_CAP);
            buffer_add_text(&text, " ");
        }
        yaml_add_prose(&text, tool->route, SUMMARY_CAP);
        buffer_add_text(&text, " (");
        yaml_add_prose(&text, reason, NOTE_CAP);
        buffer_add_text(&text, ")\n");
    } else if (write) {
        add_lookup(&text, tool, name, write, live);
    } else if (tool->reads) {
        add_read(&text, tool, name);
    } else {
        add_write(&text, tool, name);
    }
    if (drafting->live + live <= CONTRACT_TOOL_CAP &&
        buffer_add_capped(drafting->out, text.data, text.len, CONTRACT_SIZE_CAP - TAIL_ROOM)) {
        drafting->live += live;
        entry->name = live ? name : NULL;
    } else {
        drafting->left_out++;
    }
    buffer_release(&text);
}

static void add_tools(struct drafting *drafting)
{
    const struct sketch *sketch = drafting->sketch;
    const struct entry *entries = drafting->entries;
    const char *some_write = NULL;
    for (size_t i = 0; i < sketch->tool_count; i++) {
        if (sketch->tools[i].reads)
            continue;
        add_tool(drafting, i, NULL);
        some_write = some_write ? some_write : entries[i].name;
        for (size_t get = entries[i].first; entries[i].name && get != NOWHERE;
             get = entries[get].next)
            add_tool(drafting, get, entries[i].name);
    }
    for (size_t i = 0; some_write && i < sketch->tool_count; i++)
        if (is_reading_post(&sketch->tools[i]))
            add_tool(drafting, i, NULL);
        else if (sketch->tools[i].reads && !is_get(&sketch->tools[i]))
            add_tool(drafting, i, some_write);
    if (drafting->left_out)
        buffer_printf(drafting->out,
                      "\n  # A contract holds %d tools and 1 MiB. %zu more did not fit, and are "
                      "judged as with no contract.\n",
                      CONTRACT_TOOL_CAP, drafting->left_out);
}

static void add_top(const struct sketch *sketch, struct buffer *out)
{
    buffer_add_text(out, "# Drafted by `retrytrap init` from ");
    yaml_add_prose(out, sketch->source, NOTE_CAP);
    buffer_printf(out, ".\n%s", preface);
    for (size_t i = 0; i < sketch->note_count; i++) {
        buffer_add_text(out, i ? "# " : "#\n# ");
        yaml_add_prose(out, sketch->notes[i], NOTE_CAP);
        buffer_add_text(out, "\n");
    }
    buffer_printf(out, "contract: %d\n", CONTRACT_FORMAT);
    struct buffer name = { 0 };
    name_add_words(&name, sketch->title, "-.");
    if (name.len) {
        buffer_add_text(out, "name: ");
        yaml_add_text(out, lowered(name.data));
        buffer_add_text(out, "\n");
    }
    buffer_release(&name);
    for (size_t i = 0; i < sketch->host_count; i++)
        buffer_printf(out, "%s%s%s", i ? ", " : "hosts: [", sketch->hosts[i],
                      i + 1 == sketch->host_count ? "]\n" : "");
    buffer_add_text(out, "tools:");
}

bool draft_write(const struct sketch *sketch, struct buffer *out, struct error *err)
{
    struct drafting drafting = { .sketch = sketch,
                                 .entries = xcalloc(sketch->tool_count, sizeof(struct entry)),
                                 .out = out };
    struct contracts *trial = contracts_new();
    pair_lookups(&drafting);
    add_top(sketch, out);
    add_tools(&drafting);
    if (sketch->questions)
        buffer_add_capped(out, sketch->questions, strlen(sketch->questions), CONTRACT_SIZE_CAP);
    bool ok = drafting.live
                  ? contracts_parse(trial, "the draft", out->data, out->len, err)
                  : error_set(err, "%s has no write that a contract could describe%s%s",
                              sketch->source, sketch->note_count ? ". " : "",
                              sketch->note_count ? sketch->notes[sketch->note_count - 1] : "");
    contracts_free(trial);
    free(drafting.entries);
    pool_release(&drafting.pool);
    map_release(&drafting.names);
    map_release(&drafting.addresses);
    return ok;
}
