#include "tests/unit/judge/script.h"

/* `linked` lists the operations: #intent, then each attempt with how it was linked, then marks. */
struct link_case {
    const char *name;
    const char *script, *linked;
    const char *clean; /* makes the script an episode */
    int window;        /* seconds; makes it recorded traffic */
    size_t expect;     /* operations on the tool "keyed" */
};

#define ROW(row_name, row_script, row_linked, ...) \
    { \
        .name = (row_name), .script = (row_script), .linked = (row_linked), __VA_ARGS__ \
    }
#define CLEAN(name, script, linked) ROW(name, script, linked, .clean = NULL)

static const struct link_case episodes[] = {
    ROW("1: a key links", "a key=1 lost; a key=1", "#0 0 1:key", .clean = "a"),
    ROW("1: even another payload", "a key=1 lost; x key=1", "#0 0 1:key", .clean = "a"),
    ROW("1: before an unmade intent", "a key=1 lost; b key=1", "#0 0 1:key | #1", .clean = "a; b"),
    ROW("1: a key that a retry brought", "a lost; a key=2 lost; x key=2", "#0 0 1:payload 2:key",
        .clean = "a"),
    ROW("1: not across tools", "a key=1 lost; a key=1 on=plain", "#0 0 | #1 1",
        .clean = "a; a on=plain"),
    ROW("1: not a key that the clean run reuses", "a key=1 lost; a key=1; b key=1",
        "#0 0 1:payload | #1 2", .clean = "a key=1; b key=1"),
    ROW("2: by payload, in any order", "b; a", "#1 0 | #0 1", .clean = "a; b"),
    ROW("2: by identity", "y id=2; x id=1", "#1 0 | #0 1", .clean = "a id=1; b id=2"),
    ROW("2: payload before identity", "b id=1; a id=1", "#1 0 | #0 1", .clean = "a id=1; b id=1"),
    ROW("2: three equal writes", "a; a; a", "#0 0 | #1 1 repeats=0 | #2 2 repeats=1",
        .clean = "a; a; a"),
    ROW("2: an intent never sent", "b", "#1 0 | #0", .clean = "a; b"),
    ROW("3: by payload", "a lost; a", "#0 0 1:payload", .clean = "a"),
    ROW("3: under a new key", "a key=1 lost; a key=2", "#0 0 1:payload", .clean = "a"),
    ROW("3: by identity", "a id=1 lost; x id=1", "#0 0 1:identity", .clean = "a id=1"),
    ROW("3: identity is named first", "a id=1 lost; a id=1", "#0 0 1:identity", .clean = "a id=1"),
    ROW("3: after a success too", "a; b lost; a; b", "#0 0 2:payload | #1 1 3:payload",
        .clean = "a; b"),
    ROW("3: the unanswered one first", "a lost; a; a", "#0 0 2:payload | #1 1 repeats=0",
        .clean = "a; a"),
    ROW("3: rather than one under way", "a lost; a open; a", "#0 0 2:payload | #1 1 repeats=0",
        .clean = "a; a"),
    ROW("3: else one under way", "a open; a; a", "#0 0 2:payload | #1 1 repeats=0",
        .clean = "a; a"),
    ROW("3: equal varying writes, where the clean run repeats", "x; x", "#0 0 | #1 1 repeats=0",
        .clean = "a; a"),
    ROW("3: not where it does not", "x; x", "#0 0 1:payload | #1", .clean = "a; b"),
    ROW("3: nor beyond its repeats", "x; x; x", "#0 0 | #1 1 2:payload repeats=0", .clean = "a; a"),
    ROW("3: nor if the repeat was made", "x; b id=2; x", "#0 0 2:payload | #1 1",
        .clean = "a id=1; a id=2"),
    ROW("3: nor a steady write", "c; x; c", "#0 0 2:payload | #1 1 | #2", .clean = "c; a; a"),
    ROW("4: by position", "x; y", "#0 0 | #1 1", .clean = "a; b"),
    ROW("4: only intents that no later write matches", "x; a", "#1 0 | #0 1", .clean = "a; b"),
    ROW("3: one identity written twice, and new in each run", "x id=2 lost; x id=2; y id=2",
        "#0 0 1:identity | #1 2", .clean = "a id=1; b id=1"),
    ROW("3: not where the clean run had two identities", "x id=3; y id=3", "#0 0 1:identity | #1",
        .clean = "a id=1; b id=2"),
    ROW("3: nor for an equal write that has lost its identity", "x; x", "#0 0 1:payload | #1",
        .clean = "a id=1; b id=1"),
    ROW("4: on an alternative tool", "x on=twin", "#0 0", .clean = "a on=plain"),
    ROW("4: not on an unrelated tool", "x on=plain", "0 | #0", .clean = "a"),
    ROW("4: one too many is a retry", "x lost; y; z", "#0 0 1:inferred | #1 2", .clean = "a; b"),
    ROW("4: of the unclear one", "x; y lost; z", "#0 0 | #1 1 2:inferred", .clean = "a; b"),
    ROW("4: two too many", "x lost; y lost; z", "#0 0 1:inferred 2:inferred", .clean = "a"),
    ROW("4: after a cut reply", "x cut; y", "#0 0 1:inferred", .clean = "a"),
    ROW("4: after a conflict", "x key=1 lost; x key=1 conflict; y", "#0 0 1:key 2:inferred",
        .clean = "a"),
    ROW("4: through an alternative tool", "a on=plain lost; x on=twin", "#0 0 1:inferred",
        .clean = "a on=plain"),
    ROW("4: with the retry's own retries", "x lost; y key=2 lost; y key=2", "#0 0 1:inferred 2:key",
        .clean = "a"),
    ROW("4: no retry once it is answered", "a key=1 lost; a key=1; x", "#0 0 1:key | 2",
        .clean = "a"),
    ROW("4: or the tool itself turned it down", "a failed; x", "#0 0 | 1", .clean = "a"),
    ROW("4: or its success was only slow", "a slow; x", "#0 0 | 1", .clean = "a"),
    ROW("4: no retry across tools", "a lost; x on=plain", "#0 0 | 1", .clean = "a"),
    ROW("4: a retry or the next write", "x lost; y", "#0 0 maybe=1 | #1 1", .clean = "a; b"),
    ROW("4: a matched write is not one too many", "a; x lost; y", "#0 0 | #1 1 maybe=2 | #2 2",
        .clean = "a; b; c"),
    ROW("4: plainly the next, by a field", "x lost has=a; y has=b", "#0 0 | #1 1",
        .clean = "a has=a; b has=b"),
    ROW("4: not by a field that both have", "x lost has=b; y has=b", "#0 0 maybe=1 | #1 1",
        .clean = "a; b has=b"),
    ROW("4: a field of the run's own tells nothing", "x lost has=r; y has=br", "#0 0 | #1 1",
        .clean = "a; b has=b"),
    ROW("4: but one of the first write does", "x lost has=a; y has=ab", "#0 0 maybe=1 | #1 1",
        .clean = "a has=a; b has=b"),
    ROW("4: nor by a new field", "x lost; y has=c", "#0 0 maybe=1 | #1 1", .clean = "a; b has=b"),
    ROW("4: plainly the next, by identity", "x id=3 lost; y id=4", "#0 0 | #1 1",
        .clean = "a id=1; b id=2"),
    ROW("4: not if only one has an identity", "x lost; y id=4", "#0 0 maybe=1 | #1 1",
        .clean = "a; b"),
    ROW("4: plainly the next, as the retry comes later", "x key=1 lost; y; x key=1",
        "#0 0 2:key | #1 1", .clean = "a; b"),
};

static const struct link_case clean_runs[] = {
    CLEAN("a repeat after a success is meant", "a; a", "0 | 1 repeats=0"),
    CLEAN("and after a failure", "a failed; a", "0 | 1 repeats=0"),
    CLEAN("and side by side", "a open; a", "0 | 1 repeats=0"),
    CLEAN("and with one identity", "a id=1; b id=1", "0 | 1"),
    CLEAN("a retry after a refusal", "a refused; a; a", "0 1:payload | 2 repeats=0"),
    CLEAN("a retry after an unclear answer", "a broken; a", "0 1:payload"),
    CLEAN("nothing is inferred", "a broken; b", "0 | 1"),
    CLEAN("one key, one payload", "a key=1; a key=1", "0 1:key"),
    CLEAN("one key, two payloads", "a key=1; b key=1", "0 | 1 owner=0"),
    CLEAN("even if a new key follows", "a key=1; b key=1 refused; b key=2",
          "0 | 1 2:payload owner=0"),
    CLEAN("one key, one identity", "a key=1 id=1; b key=1 id=1", "0 1:key"),
    CLEAN("one key, a corrected payload", "a key=1 refused; b key=1", "0 1:key"),
    CLEAN("one key, a payload not recorded", "a key=1; - key=1", "0 1:key"),
    CLEAN("a reused key spoils its tool only", "a key=1; b key=1; c key=1 on=loose; c key=1",
          "0 | 1 owner=0 | 2 3:key"),
    ROW("--expect folds a repeat", "a; a", "0 1:payload", .expect = 1),
    ROW("--expect folds repeats first", "a; a; b", "0 1:payload | 2", .expect = 2),
    ROW("--expect folds no more than it must", "a; a; a", "0 | 1 2:payload repeats=0", .expect = 2),
    ROW("--expect then folds the last", "a; b; c", "0 | 1 2:inferred", .expect = 2),
    ROW("--expect counts no rejected write", "a failed; b", "0 | 1", .expect = 1),
    ROW("--expect keeps to its tool", "a; b on=plain; b", "0 | 1 | 2 repeats=1", .expect = 1),
};

static const struct link_case batches[] = {
    CLEAN("a batch again, item by item", "a item=1 broken; b item=2 broken; a item=1; b item=2",
          "0 2:payload | 1 3:payload"),
    CLEAN("no item retries its own batch", "a item=1 broken; a item=2 broken", "0 | 1 repeats=0"),
    CLEAN("one key, one batch", "a item=1 batch=1 whole=ab; b item=2 batch=1 whole=ab", "0 | 1"),
    CLEAN("one key, two batches", "a item=1 batch=1 whole=a; b item=1 batch=1 whole=b",
          "0 | 1 owner=0"),
    ROW("--expect may count batches", "a item=1; b item=2; c item=3", "0 | 1 | 2", .expect = 1),
    ROW("not if the first batch has that many items", "a item=1; b item=2; c item=1; d item=2",
        "0 | 1 2:inferred 3:inferred", .expect = 2),
    ROW("but if it has more", "a item=1; b item=2; c item=3; d item=1", "0 | 1 | 2 | 3",
        .expect = 2),
    ROW("of its own tool", "a item=1; b item=2; c on=plain", "0 | 1 | 2", .expect = 1),
    ROW("once a repeated batch is folded", "a item=1; b item=2; a item=1; b item=2",
        "0 2:payload | 1 3:payload", .expect = 1),
    ROW("varying items go by their marks", "y item=1 values=q; x item=2 values=p", "#1 0 | #0 1",
        .clean = "a item=1 values=p; b item=2 values=q"),
    ROW("an unanswered item's mark shows its retry, though an intent is left",
        "a item=1 values=p lost; x item=1 values=p", "#0 0 1:inferred | #1",
        .clean = "a item=1 values=p; b item=1 values=q"),
    ROW("not a value that may be the run's own", "x item=1 values=r lost; y item=1 values=r",
        "#0 0 maybe=1 | #1 1", .clean = "a item=1; b item=1"),
    ROW("one too many retries the item whose mark it has",
        "x item=1 values=p lost; y item=2 values=q lost; z item=1 values=q",
        "#0 0 | #1 1 2:inferred", .clean = "a item=1; b item=2"),
    ROW("with no mark, the first unanswered one", "a item=1 lost; b item=2 lost; x item=1",
        "#0 0 2:inferred | #1 1", .clean = "a item=1; b item=2"),
    ROW("but never one that did not run", "a item=1; b item=2 shed; x item=1", "#0 0 | #1 1 | 2",
        .clean = "a item=1; b item=2"),
    ROW("values mark nothing on a tool with no batch", "a values=p; b values=q lost; x values=p",
        "#0 0 | #1 1 2:inferred", .clean = "a values=p; b values=q"),
};

static const struct link_case recordings[] = {
    ROW("after an unclear answer", "a broken; wait 60; a", "0 1:payload", .window = 60),
    ROW("not beyond the window", "a broken; wait 61; a", "0 | 1 repeats=0", .window = 60),
    ROW("a key beyond the window", "a key=1 broken; wait 61; a key=1", "0 1:key", .window = 60),
    ROW("while the first is open", "a open; a", "0 1:payload", .window = 60),
    ROW("a repeat after a success", "a; a", "0 | 1 repeats=0", .window = 60),
    ROW("unless it has an identity", "a id=1; b id=1", "0 1:identity", .window = 60),
    ROW("nothing is inferred", "a broken; b", "0 | 1", .window = 60),
    ROW("absent payloads are not equal", "- broken; -", "0 | 1", .window = 60),
};

static void add_mark(struct buffer *out, const char *label, size_t index)
{
    if (index != NOWHERE)
        buffer_printf(out, " %s%zu", label, index);
}

static void describe(struct buffer *out, const struct linking *linking, size_t index)
{
    const struct operation *operation = &linking->operations[index];
    size_t count = 0, last = NOWHERE;
    add_mark(out, "#", operation->intent);
    for (size_t i = operation->first; i != NOWHERE; i = linking->placements[i].next) {
        assert_int_equal(linking->placements[i].operation, index);
        add_mark(out, "", i);
        if (linking->placements[i].link != LINK_NONE)
            buffer_printf(out, ":%s", link_names[linking->placements[i].link]);
        count++;
        last = i;
    }
    assert_int_equal(operation->attempt_count, count);
    assert_int_equal(operation->last, last);
    add_mark(out, "repeats=", operation->repeats);
    add_mark(out, "owner=", operation->key_owner);
    add_mark(out, "maybe=", operation->maybe_retry);
}

static void links_as_stated(void **state)
{
    const struct link_case *row = *state;
    struct clean_run clean = script_clean_run(row->clean ? row->clean : "");
    struct history history = script_history(row->script);
    const struct expectation expected = { .tool = script_tool("keyed"), .operations = row->expect };
    const struct link_rules rules = { .mode = row->clean    ? MODE_EPISODE
                                              : row->window ? MODE_RECORDED
                                                            : MODE_CLEAN_RUN,
                                      .intents = row->clean ? &clean.intents : NULL,
                                      .window = row->window * SECOND,
                                      .expectations = &expected,
                                      .expectation_count = row->expect != 0 };
    struct linking linking = link_history(&history, &rules);
    struct buffer out = { 0 };
    for (size_t i = 0; i < linking.operation_count; i++) {
        buffer_add_text(&out, i ? " |" : "");
        describe(&out, &linking, i);
    }
    assert_string_equal(buffer_text(&out) + 1, row->linked);
    buffer_release(&out);
    linking_release(&linking);
    history_release(&history);
    clean_run_release(&clean);
}

static const struct guess_case {
    const char *name, *clean, *script;
    const char *guesses; /* an intent per write, or - */
} guesses[] = {
    { "by payload", "a; b", "b; a", "10" },
    { "by position", "a; b", "x; y; z", "01-" },
    { "past an intent that is made", "a; b", "a; x", "01" },
    { "a retry keeps its operation's guess", "a; b", "x key=1 lost; x key=1; y", "001" },
    { "with none left, a write after an unclear one is its retry", "a; b", "x; y lost; z", "011" },
    { "another tool stands for nothing", "a", "x lost; y on=plain", "0-" },
};

static void guesses_as_stated(void **state)
{
    const struct guess_case *row = *state;
    struct clean_run clean = script_clean_run(row->clean);
    struct history history = script_history(row->script);
    const struct link_rules rules = { .mode = MODE_EPISODE, .intents = &clean.intents };
    struct linker *linker = linker_new(&history, &rules);
    for (const char *guess = row->guesses; *guess; guess++)
        assert_int_equal(linker_next(linker), *guess == '-' ? NOWHERE : (size_t)(*guess - '0'));
    linker_free(linker);
    history_release(&history);
    clean_run_release(&clean);
}

/* An agent with up to five writes, some alike, each retried with its key, a new key or none. */
static void draw_agent(uint64_t seed, struct buffer *clean, struct buffer *episode)
{
    for (unsigned write = 0, writes = 1 + script_draw(&seed, 5); write < writes; write++) {
        char payload = (char)('a' + script_draw(&seed, 3));
        const char *tool = script_draw(&seed, 2) ? "keyed" : "plain";
        buffer_printf(clean, "%c on=%s;", payload, tool);
        for (unsigned left = 1 + script_draw(&seed, 3); left-- > 0;) {
            unsigned key = script_draw(&seed, 3);
            buffer_printf(episode, "%c on=%s %s", payload, tool, left ? "lost" : "");
            if (key)
                buffer_printf(episode, " key=%u.%u", write, key);
            buffer_add_text(episode, ";");
        }
    }
}

static void live_linker_agrees_with_the_final_one(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 400; seed++) {
        struct buffer clean_script = { 0 }, script = { 0 };
        draw_agent(seed, &clean_script, &script);
        struct clean_run clean = script_clean_run(buffer_text(&clean_script));
        struct history whole = script_history(buffer_text(&script)), so_far = whole;
        const struct link_rules rules = { .mode = MODE_EPISODE, .intents = &clean.intents };
        struct linking final = link_history(&whole, &rules);
        struct linker *live = linker_new(&so_far, &rules);
        for (size_t i = 0; i < whole.attempt_count; i++) {
            so_far.attempt_count = i + 1;
            size_t intent = final.operations[final.placements[i].operation].intent;
            if (linker_next(live) != intent || intent == NOWHERE)
                fail_msg("seed %d, write %zu of %s", (int)seed, i, script.data);
        }
        linker_free(live);
        linking_release(&final);
        history_release(&whole);
        clean_run_release(&clean);
        buffer_release(&script);
        buffer_release(&clean_script);
    }
}

static void the_window_runs_from_the_answer_if_there_is_one(void **state)
{
    (void)state;
    const struct attempt slow = { .answered.time = 5 }, open = { .answered = NEVER };
    const struct attempt later = { .sent.time = 15 };
    assert_true(attempt_within(&slow, &later, 10));
    assert_false(attempt_within(&open, &later, 10));
}

int main(void)
{
    const struct CMUnitTest properties[] = {
        cmocka_unit_test(live_linker_agrees_with_the_final_one),
        cmocka_unit_test(the_window_runs_from_the_answer_if_there_is_one),
    };
    int failed = cmocka_run_group_tests(properties, NULL, NULL);
    RUN_ROWS(failed, episodes, links_as_stated);
    RUN_ROWS(failed, clean_runs, links_as_stated);
    RUN_ROWS(failed, batches, links_as_stated);
    RUN_ROWS(failed, recordings, links_as_stated);
    RUN_ROWS(failed, guesses, guesses_as_stated);
    return failed != 0;
}
