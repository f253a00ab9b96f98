/* Whatever a source says, YAML reads back as that very text, or as a comment and nothing more. */
#include "tests/unit/check.h"

#include "contracts/yaml_text.h"
#include "contracts/yaml_tree.h"
#include "support/json.h"

static const char *const pieces[] = { "a",        "null",   "True",   "7",      " ",      ": ",
                                      " #",       "\n",     "\r",     "\t",     "\"",     "'",
                                      "\\",       "{",      "}",      "[",      ",",      "&",
                                      "*",        "!",      "%",      "-",      "<<",     "~",
                                      "\xc2\x85", "\u2028", "\ufeff", "\uffff", "\u00e9", "\x7f" };

static void assert_round_trip(const char *text)
{
    struct buffer yaml = { 0 };
    struct pool pool = { 0 };
    struct error err;
    json_t *value = json_pack("{s:[s]}", text, text);
    json_t *expected = json_pack("{s:s,s:o}", "text", text, "value", value);
    buffer_add_text(&yaml, "text: ");
    yaml_add_text(&yaml, text);
    buffer_add_text(&yaml, "\nvalue: ");
    yaml_add_value(&yaml, value);
    buffer_add_text(&yaml, " # ");
    yaml_add_prose(&yaml, text, 4);
    const struct node *root = tree_parse(&pool, "text", yaml.data, yaml.len, yaml.len, &err);
    if (!root || !json_equal(root->value, expected))
        fail_msg("misread: %s", yaml.data);
    json_decref(expected);
    pool_release(&pool);
    buffer_release(&yaml);
}

static void texts_of_awkward_pieces_stay_text(void **state)
{
    (void)state;
    const size_t count = COUNT(pieces);
    struct buffer text = { 0 };
    assert_round_trip("");
    for (size_t i = 0; i < count; i++)
        assert_round_trip(pieces[i]);
    for (size_t i = 0; i < count * count * count; i += 7) {
        buffer_clear(&text);
        buffer_printf(&text, "%s%s%s", pieces[i % count], pieces[i / count % count],
                      pieces[i / count / count]);
        assert_round_trip(text.data);
    }
    buffer_release(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(texts_of_awkward_pieces_stay_text) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
