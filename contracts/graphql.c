/* The grammar is that of the GraphQL specification, October 2021, section 2. */
#include "contracts/graphql.h"

#include "contracts/exact.h"
#include "support/json.h"
#include "support/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { DEPTH_CAP = 64, FIELD_CAP = 20000 };

struct parser {
    const char *at; /* at a token; once broken, at the end */
    json_t *variables;
    int depth;
    bool broken;
};

static void fail(struct parser *parser)
{
    parser->broken = true;
    parser->at = "";
}

static void advance(struct parser *parser, size_t len)
{
    const char *at = parser->at + len;
    while (*(at += strspn(at, " \t\r\n,")) == '#')
        at += strcspn(at, "\r\n");
    parser->at = at;
}

static bool take(struct parser *parser, const char *mark)
{
    bool found = text_starts(parser->at, mark);
    if (found)
        advance(parser, strlen(mark));
    return found;
}

static void expect(struct parser *parser, const char *mark)
{
    if (!take(parser, mark))
        fail(parser);
}

/* Whether a list that ends with this mark goes on. */
static bool continues(struct parser *parser, const char *close)
{
    if (!*parser->at || parser->depth > DEPTH_CAP)
        fail(parser);
    return !parser->broken && !take(parser, close);
}

static size_t name_length(const char *at)
{
    size_t len = 0;
    while (isalpha((unsigned char)at[len]) || at[len] == '_' ||
           (len && isdigit((unsigned char)at[len])))
        len++;
    return len;
}

static bool take_word(struct parser *parser, const char *word)
{
    return name_length(parser->at) == strlen(word) && take(parser, word);
}

/* The caller frees it. */
static char *read_name(struct parser *parser)
{
    size_t len = name_length(parser->at);
    char *name = xmemdup(parser->at, len);
    if (len)
        advance(parser, len);
    else
        fail(parser);
    return name;
}

static json_t *read_string(struct parser *parser)
{
    const char *quote = text_starts(parser->at, "\"\"\"") ? "\"\"\"" : "\"";
    size_t width = strlen(quote);
    const char *start = parser->at + width, *end = start;
    /* In a block string, a backslash escapes nothing but the quotes. */
    while (*end && !text_starts(end, quote)) {
        bool escapes = *end++ == '\\' && (width == 1 ? *end != '\0' : text_starts(end, quote));
        end += escapes ? width : 0;
    }
    if (!*end) {
        fail(parser);
        return json_null();
    }
    size_t len = (size_t)(end - start);
    json_t *text = width == 1 ? exact_parse(parser->at, len + 2) : NULL;
    advance(parser, len + 2 * width);
    return text ? text : jstring_bytes(start, len);
}

static json_t *read_scalar(struct parser *parser)
{
    size_t len = name_length(parser->at);
    len = len ? len : strspn(parser->at, "+-.0123456789eE");
    json_t *value = exact_parse(parser->at, len);
    if (!value)
        value = jstring_bytes(parser->at, len);
    if (len)
        advance(parser, len);
    else
        fail(parser);
    return value;
}

static json_t *read_members(struct parser *parser, const char *close);

static json_t *read_value(struct parser *parser)
{
    if (take(parser, "$")) {
        char *name = read_name(parser);
        json_t *value = json_object_get(parser->variables, name);
        free(name);
        return value ? json_incref(value) : json_null();
    }
    if (take(parser, "{"))
        return read_members(parser, "}");
    if (!take(parser, "["))
        return *parser->at == '"' ? read_string(parser) : read_scalar(parser);
    json_t *list = json_array();
    for (parser->depth++; continues(parser, "]");)
        json_array_append_new(list, read_value(parser));
    parser->depth--;
    return list;
}

static json_t *read_members(struct parser *parser, const char *close)
{
    json_t *members = json_object();
    for (parser->depth++; continues(parser, close);) {
        char *name = read_name(parser);
        expect(parser, ":");
        json_object_set_new(members, name, read_value(parser));
        free(name);
    }
    parser->depth--;
    return members;
}

static json_t *read_arguments(struct parser *parser)
{
    return take(parser, "(") ? read_members(parser, ")") : json_object();
}

static void skip_directives(struct parser *parser)
{
    while (take(parser, "@")) {
        free(read_name(parser));
        json_decref(read_arguments(parser));
    }
}

static void skip_variable_definitions(struct parser *parser)
{
    while (continues(parser, ")")) {
        expect(parser, "$");
        free(read_name(parser));
        expect(parser, ":");
        while (take(parser, "["))
            continue;
        free(read_name(parser));
        while (take(parser, "]") || take(parser, "!"))
            continue;
        if (take(parser, "="))
            json_decref(read_value(parser));
        skip_directives(parser);
    }
}

static json_t *read_selections(struct parser *parser);

/* A fragment's name, or the list of an inline one. */
static json_t *read_spread(struct parser *parser)
{
    json_t *name = NULL;
    if (take_word(parser, "on"))
        free(read_name(parser));
    else if (name_length(parser->at))
        name = jstring_adopt(read_name(parser));
    skip_directives(parser);
    return name ? name : read_selections(parser);
}

static json_t *read_field(struct parser *parser)
{
    json_t *key = jstring_adopt(read_name(parser));
    json_t *name = take(parser, ":") ? jstring_adopt(read_name(parser)) : json_incref(key);
    json_t *field =
        json_pack("{so so so}", "name", name, "key", key, "arguments", read_arguments(parser));
    skip_directives(parser);
    if (*parser->at == '{')
        json_object_set_new(field, "fields", read_selections(parser));
    return field;
}

static json_t *read_selections(struct parser *parser)
{
    json_t *list = json_array();
    expect(parser, "{");
    for (parser->depth++; continues(parser, "}");)
        json_array_append_new(list, take(parser, "...") ? read_spread(parser) : read_field(parser));
    parser->depth--;
    return list;
}

static void read_fragment(struct parser *parser, json_t *fragments)
{
    char *name = read_name(parser);
    expect(parser, "on");
    free(read_name(parser));
    skip_directives(parser);
    json_object_set_new(fragments, name, read_selections(parser));
    free(name);
}

/* Adds it to `chosen` unless another is wanted. */
static void read_operation(struct parser *parser, const char *wanted, json_t *chosen)
{
    static const char *const types[] = { "query", "mutation", "subscription" };
    const char *type = NULL;
    for (size_t i = 0; !type && i < COUNT(types); i++)
        type = take_word(parser, types[i]) ? types[i] : NULL;
    char *name = type && name_length(parser->at) ? read_name(parser) : NULL;
    if (type && take(parser, "("))
        skip_variable_definitions(parser);
    skip_directives(parser);
    json_t *fields = read_selections(parser);
    if (!wanted || !*wanted || text_equal(wanted, name))
        json_array_append_new(
            chosen, json_pack("{ss sO}", "type", type ? type : "query", "fields", fields));
    json_decref(fields);
    free(name);
}

struct expansion {
    json_t *fragments;
    size_t count;
};

/* Adds the selections with their fragments filled in. A cycle of fragments ends at the caps. */
static bool expand(struct expansion *expansion, json_t *selections, json_t *out, int depth)
{
    bool ok = selections && depth <= DEPTH_CAP;
    for (size_t i = 0; ok && i < json_array_size(selections); i++) {
        json_t *item = json_array_get(selections, i), *inner = json_object_get(item, "fields");
        if (++expansion->count > FIELD_CAP)
            return false;
        if (json_is_string(item))
            item = json_object_get(expansion->fragments, json_string_value(item));
        if (!json_is_object(item)) {
            ok = expand(expansion, item, out, depth + 1);
            continue;
        }
        json_t *field = json_copy(item);
        json_array_append_new(out, field);
        if (inner) {
            json_object_set_new(field, "fields", json_array());
            ok = expand(expansion, inner, json_object_get(field, "fields"), depth + 1);
        }
    }
    return ok;
}

static json_t *expanded_new(const json_t *operation, json_t *fragments)
{
    struct expansion expansion = { .fragments = fragments };
    json_t *all = json_array(), *fields = json_array();
    bool ok = expand(&expansion, json_object_get(operation, "fields"), all, 0);
    for (size_t i = 0; ok && i < json_array_size(all); i++)
        if (!jget_is(json_array_get(all, i), "name", "__typename"))
            json_array_append(fields, json_array_get(all, i));
    json_t *expanded =
        ok ? json_pack("{ss sO}", "type", jget_text(operation, "type"), "fields", fields) : NULL;
    json_decref(all);
    json_decref(fields);
    return expanded;
}

static bool is_request(json_t *body)
{
    static const char *const members[] = { "query", "operationName", "variables", "extensions",
                                           NULL };
    const char *name, *query = jget_text(body, "query");
    json_t *value;
    json_object_foreach (body, name, value)
        if (word_index(members, name) < 0)
            return false;
    return query && strlen(query) == json_string_length(json_object_get(body, "query"));
}

json_t *graphql_operation(json_t *body)
{
    if (!is_request(body))
        return NULL;
    struct parser parser = { .at = jget_text(body, "query"),
                             .variables = json_object_get(body, "variables") };
    json_t *chosen = json_array(), *fragments = json_object();
    for (advance(&parser, 0); *parser.at;) {
        if (take_word(&parser, "fragment"))
            read_fragment(&parser, fragments);
        else
            read_operation(&parser, jget_text(body, "operationName"), chosen);
    }
    json_t *operation = !parser.broken && json_array_size(chosen) == 1
                            ? expanded_new(json_array_get(chosen, 0), fragments)
                            : NULL;
    json_decref(chosen);
    json_decref(fragments);
    return operation;
}

bool graphql_is_query(const json_t *operation)
{
    return operation && !jget_is(operation, "type", "mutation");
}

json_t *graphql_field(const json_t *operation)
{
    return json_array_get(json_object_get(operation, "fields"), 0);
}

json_t *graphql_arguments(const json_t *field)
{
    json_t *flat = json_object(), *value;
    const char *name;
    json_object_foreach (json_object_get(field, "arguments"), name, value) {
        if (json_is_object(value))
            json_object_update_missing(flat, value);
        else
            json_object_set(flat, name, value);
    }
    return flat;
}
