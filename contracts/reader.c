#include "contracts/reader.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

const char *node_label(const struct node *node)
{
    return node->key ? node->key : "an item";
}

const struct node *node_items(const struct node *node, size_t *count)
{
    if (node && json_is_array(node->value)) {
        *count = node->count;
        return node->children;
    }
    *count = node ? 1 : 0;
    return node;
}

static bool expect_given(struct reader *reader, const struct node *node)
{
    if (json_is_null(node->value) && !*node->text)
        return reader_fail(reader, node, "%.100s has no value; check the indentation below it",
                           node_label(node));
    return true;
}

bool expect_mapping(struct reader *reader, const struct node *node)
{
    return expect_given(reader, node) &&
           (json_is_object(node->value) ||
            reader_fail(reader, node, "%.100s must be a mapping of \"name: value\" pairs",
                        node_label(node)));
}

bool expect_scalar(struct reader *reader, const struct node *node)
{
    if (!node->text)
        return reader_fail(reader, node, "%.100s must be a single value, not a %s",
                           node_label(node), json_is_array(node->value) ? "list" : "mapping");
    return expect_given(reader, node);
}

bool expect_literal(struct reader *reader, const struct node *node)
{
    static const char *const pasted[] = { NO_BREAK_SPACE, "\u2018", "\u201c" };
    if (!expect_scalar(reader, node))
        return false;
    if (!node->plain)
        return true;
    const char *flag = one_slip_apart(node->text, "true") ? "true" : "false";
    if (one_slip_apart(node->text, flag))
        return reader_fail(reader, node, "did you mean %s? If \"%s\" is text, put it in quotes",
                           flag, node->text);
    for (size_t i = 0; i < COUNT(pasted); i++)
        if (strstr(node->text, pasted[i]))
            return reader_fail(reader, node,
                               "%.100s has a curly quote or a no-break space; if that is meant, "
                               "put it in plain quotes",
                               node->text);
    return true;
}

static bool refuse_value(struct reader *reader, const struct node *node)
{
    return reader_fail(reader, node, "%s%s%s", node->key ? node->key : "", node->key ? ": " : "",
                       reader->err->message);
}

bool read_fields(struct reader *reader, const struct node *node, const char *const *names,
                 const struct node **fields)
{
    if (!node)
        return true;
    if (!expect_mapping(reader, node))
        return false;
    for (size_t i = 0; i < node->count; i++) {
        const struct node *member = &node->children[i];
        int index = word_parse(names, member->key, "field", reader->err);
        if (index < 0)
            return reader_fail(reader, member, "%s", reader->err->message);
        if (fields[index])
            return reader_fail(reader, member, "\"%s\" is given twice", names[index]);
        if (!expect_given(reader, member))
            return false;
        fields[index] = member;
    }
    return true;
}

bool read_name(struct reader *reader, const struct node *node, const char *text, const char **out)
{
    size_t len = 0;
    while (isalnum((unsigned char)text[len]) || (text[len] && strchr("_-./", text[len])))
        len++;
    if (!len || len > NAME_CAP || text[len])
        return reader_fail(reader, node,
                           "\"%.100s\" is not a name: use 1 to %d letters, digits and _ - . /",
                           text, NAME_CAP);
    *out = pool_text(reader->pool, text);
    return true;
}

bool read_word(struct reader *reader, const struct node *node, const char *const *words, int *out)
{
    if (!node)
        return true;
    if (!expect_scalar(reader, node))
        return false;
    *out = word_parse(words, node->text, node_label(node), reader->err);
    return *out >= 0 || reader_fail(reader, node, "%s", reader->err->message);
}

bool read_flag(struct reader *reader, const struct node *node, bool *out)
{
    static const char *const words[] = { "true", "false", NULL };
    if (!node)
        return true;
    if (!expect_scalar(reader, node))
        return false;
    int index = word_parse(words, node->text, "value", reader->err);
    *out = index == 0;
    return index >= 0 || refuse_value(reader, node);
}

bool read_number(struct reader *reader, const struct node *node, int min, int max, int *out)
{
    if (!node)
        return true;
    if (!expect_scalar(reader, node))
        return false;
    int64_t number;
    if (!number_parse(node->text, min, max, &number, reader->err))
        return refuse_value(reader, node);
    *out = (int)number;
    return true;
}

bool read_duration(struct reader *reader, const struct node *node, int64_t *out)
{
    return !node || (expect_scalar(reader, node) &&
                     (duration_parse(node->text, out, reader->err) || refuse_value(reader, node)));
}

char *lowered(char *text)
{
    for (char *c = text; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return text;
}

static bool same_letter(char a, char b)
{
    return a == b || tolower((unsigned char)a) == tolower((unsigned char)b);
}

bool one_slip_apart(const char *a, const char *b)
{
    while (*a && same_letter(*a, *b))
        a++, b++;
    if (!*a || !*b)
        return strlen(a) + strlen(b) == 1;
    if (strcasecmp(a + 1, b + 1) == 0 || strcasecmp(a + 1, b) == 0 || strcasecmp(a, b + 1) == 0)
        return true;
    return same_letter(a[0], b[1]) && same_letter(a[1], b[0]) && strcasecmp(a + 2, b + 2) == 0;
}
