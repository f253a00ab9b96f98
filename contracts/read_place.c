#include "contracts/read_place.h"

#include "contracts/call.h"
#include "contracts/fields.h"
#include "contracts/mail.h"
#include "support/json.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { ROUTE_CAP = 1024 };

static size_t parameter_length(const char *name)
{
    size_t len = 0;
    while (isalnum((unsigned char)name[len]) || name[len] == '_' || name[len] == '-')
        len++;
    return len + (len && name[len] == '+' && name[len + 1] == '}');
}

/* Which of the route's parameters has this name, from 1; or 0. */
static size_t parameter_position(const char *route, const char *name, size_t len)
{
    for (size_t position = 1; (route = strchr(route, '{')); position++)
        if (parameter_length(++route) == len && strncmp(route, name, len) == 0)
            return position;
    return 0;
}

/* A route that no call can match would leave its calls to the defaults without a word. */
static const char *route_fault(const char *route)
{
    if (*route != '/')
        return "must start with /; a host goes in hosts";
    if (strlen(route) > ROUTE_CAP)
        return "is longer than the limit of 1024 bytes";
    if (strpbrk(route, "?#"))
        return "cannot hold a query; to match on one, use when: {query.name: value}";
    if (strstr(route, "/:") || strstr(route, "${") || strpbrk(route, "<>*"))
        return "must write its parameters as {name}";
    if (strstr(route, "//"))
        return "has an empty segment";
    size_t parameters = 0;
    for (const char *c = route; *c; c++) {
        if (!isgraph((unsigned char)*c))
            return "must percent-encode spaces and anything that is not ASCII";
        if (*c != '{' && *c != '}')
            continue;
        size_t len = parameter_length(c + 1);
        if (*c == '}' || !len || c[len + 1] != '}' || c[len + 2] == '{')
            return "has a broken parameter; write {name}, of letters, digits, _ and -";
        if (c[len] == '+' && (c[-1] != '/' || c[len + 2]))
            return "can have {name+} only as its whole last segment";
        if (parameter_position(route, c + 1, len) != ++parameters)
            return "names a parameter twice";
        c += len + 1;
    }
    return NULL;
}

bool read_http(struct reader *reader, const struct node *node, struct tool *tool)
{
    if (!expect_scalar(reader, node))
        return false;
    char *method = pool_text(reader->pool, node->text);
    char *route = method + strcspn(method, " \t");
    if (!*route)
        return reader_fail(reader, node, "http takes a method and a route, such as POST /issues");
    *route++ = '\0';
    route += strspn(route, " \t");
    tool->or_get = word_index((const char *const[]){ "GET|POST", "POST|GET", NULL }, method) >= 0;
    int index =
        word_parse(contract_method_names, tool->or_get ? "POST" : method, "method", reader->err);
    if (index < 0)
        return reader_fail(reader, node, "%s", reader->err->message);
    size_t len = strlen(route);
    tool->unlisted = len >= 3 && text_equal(route + len - 3, "/**");
    if (tool->unlisted)
        route[len - 2] = '\0';
    const char *fault = tool->unlisted && strchr(route, '{')
                            ? "cannot have both parameters and a final **"
                            : route_fault(route);
    if (fault)
        return reader_fail(reader, node, "the route \"%.200s\" %s", route, fault);
    tool->method = contract_method_names[index];
    tool->route = route;
    return true;
}

bool read_mcp(struct reader *reader, const struct node *node, struct tool *tool)
{
    tool->method = MCP_METHOD;
    return expect_scalar(reader, node) && read_name(reader, node, node->text, &tool->route);
}

bool read_smtp(struct reader *reader, const struct node *node, struct tool *tool)
{
    tool->method = MAIL_METHOD;
    tool->mock.status = MAIL_ACCEPTED;
    if (!expect_scalar(reader, node))
        return false;
    tool->route = lowered(pool_text(reader->pool, node->text));
    return (*tool->route && !tool->route[parameter_length(tool->route)]) ||
           reader_fail(reader, node, "smtp takes the name of an upstream, such as smtp: mail");
}

bool read_graphql(struct reader *reader, const struct node *node, struct tool *tool)
{
    tool->method = "POST";
    tool->route = "/graphql";
    if (!expect_scalar(reader, node) || !read_name(reader, node, node->text, &tool->graphql))
        return false;
    return !strpbrk(tool->graphql, "-./") ||
           reader_fail(reader, node, "graphql takes the name of one field, such as createIssue");
}

static bool check_source(struct reader *reader, const struct node *node, struct place place,
                         enum source source)
{
    bool mcp = text_equal(place.tool->method, MCP_METHOD);
    unsigned sources =
        place.sources & ~IN_ITEM & ~(mcp ? BIT(SOURCE_QUERY) | BIT(SOURCE_PATH) : BIT(SOURCE_META));
    bool mail = tool_is_mail(place.tool);
    /* A message has no query or path, and its headers are part of its payload. */
    if (mail && sources & BIT(SOURCE_QUERY))
        sources = (sources & ~(BIT(SOURCE_QUERY) | BIT(SOURCE_PATH))) | BIT(SOURCE_HEADER);
    if (sources & BIT(source))
        return true;
    struct buffer allowed = { 0 };
    for (unsigned i = 0; selector_source_names[i]; i++)
        if (sources & BIT(i))
            buffer_printf(&allowed, "%s%s",
                          !allowed.len         ? ""
                          : sources >> (i + 1) ? ", "
                                               : " or ",
                          selector_source_names[i]);
    bool ok = reader_fail(reader, node, "%s cannot select from %s for the %s tool %s; expected %s",
                          place.field, selector_source_names[source],
                          mail  ? "mail"
                          : mcp ? "MCP"
                                : "HTTP",
                          place.tool->name, buffer_text(&allowed));
    buffer_release(&allowed);
    return ok;
}

static bool refuse_parameter(struct reader *reader, const struct node *node,
                             const struct tool *tool, const char *name)
{
    const char *names[ROUTE_CAP] = { 0 };
    size_t count = 0;
    for (const char *at = tool->route; (at = strchr(at, '{')); at++)
        names[count++] = pool_adopt(reader->pool, xmemdup(at + 1, parameter_length(at + 1)));
    const char *nearest = word_nearest(names, name);
    error_format(reader->err, "the route %.200s of %s has no {%.100s}", tool->route, tool->name,
                 name);
    if (nearest)
        error_format(reader->err, "%s; did you mean \"path.%s\"?", reader->err->message, nearest);
    return reader_fail(reader, node, "%s", reader->err->message);
}

static bool starts_selector(const char *text)
{
    for (const char *const *source = selector_source_names; *source; source++)
        if (text_starts(text, *source) && text[strlen(*source)] == '.')
            return true;
    return false;
}

/* A name that can never select anything would switch its rule off without a word. */
static const char *name_fault(enum source source, const char *name)
{
    size_t len = strlen(name);
    if (!len || *name == '.' || name[len - 1] == '.' || strstr(name, ".."))
        return "has an empty name";
    if (strstr(name, NO_BREAK_SPACE))
        return "has a no-break space";
    for (const char *c = name; *c; c++) {
        unsigned char byte = (unsigned char)*c;
        if (source == SOURCE_HEADER && !isalnum(byte) && !strchr("!#$%&'+-.^_`|~", byte))
            return "does not name a header";
        if (byte == ',' || iscntrl(byte) ||
            (byte == ' ' && (c == name || !c[1] || starts_selector(c + 1))))
            return "has a stray comma, space or line break; write several as [body.a, body.b]";
        if (source != SOURCE_QUERY && strchr("[]*", byte))
            return "must use dots alone, as in body.items.0.id; there are no wildcards";
    }
    return NULL;
}

bool selects_from_item(const char *text)
{
    return strncasecmp(text, "item", 4) == 0 && (!text[4] || text[4] == '.');
}

static bool parse_selector(struct reader *reader, const struct node *node, const char *text,
                           struct place place, struct selector *out)
{
    char *word = pool_text(reader->pool, text);
    char *name = word + strcspn(word, ".");
    bool dotted = *name;
    if (dotted)
        *name++ = '\0';
    bool of_item = selects_from_item(text);
    if (of_item && !(place.sources & IN_ITEM && place.tool->batch.items.name))
        return reader_fail(reader, node,
                           "%s cannot select from item: only identity, ignore, key and by can, "
                           "and only for a write with batch",
                           place.field);
    if (of_item && !dotted)
        name = pool_text(reader->pool, BARE_ITEM_FIELD);
    int index = of_item ? SOURCE_BODY
                        : word_parse(selector_source_names, word, "selector source", reader->err);
    if (index < 0)
        return reader_fail(reader, node, "%s: %s, then a dot and a name", place.field,
                           reader->err->message);
    enum source source = (enum source)index;
    if (!check_source(reader, node, place, source))
        return false;
    const char *fault = !dotted && source == SOURCE_REPLY ? NULL : name_fault(source, name);
    if (fault)
        return reader_fail(reader, node, "%s: the selector \"%.100s\" %s", place.field, text,
                           fault);
    if (source == SOURCE_PATH && !parameter_position(place.tool->route, name, strlen(name)))
        return refuse_parameter(reader, node, place.tool, name);
    *out = (struct selector){ source, name };
    return true;
}

bool read_selector(struct reader *reader, const struct node *node, struct place place,
                   struct selector *out)
{
    return !node ||
           (expect_scalar(reader, node) && parse_selector(reader, node, node->text, place, out));
}

bool read_key_selector(struct reader *reader, const struct node *member, struct place place,
                       struct selector *out)
{
    return parse_selector(reader, member, member->key, place, out);
}

bool read_selectors(struct reader *reader, const struct node *node, struct place place,
                    struct selectors *out)
{
    const struct node *items = node_items(node, &out->count);
    if (out->count)
        out->items = pool_alloc(reader->pool, out->count, sizeof(*out->items));
    for (size_t i = 0; i < out->count; i++)
        if (!read_selector(reader, &items[i], place, &out->items[i]))
            return false;
    return true;
}

static struct digest selector_digest(const struct tool *tool, struct selector at)
{
    struct digest source = digest_number(at.source);
    if (at.source == SOURCE_PATH)
        return digest_pair(
            source, digest_number(parameter_position(tool->route, at.name, strlen(at.name))));
    char *name = xstrdup(at.name);
    struct digest digest = digest_text(at.source == SOURCE_HEADER ? lowered(name) : name);
    free(name);
    return digest_pair(source, digest);
}

static bool read_condition(struct reader *reader, const struct node *member, struct place place,
                           struct map *seen, struct condition *out)
{
    out->is_ending = text_equal(place.field, "when") && member->count == 1 &&
                     json_is_string(json_object_get(member->value, "ends_with"));
    const struct node *value = out->is_ending ? member->children : member;
    if (!read_key_selector(reader, member, place, &out->at) || !expect_literal(reader, value))
        return false;
    struct digest at = selector_digest(place.tool, out->at);
    if (map_get(seen, at) != NOWHERE)
        return reader_fail(reader, member, "\"%.100s\" is given twice", member->key);
    map_put(seen, at, 0);
    out->equals = pool_hold(reader->pool, value->value);
    return true;
}

bool read_conditions(struct reader *reader, const struct node *node, struct place place,
                     struct conditions *out)
{
    if (!node)
        return true;
    if (!expect_mapping(reader, node))
        return false;
    out->count = node->count;
    out->items = pool_alloc(reader->pool, out->count, sizeof(*out->items));
    struct map seen = { 0 };
    bool ok = true;
    for (size_t i = 0; ok && i < out->count; i++)
        ok = read_condition(reader, &node->children[i], place, &seen, &out->items[i]);
    map_release(&seen);
    return ok;
}

struct digest scalar_digest(const json_t *value)
{
    char *text = json_is_string(value) ? xstrdup(json_string_value(value)) : jdump(value);
    struct digest digest = digest_text(text);
    free(text);
    return digest;
}

struct digest match_digest(const struct tool *tool, const char *method)
{
    struct buffer shape = { 0 };
    buffer_printf(&shape, "%s %d ", method, tool->unlisted);
    if (tool->graphql)
        buffer_printf(&shape, "%s %d ", tool->graphql, tool->role == ROLE_WRITE);
    for (const char *c = tool->route; *c; c += 1 + (*c == '{' ? strcspn(c + 1, "+}") : 0))
        if (*c != '/' || c[1])
            buffer_add(&shape, c, 1);
    struct digest digest = digest_of(shape.data, shape.len);
    buffer_release(&shape);
    /* Exclusive or, since the order of conditions means nothing and none is repeated. */
    for (size_t i = 0; i < tool->when.count; i++) {
        const struct condition *condition = &tool->when.items[i];
        struct digest part =
            digest_pair(selector_digest(tool, condition->at), scalar_digest(condition->equals));
        part.low += condition->is_ending;
        digest.high ^= part.high;
        digest.low ^= part.low;
    }
    return digest;
}
