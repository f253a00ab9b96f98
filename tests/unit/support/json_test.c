#include "support/json.h"

#include "tests/unit/check.h"

#include <stdlib.h>
#include <string.h>

static const struct parse_case {
    const char *name, *text, *dumped;
} texts[] = {
    { "spaces", "{ \"a\" : [1, true] }\r\n", "{\"a\":[1,true]}" },
    { "a BOM", "\xef\xbb\xbf[]", "[]" },
    { "a price", "19.99", "19.99" },
    { "a NUL", "\"a\\u0000b\"", "\"a\\u0000b\"" },
    { "nothing", "", NULL },
    { "only a BOM", "\xef\xbb\xbf", NULL },
    { "a cut text", "{\"a\":", NULL },
    { "two texts", "{} {}", NULL },
};

static void parses_and_dumps(void **state)
{
    const struct parse_case *row = *state;
    json_t *value = jparse(row->text, strlen(row->text));
    assert_int_equal(value != NULL, row->dumped != NULL);
    if (!value)
        return;
    char *dumped = jdump(value);
    assert_string_equal(dumped, row->dumped);
    free(dumped);
    json_decref(value);
}

static void any_bytes_make_a_string(void **state)
{
    (void)state;
    json_t *mended = jstring_bytes("\xc3\xa9\0\xff", 4), *empty = jstring_bytes(NULL, 0);
    assert_int_equal(json_string_length(mended), 6);
    assert_memory_equal(json_string_value(mended), "\xc3\xa9\0\xef\xbf\xbd", 6);
    assert_string_equal(json_string_value(empty), "");
    assert_ptr_equal(jstring(NULL), json_null());
    json_decref(mended);
    json_decref(empty);
}

static void getters_take_any_value(void **state)
{
    (void)state;
    json_t *object = json_pack("{s:s,s:i,s:b,s:[i,s]}", "s", "x", "n", 3, "b", 1, "l", 1, "y");
    assert_true(jget_is(object, "s", "x") && jget_int(object, "n") == 3 && jget_bool(object, "b"));
    assert_false(jget_is(object, "s", "y") || jget_int(object, "s") || jget_bool(object, "n"));
    assert_false(jget_text(object, "n") || jget_text(NULL, "s") || jget_is(NULL, "s", "x"));
    assert_true(jarray_has(json_object_get(object, "l"), "y"));
    assert_false(jarray_has(json_object_get(object, "l"), "1") || jarray_has(object, "x"));
    json_decref(object);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(any_bytes_make_a_string),
                                        cmocka_unit_test(getters_take_any_value) };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, texts, parses_and_dumps);
    return failed != 0;
}
