#include "contracts/read_mock.h"

#include "contracts/fields.h"
#include "contracts/read_place.h"
#include "contracts/template.h"

#include <stdlib.h>
#include <strings.h>

static bool check_template(struct reader *reader, const struct node *node)
{
    for (size_t i = 0; i < node->count; i++)
        if (!check_template(reader, &node->children[i]))
            return false;
    return template_check(node->value, reader->err) ||
           reader_fail(reader, node, "%s", reader->err->message);
}

bool read_template(struct reader *reader, const struct node *node, json_t **out)
{
    if (node)
        *out = pool_hold(reader->pool, node->value);
    return !node || check_template(reader, node);
}

static bool read_record(struct reader *reader, const struct node *node, json_t **out)
{
    return !node || (expect_mapping(reader, node) && read_template(reader, node, out));
}

static bool read_cases(struct reader *reader, const struct node *node, struct tool *tool)
{
    const struct node *items = node_items(node, &tool->mock.case_count);
    tool->mock.cases = pool_alloc(reader->pool, tool->mock.case_count, sizeof(*tool->mock.cases));
    for (size_t i = 0; i < tool->mock.case_count; i++) {
        const struct node *fields[CASE_FIELD_COUNT] = { 0 };
        struct mock_case *out = &tool->mock.cases[i];
        if (!read_fields(reader, &items[i], case_field_names, fields))
            return false;
        if (!fields[CASE_FIELD_WHEN] || !fields[CASE_FIELD_RECORD])
            return reader_fail(reader, &items[i], "each of cases needs when and record");
        if (!read_conditions(reader, fields[CASE_FIELD_WHEN],
                             (struct place){ "when", tool, IN_REQUEST }, &out->when) ||
            !read_record(reader, fields[CASE_FIELD_RECORD], &out->record))
            return false;
    }
    return true;
}

static bool check_mock_fits_role(struct reader *reader, const struct node **fields,
                                 const struct tool *tool)
{
    for (size_t i = 0; i < MOCK_FIELD_COUNT; i++)
        if (fields[i] && !(mock_field_roles[i] & BIT(tool->role)))
            return reader_fail(
                reader, fields[i], "mock.%s is for %s, and %s is not one", mock_field_names[i],
                mock_field_roles[i] == FOR_WRITES ? "writes" : "lookups", tool->name);
    return true;
}

static bool read_id(struct reader *reader, const struct node *node, struct tool *tool)
{
    if (!node)
        return true;
    if (!expect_scalar(reader, node) || !read_template(reader, node, &tool->mock.id))
        return false;
    return template_counts(node->text) ||
           reader_fail(reader, node, "mock.id needs ${n}, or every record would have the same id");
}

bool read_mock(struct reader *reader, const struct node *node, struct tool *tool)
{
    const struct node *fields[MOCK_FIELD_COUNT] = { 0 };
    if (!read_fields(reader, node, mock_field_names, fields) ||
        !check_mock_fits_role(reader, fields, tool))
        return false;
    const struct node *input = fields[MOCK_FIELD_INPUT];
    if (input && !expect_mapping(reader, input))
        return false;
    if (fields[MOCK_FIELD_TEXT] && !expect_scalar(reader, fields[MOCK_FIELD_TEXT]))
        return false;
    if (input)
        tool->mock.input = pool_hold(reader->pool, input->value);
    return read_number(reader, fields[MOCK_FIELD_STATUS], 200, 599, &tool->mock.status) &&
           read_template(reader, fields[MOCK_FIELD_REPLY], &tool->mock.reply) &&
           read_template(reader, fields[MOCK_FIELD_TEXT], &tool->mock.text) &&
           read_errors(reader, fields[MOCK_FIELD_ERRORS], tool->mock.errors) &&
           read_id(reader, fields[MOCK_FIELD_ID], tool) &&
           read_record(reader, fields[MOCK_FIELD_FIELDS], &tool->mock.fields) &&
           read_record(reader, fields[MOCK_FIELD_RECORD], &tool->mock.record) &&
           read_cases(reader, fields[MOCK_FIELD_CASES], tool) &&
           read_flag(reader, fields[MOCK_FIELD_NEWEST_FIRST], &tool->mock.newest_first);
}

static bool refuse_write_name(struct reader *reader, const struct node *node, const char *field,
                              const struct contract *contract)
{
    const char **writes = xcalloc(contract->tool_count + 1, sizeof(*writes));
    for (size_t i = 0, count = 0; i < contract->tool_count; i++)
        if (contract->tools[i]->role == ROLE_WRITE)
            writes[count++] = contract->tools[i]->name;
    if (*writes)
        word_parse(writes, node->text, "write tool", reader->err);
    else
        error_format(reader->err, "%s must name a write, and this contract has none", field);
    free(writes);
    return reader_fail(reader, node, "%s", reader->err->message);
}

bool read_write_name(struct reader *reader, const struct node *node, const char *field,
                     const struct contract *contract, const struct tool **out)
{
    if (!expect_scalar(reader, node))
        return false;
    for (size_t i = 0; i < contract->tool_count; i++) {
        const struct tool *tool = *out = contract->tools[i];
        if (strcasecmp(tool->name, node->text) != 0)
            continue;
        if (tool->unlisted)
            return reader_fail(reader, node, "%s must name one write, and %s stands for many",
                               field, tool->name);
        return tool->role == ROLE_WRITE ||
               reader_fail(reader, node, "%s must name a write, and %s is not one", field,
                           tool->name);
    }
    return refuse_write_name(reader, node, field, contract);
}

static bool read_references(struct reader *reader, const struct node *node, struct place place,
                            struct references *out)
{
    if (!node)
        return true;
    if (!expect_mapping(reader, node))
        return false;
    out->count = node->count;
    out->items = pool_alloc(reader->pool, out->count, sizeof(*out->items));
    for (size_t i = 0; i < out->count; i++)
        if (!read_key_selector(reader, &node->children[i], place, &out->items[i].id) ||
            !read_write_name(reader, &node->children[i], place.field, place.tool->contract,
                             &out->items[i].maker))
            return false;
    return true;
}

bool read_mock_references(struct reader *reader, const struct node *node, struct tool *tool)
{
    const struct node *fields[MOCK_FIELD_COUNT] = { 0 };
    return read_fields(reader, node, mock_field_names, fields) &&
           read_references(reader, fields[MOCK_FIELD_NEEDS],
                           (struct place){ "needs", tool, IN_REQUEST }, &tool->mock.needs) &&
           read_references(reader, fields[MOCK_FIELD_UPDATES],
                           (struct place){ "updates", tool, IN_REQUEST }, &tool->mock.updates);
}

static bool read_error(struct reader *reader, const struct node *node, enum refusal_kind kind,
                       struct error_reply *out)
{
    const struct node *fields[ERROR_FIELD_COUNT] = { 0 };
    if (!read_fields(reader, node, error_field_names, fields) ||
        !read_number(reader, fields[ERROR_FIELD_STATUS], 200, 599, &out->status))
        return false;
    if (kind == REFUSAL_CONFLICT && out->status && out->status != 409)
        return reader_fail(reader, fields[ERROR_FIELD_STATUS], "the status of a conflict is 409");
    return read_template(reader, fields[ERROR_FIELD_REPLY], &out->reply);
}

bool read_errors(struct reader *reader, const struct node *node,
                 struct error_reply out[REFUSAL_COUNT])
{
    const struct node *fields[REFUSAL_COUNT] = { 0 };
    bool ok = read_fields(reader, node, refusal_names, fields);
    for (enum refusal_kind kind = 0; ok && kind < REFUSAL_COUNT; kind++)
        ok = read_error(reader, fields[kind], kind, &out[kind]);
    return ok;
}
