#include "support/json_digest.h"

#include <stdlib.h>

/* A spelling that grows past this is replaced by its digest: a list's as far as it has come. */
enum { LONGEST_LIST = 4096, LONGEST_OBJECT = 256 };

struct member {
    uint64_t name_hash;
    size_t start, len; /* of its spelling */
};

/* Each value is given the one spelling that all equal values share. Two buffers are stacks. */
struct digester {
    struct json_text rest;
    const char *const *omitted;
    size_t omitted_count;
    struct buffer spelling;
    struct buffer members; /* of the objects that are open */
    struct buffer sorted;
};

static void spell_value(struct digester *digester, struct json_text token);

static void spell_string(struct buffer *out, struct json_text string)
{
    const char *at = string.start;
    for (const char *slash; (slash = memchr(at, '\\', (size_t)(string.end - at)));) {
        char character[LONGEST_CHARACTER];
        buffer_add(out, at, (size_t)(slash - at));
        at = slash;
        size_t len = json_unescape(&at, string.end - 1, character);
        if (len)
            json_encode(out, character, len);
        else
            buffer_add_text(out, "\\?"); /* unlike any sound escape */
        at += !len;
    }
    buffer_add(out, at, (size_t)(string.end - at));
}

/* Takes what was spelled from `start` on off the stack. */
static struct digest pop_spelling(struct digester *digester, size_t start)
{
    size_t len = digester->spelling.len - start;
    digester->spelling.len = start;
    return digest_of(digester->spelling.data + start, len);
}

static void shorten(struct digester *digester, size_t start, size_t longest, const char *mark)
{
    if (digester->spelling.len - start <= longest)
        return;
    struct digest digest = pop_spelling(digester, start);
    buffer_add_text(&digester->spelling, mark);
    buffer_add(&digester->spelling, &digest, sizeof(digest));
}

/* If the value that starts with this token does not count, moves past it. */
static bool skip_omitted(struct digester *digester, struct json_text token)
{
    for (size_t i = 0; i < digester->omitted_count; i++) {
        if (digester->omitted[i] == token.start) {
            digester->rest.start = token.start;
            return json_take_value(&digester->rest).kind;
        }
    }
    return false;
}

static void spell_array(struct digester *digester)
{
    size_t start = digester->spelling.len;
    buffer_add_text(&digester->spelling, "[");
    for (struct json_text token; (token = json_take_token(&digester->rest)).kind != ']';) {
        if (skip_omitted(digester, token))
            buffer_add_text(&digester->spelling, "null");
        else
            spell_value(digester, token);
        buffer_add_text(&digester->spelling, ",");
        shorten(digester, start, LONGEST_LIST, "(");
    }
    buffer_add_text(&digester->spelling, "]");
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    if (a->name_hash != b->name_hash)
        return a->name_hash < b->name_hash ? -1 : 1;
    return a->start < b->start ? -1 : a->start > b->start;
}

/* Puts members in order, whose spellings lie side by side at the top of the stack. */
static void sort_members(struct digester *digester, struct member *members, size_t count)
{
    size_t start = members->start;
    qsort(members, count, sizeof(*members), compare_members);
    digester->sorted.len = 0;
    for (size_t i = 0; i < count; i++)
        buffer_add(&digester->sorted, digester->spelling.data + members[i].start, members[i].len);
    memcpy(digester->spelling.data + start, digester->sorted.data, digester->sorted.len);
}

static void spell_object(struct digester *digester)
{
    struct buffer *spelling = &digester->spelling, *stack = &digester->members;
    size_t start = spelling->len, bottom = stack->len, count = 0;
    buffer_add_text(spelling, "{");
    for (struct json_text name; (name = json_take_token(&digester->rest)).kind != '}';) {
        struct json_text token = json_take_token(&digester->rest);
        if (skip_omitted(digester, token))
            continue;
        struct member member = { .start = spelling->len };
        spell_string(spelling, name);
        /* FNV-1a. It only sorts: names that share a hash keep their order, as equal names do. */
        for (size_t i = member.start; i < spelling->len; i++)
            member.name_hash =
                (member.name_hash ^ (unsigned char)spelling->data[i]) * 0x100000001b3;
        spell_value(digester, token);
        shorten(digester, member.start, LONGEST_OBJECT, ":");
        buffer_add_text(spelling, ",");
        member.len = spelling->len - member.start;
        buffer_add(stack, &member, sizeof(member));
        count++;
    }
    if (count > 1)
        sort_members(digester, (void *)(stack->data + bottom), count);
    stack->len = bottom;
    buffer_add_text(spelling, "}");
    shorten(digester, start, LONGEST_OBJECT, "#");
}

static void spell_value(struct digester *digester, struct json_text token)
{
    if (token.kind == TOKEN_OBJECT)
        spell_object(digester);
    else if (token.kind == TOKEN_ARRAY)
        spell_array(digester);
    else if (token.kind == TOKEN_STRING)
        spell_string(&digester->spelling, token);
    else if (!number_canonical(&digester->spelling, token.start, json_text_len(token)))
        buffer_add(&digester->spelling, token.start, json_text_len(token));
}

struct digest json_digest(struct json_text value, const char *const *omitted, size_t count)
{
    if (!value.kind)
        return (struct digest){ 0 };
    struct digester digester = { .rest = value, .omitted = omitted, .omitted_count = count };
    spell_value(&digester, json_take_token(&digester.rest));
    struct digest digest = pop_spelling(&digester, 0);
    buffer_release(&digester.spelling);
    buffer_release(&digester.members);
    buffer_release(&digester.sorted);
    return digest;
}
