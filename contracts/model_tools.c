#include "contracts/model_tools.h"

#include "contracts/read_guess.h"
#include "support/json.h"

/* Deep enough for messages[].tool_calls[].function, and for tools[].functionDeclarations[]. */
enum { CALL_DEPTH = 5, OFFER_DEPTH = 3, MOST_NAMED = 10 };

/* Every provider gives a tool a `name`, in its list of tools and in a call. */
static void add_names(json_t *names, json_t *value, int depth)
{
    const char *key;
    size_t index;
    json_t *member;
    if (jget_text(value, "name"))
        json_object_set_new(names, jget_text(value, "name"), json_true());
    json_object_foreach (depth ? value : NULL, key, member)
        add_names(names, member, depth - 1);
    json_array_foreach (depth ? value : NULL, index, member)
        add_names(names, member, depth - 1);
}

void model_tools_add(struct model_tools *tools, struct call *model_call)
{
    static const char *const turns[] = { "messages", "input", "contents" };
    json_t *body = call_part(model_call, SOURCE_BODY);
    if (!tools->offered)
        *tools = (struct model_tools){ json_object(), json_object(), false };
    add_names(tools->offered, json_object_get(body, "tools"), OFFER_DEPTH);
    for (size_t i = 0; i < COUNT(turns); i++)
        add_names(tools->called, json_object_get(body, turns[i]), CALL_DEPTH);
    tools->hidden |= jget_text(body, "previous_response_id") || jget_text(body, "conversation");
}

char *model_tools_unused_new(const struct model_tools *tools)
{
    struct buffer names = { 0 };
    size_t count = 0;
    const char *name;
    json_t *unused;
    json_object_foreach (tools->hidden ? NULL : tools->offered, name, unused)
        if (!json_object_get(tools->called, name) && !name_says_read(name) && count++ < MOST_NAMED)
            buffer_printf(&names, "%s%.64s", names.len ? ", " : "", name);
    if (count > MOST_NAMED)
        buffer_printf(&names, " and %zu more", count - MOST_NAMED);
    return count ? buffer_take(&names) : NULL;
}

void model_tools_release(struct model_tools *tools)
{
    json_decref(tools->offered);
    json_decref(tools->called);
}
