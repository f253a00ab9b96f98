#include "contracts/yaml_tree.h"

#include "support/json.h"
#include "support/map.h"
#include "support/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

enum { TAG_DIRECTIVE_CAP = 100 };

/* A node, with the bytes and the levels that it would take if its aliases were written out. */
struct subtree {
    struct node node;
    size_t size, height;
    bool is_merge_key;
};

/* A list or mapping whose end has not come yet. */
struct frame {
    struct subtree tree;
    const char *anchor;
    struct subtree key; /* the one that awaits its value, if key.node.text is set */
    struct node merge;  /* the value of `<<`, if merge.value is set */
};

struct builder {
    struct pool *pool;
    const char *origin;
    struct error *err;
    size_t alias_room;
    struct frame open[TREE_DEPTH_CAP];
    size_t depth;
    struct subtree *anchors;
    size_t anchor_count;
    struct map anchor_index;
    struct node *root;
};

#define fail(builder, line, ...) \
    (error_format((builder)->err, __VA_ARGS__), \
     error_locate((builder)->err, (builder)->origin, (line)))

bool error_locate(struct error *err, const char *origin, size_t line)
{
    char *message = text_printable(err->message, strlen(err->message));
    error_format(err, "%s:%zu: %s", origin, line, message);
    free(message);
    return false;
}

static json_t *plain_value_new(const char *text, size_t len)
{
    if (!len || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0)
        return json_null();
    if (strcasecmp(text, "true") == 0)
        return json_true();
    if (strcasecmp(text, "false") == 0)
        return json_false();
    json_t *number = isdigit((unsigned char)text[*text == '-']) ? jparse(text, len) : NULL;
    return number ? number : jstring_bytes(text, len);
}

/* Hands a new value over to the pool. */
static json_t *held(struct builder *builder, json_t *value)
{
    pool_hold(builder->pool, allocated(value));
    json_decref(value);
    return value;
}

static void add_child(struct node *parent, struct node child)
{
    if (child.key)
        json_object_set(parent->value, child.key, child.value);
    else
        json_array_append(parent->value, child.value);
    *ARRAY_PUSH(parent->children, parent->count) = child;
}

static bool add_member(struct builder *builder, struct frame *frame, struct node member)
{
    member.key = frame->key.node.text;
    member.line = frame->key.node.line;
    frame->key.node.text = NULL;
    if (frame->key.is_merge_key ? frame->merge.value
                                : json_object_get(frame->tree.node.value, member.key))
        return fail(builder, member.line, "\"%.100s\" is given twice", member.key);
    if (frame->key.is_merge_key)
        frame->merge = member;
    else
        add_child(&frame->tree.node, member);
    return true;
}

/* Puts a finished node into the list or mapping that is open. */
static bool place(struct builder *builder, struct subtree tree, const char *anchor)
{
    if (anchor) {
        map_put(&builder->anchor_index, digest_text(anchor), builder->anchor_count);
        *ARRAY_PUSH(builder->anchors, builder->anchor_count) = tree;
    }
    if (!builder->depth) {
        builder->root = pool_alloc(builder->pool, 1, sizeof(*builder->root));
        *builder->root = tree.node;
        return true;
    }
    struct frame *frame = &builder->open[builder->depth - 1];
    frame->tree.size += tree.size;
    if (frame->tree.height <= tree.height)
        frame->tree.height = tree.height + 1;
    if (json_is_array(frame->tree.node.value)) {
        add_child(&frame->tree.node, tree.node);
        return true;
    }
    if (frame->key.node.text)
        return add_member(builder, frame, tree.node);
    frame->key = tree;
    return tree.node.text || fail(builder, tree.node.line, "a list or mapping cannot be a key");
}

static bool refuse_tag(struct builder *builder, const yaml_char_t *tag, size_t line)
{
    return fail(builder, line,
                "the YAML tag \"%.100s\" is not supported; put text that starts with ! in quotes",
                (const char *)tag);
}

static bool refuse_depth(struct builder *builder, size_t line)
{
    return fail(builder, line, "nested deeper than the limit of %d levels", TREE_DEPTH_CAP);
}

static bool add_scalar(struct builder *builder, const yaml_event_t *event, size_t line)
{
    const char *text = (const char *)event->data.scalar.value;
    size_t len = event->data.scalar.length;
    const yaml_char_t *tag = event->data.scalar.tag;
    if (tag && !text_equal((const char *)tag, YAML_STR_TAG))
        return refuse_tag(builder, tag, line);
    if (strlen(text) != len)
        return fail(builder, line, "text cannot hold a NUL character");
    bool plain = !tag && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    json_t *value = held(builder, plain ? plain_value_new(text, len) : jstring_bytes(text, len));
    struct subtree tree = { .node = { .value = value, .line = line, .plain = plain },
                            .size = len + 1,
                            .is_merge_key = plain && strcmp(text, "<<") == 0 };
    tree.node.text =
        json_is_string(value) ? json_string_value(value) : pool_text(builder->pool, text);
    return place(builder, tree, (const char *)event->data.scalar.anchor);
}

static bool add_alias(struct builder *builder, const char *anchor, size_t line)
{
    size_t index = map_get(&builder->anchor_index, digest_text(anchor));
    if (index >= builder->anchor_count)
        return fail(builder, line,
                    "the alias *%.100s names no finished anchor above it; put text that starts "
                    "with * in quotes",
                    anchor);
    struct subtree tree = builder->anchors[index];
    if (tree.size > builder->alias_room)
        return fail(builder, line, "aliases expand to more than the size limit of the file");
    if (builder->depth + tree.height > TREE_DEPTH_CAP)
        return refuse_depth(builder, line);
    builder->alias_room -= tree.size;
    tree.node.line = line;
    return place(builder, tree, NULL);
}

static bool begin(struct builder *builder, json_t *value, const yaml_char_t *anchor,
                  const yaml_char_t *tag, size_t line)
{
    struct node node = { .value = held(builder, value), .line = line };
    if (tag)
        return refuse_tag(builder, tag, line);
    if (builder->depth == TREE_DEPTH_CAP)
        return refuse_depth(builder, line);
    builder->open[builder->depth++] = (struct frame){
        .tree = { .node = node, .size = 1, .height = 1 },
        .anchor = anchor ? pool_text(builder->pool, (const char *)anchor) : NULL,
    };
    return true;
}

/* A mapping's own members outrank merged ones, and an earlier source outranks a later one. */
static bool merge(struct builder *builder, struct node *into, const struct node *from)
{
    bool several = json_is_array(from->value);
    for (size_t i = 0; i < (several ? from->count : 1); i++) {
        const struct node *source = several ? &from->children[i] : from;
        if (!json_is_object(source->value))
            return fail(builder, from->line, "<< takes a mapping, or a list of mappings");
        for (size_t j = 0; j < source->count; j++)
            if (!json_object_get(into->value, source->children[j].key))
                add_child(into, source->children[j]);
    }
    return true;
}

static bool end(struct builder *builder)
{
    struct frame *frame = &builder->open[builder->depth - 1];
    if (frame->merge.value && !merge(builder, &frame->tree.node, &frame->merge))
        return false;
    builder->depth--;
    if (frame->tree.node.children)
        pool_adopt(builder->pool, frame->tree.node.children);
    return place(builder, frame->tree, frame->anchor);
}

static bool take_event(struct builder *builder, const yaml_event_t *event)
{
    size_t line = event->start_mark.line + 1;
    switch (event->type) {
    case YAML_DOCUMENT_START_EVENT:
        return !builder->root ||
               fail(builder, line, "a second YAML document starts here; a file holds only one");
    case YAML_STREAM_END_EVENT:
        return builder->root || fail(builder, 1, "the file is empty");
    case YAML_SCALAR_EVENT:
        return add_scalar(builder, event, line);
    case YAML_ALIAS_EVENT:
        return add_alias(builder, (const char *)event->data.alias.anchor, line);
    case YAML_SEQUENCE_START_EVENT:
        return begin(builder, json_array(), event->data.sequence_start.anchor,
                     event->data.sequence_start.tag, line);
    case YAML_MAPPING_START_EVENT:
        return begin(builder, json_object(), event->data.mapping_start.anchor,
                     event->data.mapping_start.tag, line);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return end(builder);
    case YAML_NO_EVENT:
    case YAML_STREAM_START_EVENT:
    case YAML_DOCUMENT_END_EVENT:
        break;
    }
    return true;
}

static size_t occurrences(const char *text, size_t len, const char *needle)
{
    size_t count = 0;
    for (const char *at = text;
         (at = text_find(at, len - (size_t)(at - text), needle, strlen(needle))); at++)
        count++;
    return count;
}

static bool refuse_syntax(struct builder *builder, const yaml_parser_t *parser, const char *text,
                          size_t len)
{
    const char *problem = parser->problem ? parser->problem : "out of memory";
    size_t line = parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR)
        return fail(builder, occurrences(text, parser->problem_offset, "\n") + 1,
                    "%s; save the file as UTF-8 text", problem);
    /* libyaml does not say which character it stopped at. */
    int next = parser->error == YAML_SCANNER_ERROR ? *parser->buffer.pointer : 0;
    if (next == '\t')
        return fail(builder, line, "YAML does not allow a tab here; indent with spaces");
    if (next == '`' || next == '@')
        return fail(builder, line, "%c cannot start a YAML value; remove it, or use quotes", next);
    const char *space = text_find(text, len, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));
    if (space)
        return fail(builder, line, "not valid YAML: %s; line %zu has a no-break space", problem,
                    occurrences(text, (size_t)(space - text), "\n") + 1);
    if (!parser->context)
        return fail(builder, line, "not valid YAML: %s", problem);
    return fail(builder, line, "not valid YAML: %s (%s from line %zu)", problem, parser->context,
                parser->context_mark.line + 1);
}

static bool build(struct builder *builder, const char *text, size_t len)
{
    /* libyaml compares each of these directives with all before it. */
    if (occurrences(text, len, "%TAG") > TAG_DIRECTIVE_CAP)
        return fail(builder, 1, "more than the limit of %d %%TAG directives", TAG_DIRECTIVE_CAP);
    yaml_parser_t parser;
    allocated(yaml_parser_initialize(&parser) ? &parser : NULL);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, len);
    bool ok = true;
    for (bool ended = false; ok && !ended;) {
        yaml_event_t event;
        ok = yaml_parser_parse(&parser, &event) ? take_event(builder, &event)
                                                : refuse_syntax(builder, &parser, text, len);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return ok;
}

const struct node *tree_parse(struct pool *pool, const char *origin, const char *text, size_t len,
                              size_t cap, struct error *err)
{
    if (len > cap) {
        error_format(err, "%s: larger than the limit of %zu bytes", origin, cap);
        return NULL;
    }
    struct builder builder = { .pool = pool, .origin = origin, .err = err, .alias_room = cap };
    bool ok = build(&builder, len ? text : "", len);
    for (size_t i = 0; i < builder.depth; i++)
        free(builder.open[i].tree.node.children);
    free(builder.anchors);
    map_release(&builder.anchor_index);
    return ok ? builder.root : NULL;
}
