#include "tests/unit/check.h"

#include "contracts/yaml_tree.h"
#include "support/json.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

enum { CAP = 1 << 20 };

struct tree_case {
    const char *name, *yaml;
    const char *expected; /* the value as JSON, or the start of the error */
};

static const struct tree_case cases[] = {
    { "plain scalars have JSON's types", "[3, -1.5, true, FALSE, Null, ~]",
      "[3,-1.5,true,false,null,null]" },
    { "quotes and !!str make text", "['3', \"true\", !!str 4, '']", "[\"3\",\"true\",\"4\",\"\"]" },
    { "near numbers and flags are text", "[no, 007, 24h, 1.2.3, 99999999999999999999]",
      "[\"no\",\"007\",\"24h\",\"1.2.3\",\"99999999999999999999\"]" },
    { "keys are text", "{200: a, true: b, '': c}", "{\"200\":\"a\",\"true\":\"b\",\"\":\"c\"}" },
    { "an alias repeats its anchor", "a: &x [1]\nb: *x", "{\"a\":[1],\"b\":[1]}" },
    { "the latest anchor counts", "[&x 1, &x 2, *x]", "[1,2,2]" },
    { "own members outrank merged ones", "{<<: {a: 1, b: 1}, a: 2}", "{\"a\":2,\"b\":1}" },
    { "earlier merges outrank later ones", "<<: [{a: 1}, {a: 2, b: 2}]", "{\"a\":1,\"b\":2}" },
    { "a quoted << is a key", "'<<': 1", "{\"<<\":1}" },
    { "BOM, CRLF and blank lines", "\xef\xbb\xbf\r\n---\r\na: 1\r\n  \r\nb: c\r\n...\r\n",
      "{\"a\":1,\"b\":\"c\"}" },
    { "no document", "# nothing\n", "f:1: the file is empty" },
    { "two documents", "a: 1\n---\nb: 2", "f:2: a second YAML document" },
    { "a repeated key", "a: 1\r\nb: 2\r\n'a': 3", "f:3: \"a\" is given twice" },
    { "a repeated merge", "<<: {a: 1}\n<<: {b: 1}", "f:2: \"<<\" is given twice" },
    { "a merge of a scalar", "a: 1\n<<: 3", "f:2: << takes a mapping" },
    { "an unknown alias", "a: *x", "f:1: the alias *x names no" },
    { "an alias inside its anchor", "&x [*x]", "f:1: the alias *x names no" },
    { "a list as a key", "[a]: 1", "f:1: a list or mapping cannot be a key" },
    { "a tagged scalar", "a: !secret b", "f:1: the YAML tag \"!secret\"" },
    { "a tagged list", "a: !set [b]", "f:1: the YAML tag \"!set\"" },
    { "a NUL", "a: \"b\\0c\"", "f:1: text cannot hold a NUL" },
    { "a tab before a block", "a:\n\tb: 1", "f:2: YAML does not allow a tab" },
    { "a tab after a value", "a:\n  b: c\n\td: 1", "f:3: YAML does not allow a tab" },
    { "a Markdown fence", "```yaml\na: 1\n```", "f:1: ` cannot start" },
    { "a no-break space", "a:" NO_BREAK_SPACE "1\nb: 2",
      "f:2: not valid YAML: mapping values are not allowed in this context; line 1 has a "
      "no-break" },
    { "Latin-1", "a: 1\nb: caf\xe9 au lait",
      "f:2: invalid trailing UTF-8 octet; save the file as UTF-8" },
    { "an open bracket", "a: [1,\nb: 2\n", "f:3: not valid YAML" },
    { "control characters are shown, not sent", "{\"\\e\": 1, \"\\e\": 2}",
      "f:1: \"\\x1b\" is given" },
};

static void assert_reads(const char *yaml, size_t cap, const char *expected)
{
    struct pool pool = { 0 };
    struct error err;
    const struct node *root = tree_parse(&pool, "f", yaml, strlen(yaml), cap, &err);
    char *got = root ? jdump(root->value) : xstrdup(err.message);
    if (!text_starts(got, expected))
        fail_msg("got %.200s, expected %s", got, expected);
    free(got);
    pool_release(&pool);
}

static void reads(void **state)
{
    const struct tree_case *row = *state;
    assert_reads(row->yaml, CAP, row->expected);
}

static void nodes_keep_their_lines(void **state)
{
    (void)state;
    static const char yaml[] = "# top\na: &x\n  b: 1\nc:\n  - true\n\n  - *x\n";
    struct pool pool = { 0 };
    struct error err;
    const struct node *root = tree_parse(&pool, "f", yaml, strlen(yaml), CAP, &err);
    assert_non_null(root);
    const struct node *list = &root->children[1];
    assert_string_equal(list->key, "c");
    assert_int_equal(list->line, 4);
    assert_int_equal(list->children[0].line, 5);
    assert_int_equal(list->children[1].line, 7);
    assert_null(list->children[1].key);
    assert_int_equal(list->children[1].children[0].line, 3);
    pool_release(&pool);
}

static void add_nested(struct buffer *yaml, int depth, const char *middle)
{
    for (int i = 0; i < depth; i++)
        buffer_add_text(yaml, "[");
    buffer_add_text(yaml, middle);
    for (int i = 0; i < depth; i++)
        buffer_add_text(yaml, "]");
}

static void nesting_has_a_limit(void **state)
{
    (void)state;
    struct buffer yaml = { 0 };
    add_nested(&yaml, TREE_DEPTH_CAP, "1");
    assert_reads(yaml.data, CAP, yaml.data);
    buffer_clear(&yaml);
    add_nested(&yaml, TREE_DEPTH_CAP + 1, "1");
    assert_reads(yaml.data, CAP, "f:1: nested deeper");
    buffer_clear(&yaml);
    buffer_add_text(&yaml, "- &x ");
    add_nested(&yaml, TREE_DEPTH_CAP / 2, "1");
    buffer_add_text(&yaml, "\n- ");
    add_nested(&yaml, TREE_DEPTH_CAP / 2, "*x");
    assert_reads(yaml.data, CAP, "f:2: nested deeper");
    buffer_release(&yaml);
}

static void size_has_a_limit(void **state)
{
    (void)state;
    assert_reads("[1, 2]", 6, "[1,2]");
    assert_reads("[1, 2]", 5, "f: larger than the limit of 5 bytes");
    struct buffer yaml = { 0 };
    buffer_add_text(&yaml, "- &a0 x\n");
    for (int i = 0; i < 40; i++)
        buffer_printf(&yaml, "- &a%d [*a%d, *a%d]\n", i + 1, i, i);
    assert_reads(yaml.data, CAP, "f:19: aliases expand to more");
    buffer_clear(&yaml);
    for (int i = 0; i < 200; i++)
        buffer_printf(&yaml, "%%TAG !t%d! a\n", i);
    assert_reads(yaml.data, CAP, "f:1: more than the limit of 100 %TAG");
    buffer_release(&yaml);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_keep_their_lines),
        cmocka_unit_test(nesting_has_a_limit),
        cmocka_unit_test(size_has_a_limit),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, cases, reads);
    return failed != 0;
}
