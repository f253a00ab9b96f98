#include "contracts/read_sample.h"

#include "contracts/call.h"
#include "contracts/fields.h"
#include "contracts/read_mock.h"
#include "contracts/read_place.h"
#include "contracts/route.h"

#include <string.h>

/* A route that ends in ** and GraphQL do not say where to send it. */
static bool check_path(struct reader *reader, const struct node *sample, const struct node *path,
                       const struct tool *tool)
{
    if (!tool->unlisted && !(tool->graphql && path))
        return !path || expect_mapping(reader, path);
    const char *text = path ? path->text : NULL;
    if (text && *text == '/' && !strchr(text, '?') &&
        (!tool->unlisted || path_within(text, tool->route)))
        return true;
    return reader_fail(reader, path ? path : sample,
                       "the sample of %s needs a whole path with no query, such as path: %.200s%s",
                       tool->name, tool->route, tool->unlisted ? "items" : "");
}

static bool check_parts(struct reader *reader, const struct node **fields, const struct tool *tool)
{
    bool mcp = text_equal(tool->method, MCP_METHOD);
    for (size_t i = 0; i < SAMPLE_FIELD_COUNT; i++) {
        bool anywhere = i == SAMPLE_FIELD_BODY || i == SAMPLE_FIELD_OTHER_SCOPE;
        if (!fields[i])
            continue;
        if (!anywhere && mcp != (i == SAMPLE_FIELD_META))
            return reader_fail(reader, fields[i], "the %s tool %s has no sample.%s",
                               mcp ? "MCP" : "HTTP", tool->name, sample_field_names[i]);
        if (i != SAMPLE_FIELD_PATH && (i != SAMPLE_FIELD_BODY || mcp) &&
            !expect_mapping(reader, fields[i]))
            return false;
    }
    return !fields[SAMPLE_FIELD_BODY] || !fields[SAMPLE_FIELD_FORM] ||
           reader_fail(reader, fields[SAMPLE_FIELD_FORM],
                       "a sample has a body or a form, not both");
}

bool read_sample(struct reader *reader, const struct node *node, struct tool *tool)
{
    const struct node *fields[SAMPLE_FIELD_COUNT] = { 0 };
    if (!node)
        return true;
    if (!read_fields(reader, node, sample_field_names, fields) ||
        !check_parts(reader, fields, tool) ||
        !check_path(reader, node, fields[SAMPLE_FIELD_PATH], tool))
        return false;
    const struct node *other = fields[SAMPLE_FIELD_OTHER_SCOPE];
    if (other && !tool->key.scope.count)
        return reader_fail(reader, other, "other_scope needs a key with a scope");
    tool->sample.request = pool_hold(reader->pool, json_object());
    json_decref(tool->sample.request);
    for (size_t i = 0; i < SAMPLE_FIELD_OTHER_SCOPE; i++) {
        json_t *part = NULL;
        if (!read_template(reader, fields[i], &part))
            return false;
        if (part)
            json_object_set(tool->sample.request, sample_field_names[i], part);
    }
    return read_conditions(reader, other, (struct place){ "other_scope", tool, IN_REQUEST },
                           &tool->sample.other_scope);
}
