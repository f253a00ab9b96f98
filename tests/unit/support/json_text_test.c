#include "support/json_digest.h"
#include "support/json_stream.h"
#include "support/text.h"

#include "tests/unit/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct json_text document(const char *text)
{
    return json_document(text, strlen(text));
}

static const struct text_case {
    const char *name, *text;
    const char *dumped; /* NULL if it is not JSON */
} texts[] = {
    { "spaces", "{ \"a\" :\t[1, true ,null], \"b\":{ } }", "{\"a\":[1,true,null],\"b\":{}}" },
    { "numbers", "[-0,19.990,1E+999,123456789012345678901234567890]",
      "[-0,19.990,1E+999,123456789012345678901234567890]" },
    { "Python's numbers", "[NaN,Infinity,-Infinity]", "[NaN,Infinity,-Infinity]" },
    { "escapes", "[\"\\u00e9\\/\\n\\\\\",\"\\\\\\\"\\uD83D\\ude00\"]",
      "[\"\u00e9/\\n\\\\\",\"\\\\\\\"\U0001F600\"]" },
    { "halves of pairs", "[\"\\ud83d\\ud83d\\ude00\\uDE00\"]", "[\"\\ud83d\U0001F600\\ude00\"]" },
    { "NULs", "{\"a\\u0000b\":\"\\u0000\"}", "{\"a\\u0000b\":\"\\u0000\"}" },
    { "bytes that are not UTF-8", "{\"\xff\":\"\xe9\"}", "{\"\xff\":\"\xe9\"}" },
    { "a leading zero", "[01]", NULL },
    { "a bare point", "[1.]", NULL },
    { "a bare exponent", "[1e+]", NULL },
    { "a word", "[nul]", NULL },
    { "a last comma", "[1,]", NULL },
    { "no comma", "[1 2]", NULL },
    { "no colon", "{\"a\" 1}", NULL },
    { "a bare name", "{1:1}", NULL },
    { "the wrong bracket", "[1}", NULL },
    { "a cut string", "[\"a\\\"]", NULL },
};

static void no_part_of_a_document_is_one(void **state)
{
    const struct text_case *row = *state;
    assert_int_equal(document(row->text).kind != TOKEN_NONE, row->dumped != NULL);
    for (size_t cut = 1; cut < strlen(row->text); cut++) {
        char *part = memcpy(xmalloc(cut), row->text, cut);
        assert_int_equal(json_document(part, cut).kind, TOKEN_NONE);
        free(part);
    }
}

/* A file is read 64 KiB at a time, so spaces before the text choose where it is split. */
static void a_file_may_be_split_at_any_byte(void **state)
{
    const struct text_case *row = *state;
    for (size_t cut = 0; cut <= strlen(row->text); cut++) {
        FILE *file = allocated(tmpfile());
        fprintf(file, "%*s%s", (1 << 16) - (int)cut, "", row->text);
        assert_int_equal(fseek(file, 0, SEEK_SET), 0);
        struct json_stream *stream = json_stream_new(dup(fileno(file)));
        const struct node *value = json_stream_value(stream);
        struct buffer dumped = { 0 };
        node_add_content(&dumped, value);
        assert_string_equal(buffer_text(&dumped), row->dumped ? row->dumped : "");
        assert_int_equal(json_stream_fault(stream) == NULL, row->dumped != NULL);
        buffer_release(&dumped);
        json_stream_free(stream);
        fclose(file);
    }
}

static const struct find_case {
    const char *name, *text, *at, *found;
} finds[] = {
    { "an element", "{\"a\":[[0], {\"b\": 1.50}]}", "a.1.b", "1.50" },
    { "past the end", "[1]", "1", NULL },
    { "a name in a list", "[1]", "a", NULL },
    { "below a scalar", "{\"a\":\"b\"}", "a.b", NULL },
    { "a name with dots", "{\"a\":{},\"a.b\":{\"c\":[ ]}}", "a.b.c", "[ ]" },
    { "an escaped name", "{\"\\u0061\":1}", "a", "1" },
    { "a name that goes on after a NUL", "{\"a\":1,\"a\\u0000\":2}", "a", "1" },
    { "a repeated name", "{\"a\":1,\"a\":2}", "a", "2" },
    { "a value that is spelled like the name", "{\"b\":\"a\",\"c\":1}", "a", NULL },
};

static void finds_a_value(void **state)
{
    const struct find_case *row = *state;
    struct json_text found = json_find(document(row->text), row->at);
    assert_int_equal(json_text_len(found), row->found ? strlen(row->found) : 0);
    if (row->found)
        assert_memory_equal(found.start, row->found, strlen(row->found));
}

/* The texts in a row are one value, and each row is another. */
static const char *const spellings[][3] = {
    { "{\"a\":1,\"b\":[2]}", "{ \"b\": [2.0], \"\\u0061\": 10e-1 }" },
    { "{\"a\":1,\"a\":2}" },
    { "{\"a\":2,\"a\":1}" },
    { "{\"a\":2}" },
    { "{\"a\\u0000b\":2}" },
    { "{\"a\\u0000c\":2}" },
    { "\"\\ud83d\"", "\"\\uD83D\"" },
    { "\"\\ud83e\"" },
    { "\"\xed\xa0\xbd\"" },
    { "\"\\ufffd\"", "\"\xef\xbf\xbd\"" },
    { "\"\xff\"" },
    { "\"\\ud83d\\ude00\"", "\"\U0001F600\"" },
    { "\"\\n\"", "\"\\u000A\"" },
    { "\"\n\"" },
    { "\"\\x\"" },
    { "\"\\\\x\"" },
    { "[\"a\",\"b\"]" },
    { "[\"a\\\",\\\"b\"]" },
    { "[[1],2]" },
    { "[[1,2]]" },
    { "[12]" },
    { "120", "1.2e2", "0.0120E+4" },
    { "1.02" },
    { "102" },
    { "1e99999999999" },
    { "1e99999999998" },
    { "NaN" },
    { "\"NaN\"" },
    { "Infinity" },
    { "-Infinity" },
    { "null" },
};

static struct digest digest_of_text(const char *text)
{
    return json_digest(document(text), NULL, 0);
}

static void only_equal_values_share_a_digest(void **state)
{
    (void)state;
    for (size_t a = 0; a < COUNT(spellings); a++)
        for (size_t b = 0; b < COUNT(spellings); b++)
            for (size_t i = 0; i < COUNT(*spellings) && spellings[b][i]; i++)
                if (digest_same(digest_of_text(spellings[a][0]), digest_of_text(spellings[b][i])) !=
                    (a == b))
                    fail_msg("%s and %s", spellings[a][0], spellings[b][i]);
}

static void every_element_of_a_long_list_counts(void **state)
{
    (void)state;
    struct buffer list = { 0 };
    for (int i = 0; i < 2500; i++)
        buffer_add_text(&list, i ? ",1" : "[1");
    buffer_add_text(&list, "]");
    struct digest whole = digest_of_text(list.data);
    for (size_t at = 1; at < list.len; at += 50) {
        list.data[at] = '2';
        assert_false(digest_equal(digest_of_text(list.data), whole));
        list.data[at] = '1';
    }
    buffer_release(&list);
}

static void members_of_any_length_count_in_any_order(void **state)
{
    (void)state;
    for (int len = 1; len < 300; len++) {
        char *objects[] = { xformat("{\"a\":{\"x\":\"%0*d\",\"y\":1},\"b\":2}", len, 0),
                            xformat("{\"b\":2,\"a\":{\"y\":1,\"x\":\"%0*d\"}}", len, 0),
                            xformat("{\"a\":{\"x\":\"%0*d\",\"y\":1},\"b\":2}", len, 1),
                            xformat("{\"c\":{\"x\":\"%0*d\",\"y\":1},\"b\":2}", len, 0) };
        struct digest first = digest_of_text(objects[0]);
        for (size_t i = 0; i < COUNT(objects); i++) {
            assert_int_equal(digest_same(first, digest_of_text(objects[i])), i < 2);
            free(objects[i]);
        }
    }
}

static void omitted_values_do_not_count(void **state)
{
    (void)state;
    struct json_text text = document("{\"key\":{\"a\":[1]},\"list\":[[7],8]}");
    const char *omitted[] = { json_find(text, "key").start, json_find(text, "list.0").start, NULL };
    assert_true(digest_same(json_digest(text, omitted, COUNT(omitted)),
                            digest_of_text("{\"list\":[null,8]}")));
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(only_equal_values_share_a_digest),
                                        cmocka_unit_test(every_element_of_a_long_list_counts),
                                        cmocka_unit_test(members_of_any_length_count_in_any_order),
                                        cmocka_unit_test(omitted_values_do_not_count) };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    RUN_ROWS(failed, texts, no_part_of_a_document_is_one);
    RUN_ROWS(failed, texts, a_file_may_be_split_at_any_byte);
    RUN_ROWS(failed, finds, finds_a_value);
    return failed != 0;
}
