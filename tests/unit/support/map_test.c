#include "support/map.h"

#include "tests/unit/check.h"

static void keeps_every_key_as_it_grows(void **state)
{
    (void)state;
    enum { KEYS = 3000 };
    struct map map = { 0 };
    for (size_t i = 0; i < KEYS; i++) {
        assert_int_equal(map_get(&map, digest_number(i)), NOWHERE);
        map_put(&map, digest_number(i), i);
    }
    for (size_t i = 0; i < KEYS; i += 2)
        map_put(&map, digest_number(i), i + 1);
    assert_int_equal(map.count, KEYS);
    for (size_t i = 0; i < KEYS; i++)
        assert_int_equal(map_get(&map, digest_number(i)), i | 1);
    map_release(&map);
    assert_int_equal(map_get(&map, digest_number(1)), NOWHERE);
}

static void tells_apart_keys_that_want_the_last_slot(void **state)
{
    (void)state;
    struct map map = { 0 };
    for (size_t i = 0; i < 40; i++)
        map_put(&map, (struct digest){ .high = UINT64_MAX, .low = i }, i);
    for (size_t i = 0; i <= 40; i++)
        assert_int_equal(map_get(&map, (struct digest){ .high = UINT64_MAX, .low = i }),
                         i < 40 ? i : NOWHERE);
    map_release(&map);
}

/* The linker relies on this: two writes with no key do not share one. */
static void the_absent_digest_is_no_key(void **state)
{
    (void)state;
    const struct digest absent = { 0 };
    struct map map = { 0 };
    map_put(&map, digest_text(""), 1);
    map_put(&map, absent, 2);
    assert_int_equal(map.count, 1);
    assert_int_equal(map_get(&map, absent), NOWHERE);
    assert_false(digest_same(absent, absent));
    map_release(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_every_key_as_it_grows),
        cmocka_unit_test(tells_apart_keys_that_want_the_last_slot),
        cmocka_unit_test(the_absent_digest_is_no_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
