/* One YAML document as JSON values that remember their lines. Anchors, aliases and `<<` merges are
 * resolved. An unquoted scalar is a number where JSON would read one, and true, false or null in
 * any letter case; all else, `no` and `007` too, is a string. Keys are always strings. */
#pragma once

#include "contracts/pool.h"
#include "support/error.h"

#define TREE_DEPTH_CAP 100
/* Text pasted from a web page often has these, and YAML does not take them for spaces. */
#define NO_BREAK_SPACE "\xc2\xa0"

struct node {
    json_t *value;
    size_t line;           /* from 1; for a member of a mapping, the line of its key */
    const char *key;       /* NULL unless it is a member of a mapping */
    const char *text;      /* a scalar as written, less its quotes; NULL for a list or mapping */
    struct node *children; /* the items of a list, or the members of a mapping */
    size_t count;
    bool plain; /* a scalar with no quotes or tag */
};

/* The root, which lives in the pool, as its values do. Aliases share values, so change none. `cap`
 * bounds the bytes of the text, and again those that its aliases stand for. NULL on failure, with
 * an error that names `origin` and the line. */
const struct node *tree_parse(struct pool *pool, const char *origin, const char *text, size_t len,
                              size_t cap, struct error *err);

/* Puts "origin:line: " before the message, makes it safe for a terminal, and is false. */
bool error_locate(struct error *err, const char *origin, size_t line);
