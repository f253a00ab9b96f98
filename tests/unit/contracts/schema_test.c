/* The schema, the manual and the shipped contracts agree with the loader. Run from the project's
 * root. */
#include "tests/unit/check.h"

#include "contracts/fields.h"
#include "support/embedded.h"
#include "support/file.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>

#define TOOL "definitions/tool/"
#define KEY TOOL "properties/key/properties/"

struct table {
    const char *name; /* where the schema has it, as an object's keys or a list */
    const char *const *words;
};

static const struct table tables[] = {
    { "properties/", top_field_names },
    { "properties/errors/properties/", refusal_names },
    { "definitions/error/properties/", error_field_names },
    { "definitions/case/properties/", case_field_names },
    { TOOL "properties/", tool_field_names },
    { TOOL "properties/mock/properties/", mock_field_names },
    { TOOL "properties/sample/properties/", sample_field_names },
    { TOOL "properties/answers/properties/", answer_field_names },
    { TOOL "properties/evidence/enum/", strength_names },
    { KEY, key_field_names },
    { KEY "repeat/enum/", key_repeat_names },
    { KEY "mismatch/enum/", key_mismatch_names },
    { KEY "in_flight/enum/", key_in_flight_names },
};

static json_t *schema;

/* Each step of the path ends in a slash. */
static json_t *schema_at(const char *path)
{
    json_t *at = schema;
    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1) {
        char *step = xmemdup(path, (size_t)(slash - path));
        at = json_object_get(at, step);
        free(step);
    }
    assert_non_null(at);
    return at;
}

static void has_the_same_words(void **state)
{
    const struct table *table = *state;
    const json_t *words = schema_at(table->name);
    size_t count = 0;
    for (; table->words[count]; count++)
        assert_true(json_object_get(words, table->words[count]) ||
                    jarray_has(words, table->words[count]));
    assert_int_equal(json_object_size(words) + json_array_size(words), count);
}

static void assert_pattern_offers(const char *path, const char *const *words, size_t count)
{
    struct buffer start = { 0 };
    for (size_t i = 0; i < count && words[i]; i++)
        buffer_printf(&start, "%s%s", i ? "|" : "^(", words[i]);
    buffer_add_text(&start, ")");
    assert_true(text_starts(jget_text(schema_at(path), "pattern"), start.data));
    buffer_release(&start);
}

static void patterns_and_limits_agree(void **state)
{
    (void)state;
    assert_pattern_offers(TOOL "properties/http/", contract_method_names, SIZE_MAX);
    assert_pattern_offers("definitions/requestSelector/", selector_source_names, SOURCE_REPLY);
    assert_int_equal(jget_int(schema_at("properties/contract/"), "const"), CONTRACT_FORMAT);
    assert_int_equal(jget_int(schema_at("properties/tools/"), "maxProperties"), CONTRACT_TOOL_CAP);
}

static void roles_agree(void **state)
{
    (void)state;
    const json_t *for_writes = schema_at(TOOL "then/propertyNames/not/enum/");
    const json_t *needs = schema_at(TOOL "dependencies/");
    for (size_t i = 0; i < TOOL_FIELD_COUNT; i++) {
        const char *name = tool_field_names[i];
        assert_int_equal(jarray_has(for_writes, name), tool_field_roles[i] == FOR_WRITES);
        assert_int_equal(json_object_get(needs, name) != NULL, tool_field_roles[i] == FOR_LOOKUPS);
    }
}

static void assert_loads(const char *origin, const char *text, size_t len)
{
    struct contracts *contracts = contracts_new();
    struct error err;
    if (!contracts_parse(contracts, origin, text, len, &err))
        fail_msg("%s", err.message);
    contracts_free(contracts);
}

static void the_manuals_examples_and_shipped_contracts_load(void **state)
{
    (void)state;
    static const char fence[] = "```yaml\n";
    struct buffer manual = { 0 };
    struct error err;
    assert_true(file_read("docs/contracts.md", CONTRACT_SIZE_CAP, &manual, &err));
    size_t examples = 0;
    for (const char *at = buffer_text(&manual); (at = strstr(at, fence)); examples++) {
        at += strlen(fence);
        assert_loads("example", at, strcspn(at, "`"));
    }
    assert_true(examples > 0);
    for (const struct embedded *file = shipped_contracts; file->name; file++) {
        assert_loads(file->name, file->data, file->len);
        assert_non_null(strstr(buffer_text(&manual), file->name));
    }
    buffer_release(&manual);
}

static void shipped_contracts_load_together_in_either_order(void **state)
{
    (void)state;
    size_t count = 0;
    while (shipped_contracts[count].name)
        count++;
    for (int backwards = 0; backwards < 2; backwards++) {
        struct contracts *contracts = contracts_new();
        struct error err;
        for (size_t i = 0; i < count; i++)
            if (!contracts_load(contracts, shipped_contracts[backwards ? count - 1 - i : i].name,
                                &err))
                fail_msg("%s", err.message);
        contracts_free(contracts);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_and_limits_agree),
        cmocka_unit_test(roles_agree),
        cmocka_unit_test(shipped_contracts_load_together_in_either_order),
        cmocka_unit_test(the_manuals_examples_and_shipped_contracts_load),
    };
    schema = json_load_file("contracts/contract.schema.json", JSON_REJECT_DUPLICATES, NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, tables, has_the_same_words);
    json_decref(schema);
    return failed != 0;
}
