/* Typed values from the nodes of a YAML tree, with errors that name file and line. Each read_
 * function takes a NULL node for a field that was not given, and then leaves `out` as it is. */
#pragma once

#include "contracts/yaml_tree.h"
#include "support/text.h"

#define NAME_CAP 128

struct reader {
    const char *origin;
    struct pool *pool; /* owns what is read, which so outlives the tree */
    struct error *err;
};

/* Sets an error at the node's line, and is false. The arguments may include the error's message. */
#define reader_fail(reader, node, ...) \
    (error_format((reader)->err, __VA_ARGS__), \
     error_locate((reader)->err, (reader)->origin, (node)->line), error_result())

/* What to call a node in a message: its key, or "an item". */
const char *node_label(const struct node *node);
/* The items of a list. Anything else stands for a list of one, and NULL for a list of none. */
const struct node *node_items(const struct node *node, size_t *count);

bool expect_mapping(struct reader *reader, const struct node *node);
/* A scalar that was not left blank. */
bool expect_scalar(struct reader *reader, const struct node *node);
/* A scalar that calls or replies will be compared with. Any text may be meant, so one that looks
 * like a slip, such as flase, has to be in quotes. */
bool expect_literal(struct reader *reader, const struct node *node);

/* Sorts a mapping's members into `fields`, which is zeroed and as long as `names`. Letter case is
 * ignored; a member that is unknown, repeated or blank is an error. */
bool read_fields(struct reader *reader, const struct node *node, const char *const *names,
                 const struct node **fields);
/* From `text`, which stands at the node: letters, digits and _ - . / up to NAME_CAP bytes. */
bool read_name(struct reader *reader, const struct node *node, const char *text, const char **out);
/* The index of one of the words. */
bool read_word(struct reader *reader, const struct node *node, const char *const *words, int *out);
bool read_flag(struct reader *reader, const struct node *node, bool *out);
bool read_number(struct reader *reader, const struct node *node, int min, int max, int *out);
bool read_duration(struct reader *reader, const struct node *node, int64_t *out);

/* Lowers ASCII letters in place, and gives the text back. */
char *lowered(char *text);
/* Whether the words differ, letter case aside, by just one letter or by two that changed places. */
bool one_slip_apart(const char *a, const char *b);
