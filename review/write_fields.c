#include "review/write_fields.h"

#include "contracts/batch.h"
#include "contracts/call_internal.h"
#include "contracts/fields.h"
#include "contracts/route.h"
#include "contracts/spelling.h"
#include "contracts/value.h"
#include "support/json.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum { MOST_FIELDS = 256, DEEPEST = 6, LONGEST_NAME = 64, LONGEST_VALUE = 200 };
enum { MOST_SHARED = 6, MOST_INTENTS = 50 };

const struct tool *stored_write_tool(struct stored_write write)
{
    return tool_of(write.trace->history.attempts[write.attempt].tool);
}

struct stored_write intended_write(const struct part_source *source, size_t intent)
{
    const struct review *review = source->review;
    const struct intents *intents = source->judged->intents;
    const struct trace *clean = &review->clean.trace;
    for (size_t i = 0; i < review->clean_run_count; i++)
        if (intents == &review->clean_runs[i]->intents)
            clean = &review->clean_runs[i]->clean.trace;
    return (struct stored_write){ clean, (size_t)(intents->items[intent].first -
                                                  clean->history.attempts) };
}

struct stored_write first_write(const struct part_source *source, size_t operation)
{
    const struct operation *own = &source->judged->verdict.linking.operations[operation];
    return own->attempt_count ? (struct stored_write){ &source->judged->trace, own->first }
                              : intended_write(source, own->intent);
}

static bool can_be_selected(const char *name)
{
    size_t len = 0;
    while (isalnum((unsigned char)name[len]) || (name[len] && strchr("_-$@", name[len])) ||
           name[len] & 0x80)
        len++;
    return len && len <= LONGEST_NAME && !name[len];
}

static json_t *short_text_new(const json_t *value)
{
    char *text = value_text(value);
    json_t *kept = strlen(text) <= LONGEST_VALUE
                       ? jstring(text)
                       : jformat("%.*s%" PRIx64, LONGEST_VALUE, text, digest_text(text).high);
    free(text);
    return kept;
}

static void add_members(json_t *fields, const char *place, json_t *object, int depth)
{
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        if (!can_be_selected(name) || json_is_null(value) ||
            json_object_size(fields) == MOST_FIELDS)
            continue;
        char *selector = xformat("%s.%s", place, name);
        if (json_is_object(value) && depth < DEEPEST)
            add_members(fields, selector, value, depth + 1);
        else
            json_object_set_new(fields, selector, short_text_new(value));
        free(selector);
    }
}

static void remove_under(json_t *fields, struct selector at)
{
    char *start = xformat("%s.%s", selector_source_names[at.source], at.name);
    size_t len = strlen(start);
    const char *selector;
    json_t *value;
    void *next;
    json_object_foreach_safe (fields, next, selector, value) {
        if (text_starts(selector, start) && (!*at.name || !selector[len] || selector[len] == '.'))
            json_object_del(fields, selector);
    }
    free(start);
}

static void add_call(json_t *fields, struct call *call)
{
    const struct tool *tool = call->tool;
    if (*tool->route == '/' && !tool->graphql) {
        char *route = route_spelled_new(tool->route);
        json_t *parameters = json_object();
        route_matches(route, call->request->target, parameters);
        add_members(fields, selector_source_names[SOURCE_PATH], parameters, 0);
        add_members(fields, selector_source_names[SOURCE_QUERY],
                    call_exact_part(call, SOURCE_QUERY), 0);
        json_decref(parameters);
        free(route);
    }
    add_members(fields, selector_source_names[SOURCE_BODY], call_outline(call), 0);
    if (call_key(call))
        remove_under(fields, call->cache->key_at);
    for (size_t i = 0; i < tool->ignore.count; i++)
        remove_under(fields, tool->ignore.items[i]);
}

json_t *write_fields_new(const struct review *review, struct stored_write write)
{
    json_t *fields = json_object();
    struct message *request = review_request_new(review, write.trace, write.attempt);
    if (!request)
        return fields;
    struct call *call = call_new_as(stored_write_tool(write), request);
    struct write_items items = write_items_of(call);
    size_t item = write.attempt - history_call(&write.trace->history, write.attempt)->first;
    if (item < items.count)
        add_call(fields, items.at[item].call);
    write_items_release(&items);
    call_free(call);
    message_free(request);
    return fields;
}

static json_t *intended_fields_new(const struct part_source *source, const struct tool *tool)
{
    const struct intents *intents = source->judged->intents;
    json_t *all = json_array();
    for (size_t i = 0; intents && i < intents->count && json_array_size(all) < MOST_INTENTS; i++)
        if (intents->items[i].first->tool == &tool->promises && !intents->items[i].repeats)
            json_array_append_new(all, write_fields_new(source->review, intended_write(source, i)));
    return all;
}

static bool agree_on(const json_t *a, const json_t *b, const char *selector)
{
    const json_t *left = json_object_get(a, selector), *right = json_object_get(b, selector);
    return left == right || json_equal(left, right);
}

static bool varies_among(const json_t *writes, const char *selector)
{
    for (size_t i = 1; i < json_array_size(writes); i++)
        if (!agree_on(json_array_get(writes, 0), json_array_get(writes, i), selector))
            return true;
    return false;
}

struct write_comparison compare_writes(const struct part_source *source, struct stored_write first,
                                       struct stored_write second)
{
    struct write_comparison both = { .first = write_fields_new(source->review, first),
                                     .second = write_fields_new(source->review, second),
                                     .shared = json_array(),
                                     .differing = json_array(),
                                     .intended =
                                         intended_fields_new(source, stored_write_tool(first)) };
    const char *selector;
    json_t *value, *constant = json_array();
    json_object_foreach (both.first, selector, value)
        json_array_append_new(!agree_on(both.first, both.second, selector) ? both.differing
                              : varies_among(both.intended, selector)      ? both.shared
                                                                           : constant,
                              jstring(selector));
    json_object_foreach (both.second, selector, value)
        if (!json_object_get(both.first, selector))
            json_array_append_new(both.differing, jstring(selector));
    json_array_extend(both.shared, constant);
    json_decref(constant);
    while (json_array_size(both.shared) > MOST_SHARED)
        json_array_remove(both.shared, json_array_size(both.shared) - 1);
    return both;
}

void write_comparison_release(struct write_comparison *comparison)
{
    json_decref(comparison->first);
    json_decref(comparison->second);
    json_decref(comparison->shared);
    json_decref(comparison->differing);
    json_decref(comparison->intended);
}

static bool agree_on_all(const json_t *a, const json_t *b, const json_t *selectors)
{
    for (size_t i = 0; i < json_array_size(selectors); i++)
        if (!agree_on(a, b, json_string_value(json_array_get(selectors, i))))
            return false;
    return true;
}

bool keeps_intents_apart(const struct write_comparison *comparison, const json_t *selectors)
{
    const json_t *writes = comparison->intended;
    for (size_t i = 0; i < json_array_size(writes); i++)
        for (size_t j = 0; j < i; j++)
            if (agree_on_all(json_array_get(writes, i), json_array_get(writes, j), selectors))
                return false;
    return true;
}
