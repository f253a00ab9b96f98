#include "tests/unit/check.h"
#include "tests/unit/judge/fields.h"

static const struct search_case {
    const char *name, *fields, *sought, *value;
    size_t named;
    bool found;
} searches[] = {
    { "an empty reply", "-", "id", "1", 0, false },
    { "its only field", "id:1", "id", "1", 1, true },
    { "that field with another value", "id:1", "id", "2", 1, false },
    { "that value under another name", "total:1", "id", "1", 0, false },
    { "an item of a list", "id:1,tag[]:c,tag[]:a,state:new,tag[]:b", "tag[]", "b", 3, true },
    { "an item that the list lacks", "id:1,tag[]:c,tag[]:a,state:new", "tag[]", "b", 2, false },
};

static void finds_as_stated(void **state)
{
    const struct search_case *row = *state;
    struct field_facts fields = fields_from(row->fields);
    const struct field_fact sought = field_from(row->sought, row->value);
    struct field_facts named = field_facts_named(&fields, sought.name);
    assert_int_equal(named.count, row->named);
    assert_int_equal(field_facts_have(&fields, &sought), row->found);
    assert_int_equal(field_facts_have(&named, &sought), row->found);
    for (size_t i = 0; i < fields.count; i++)
        assert_true(field_facts_have(&fields, &fields.items[i]));
    free(fields.items);
}

static const struct amount_case {
    const char *name, *fields;
    bool has_amount;
} amounts[] = {
    { "a price", "sku:pen,price:2.5", true },
    { "a number that is an id", "order_id:41", false },
    { "one that is about the call", "version:3", false },
    { "one in a header", "X-Retries:2", false },
};

static void has_an_amount_as_stated(void **state)
{
    const struct amount_case *row = *state;
    struct field_facts fields = fields_from(row->fields);
    assert_int_equal(field_facts_have_amount(&fields), row->has_amount);
    free(fields.items);
}

int main(void)
{
    int failed = 0;
    RUN_ROWS(failed, searches, finds_as_stated);
    RUN_ROWS(failed, amounts, has_an_amount_as_stated);
    return failed != 0;
}
