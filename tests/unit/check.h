/* cmocka, with the headers it needs first, and tables in which each row is a named test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "support/memory.h"

/* Runs `function` once per row, with the row as *state, and adds the failures to `failed`. Rows
 * have a `name`. */
#define RUN_ROWS(failed, rows, function) \
    do { \
        struct CMUnitTest row_tests[COUNT(rows)]; \
        for (size_t row = 0; row < COUNT(rows); row++) \
            row_tests[row] = (struct CMUnitTest){ .name = (rows)[row].name, \
                                                  .test_func = (function), \
                                                  .initial_state = (void *)&(rows)[row] }; \
        (failed) += cmocka_run_group_tests_name(#rows, row_tests, NULL, NULL); \
    } while (0)
