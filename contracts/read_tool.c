#include "contracts/read_tool.h"

#include "contracts/read_batch.h"
#include "contracts/read_mock.h"
#include "contracts/read_place.h"
#include "contracts/read_sample.h"

static struct place place_of(const struct draft *draft, enum tool_field field, unsigned sources)
{
    return (struct place){ tool_field_names[field], draft->tool, sources };
}

static bool read_address(struct reader *reader, struct draft *draft)
{
    static bool (*const readers[])(struct reader *, const struct node *, struct tool *) = {
        [FIELD_HTTP] = read_http,
        [FIELD_MCP] = read_mcp,
        [FIELD_GRAPHQL] = read_graphql,
        [FIELD_SMTP] = read_smtp,
    };
    size_t given = NOWHERE;
    for (size_t i = 0; i < COUNT(readers); i++) {
        if (!draft->fields[i])
            continue;
        if (given != NOWHERE)
            return reader_fail(reader, draft->fields[i],
                               "%s has both %s and %s; declare two tools that share an effect",
                               draft->tool->name, tool_field_names[given], tool_field_names[i]);
        given = i;
    }
    if (given == NOWHERE)
        return reader_fail(reader, draft->node,
                           "%s needs \"http: METHOD /route\", \"mcp: NAME\" or \"graphql: FIELD\", "
                           "or for mail \"smtp: NAME\"",
                           draft->tool->name);
    if (given == FIELD_SMTP && draft->fields[FIELD_SAMPLE])
        return reader_fail(reader, draft->fields[FIELD_SAMPLE],
                           "a probe sends no mail; remove the sample of %s", draft->tool->name);
    return readers[given](reader, draft->fields[given], draft->tool);
}

/* The writes that it stands for are told apart by their routes alone, and have their own effects.
 */
static bool check_unlisted(struct reader *reader, const struct draft *draft)
{
    const struct node *stray =
        draft->fields[FIELD_WHEN] ? draft->fields[FIELD_WHEN] : draft->fields[FIELD_EFFECT];
    if (!draft->tool->unlisted)
        return true;
    bool shapes_lists = draft->tool->role == ROLE_READ && text_equal(draft->tool->method, "GET") &&
                        draft->fields[FIELD_MOCK];
    if (draft->tool->role != ROLE_WRITE && !shapes_lists)
        return reader_fail(reader, draft->fields[FIELD_HTTP],
                           "only a write's route may end in **, or that of a GET with a mock");
    return !stray || reader_fail(reader, stray, "a route that ends in ** takes no %s", stray->key);
}

static bool method_reads(const char *method)
{
    return text_equal(method, "GET") || text_equal(method, "HEAD") || text_equal(method, "OPTIONS");
}

static bool read_role(struct reader *reader, struct draft *draft)
{
    struct tool *tool = draft->tool;
    const struct node *read = draft->fields[FIELD_READ];
    bool reads = method_reads(tool->method);
    if (!read_flag(reader, read, &reads))
        return false;
    if (read && draft->fields[FIELD_LOOKS_UP])
        return reader_fail(
            reader, read, "looks_up already says that %s changes nothing; remove read", tool->name);
    if (read && !reads && method_reads(tool->method))
        return reader_fail(reader, read,
                           "a %s alone is never taken for a write; remove read, and if a GET "
                           "writes here, give the method as GET|POST",
                           tool->method);
    tool->role = draft->fields[FIELD_LOOKS_UP] ? ROLE_LOOKUP : reads ? ROLE_READ : ROLE_WRITE;
    return true;
}

static bool check_fields_fit_role(struct reader *reader, const struct draft *draft)
{
    const struct tool *tool = draft->tool;
    for (size_t i = 0; i < TOOL_FIELD_COUNT; i++) {
        const struct node *field = draft->fields[i];
        if (!field || tool_field_roles[i] & BIT(tool->role))
            continue;
        if (tool_field_roles[i] == FOR_LOOKUPS)
            return reader_fail(reader, field, "%s is for lookups, and %s has no looks_up",
                               tool_field_names[i], tool->name);
        const char *reason = tool->role == ROLE_LOOKUP    ? "it has looks_up"
                             : method_reads(tool->method) ? "its method only reads, unlike GET|POST"
                                                          : "it has read: true";
        return reader_fail(reader, field, "%s is for writes, and %s is not one: %s",
                           tool_field_names[i], tool->name, reason);
    }
    return true;
}

static bool read_repeats(struct reader *reader, const struct node *node, struct tool *tool)
{
    int word = -1;
    bool ok = read_word(reader, node, repeats_names, &word);
    tool->promises.repeats = REPEATS_MEANT + word;
    return ok;
}

static bool read_idempotent(struct reader *reader, const struct node *node, struct tool *tool)
{
    static const char *const by_identity[] = { "identity", NULL };
    if (!node || !node->text || word_index(by_identity, node->text) < 0)
        return read_flag(reader, node, &tool->promises.idempotent);
    tool->promises.idempotent = tool->promises.one_per_identity = true;
    return tool->identity.count ||
           reader_fail(reader, node, "idempotent: identity needs the field identity beside it");
}

static bool read_key(struct reader *reader, const struct node *node, struct tool *tool)
{
    if (!node)
        return true;
    if (node->text)
        return reader_fail(reader, node,
                           "key must be a mapping, such as key: {at: header.Idempotency-Key}");
    const struct node *fields[KEY_FIELD_COUNT] = { 0 };
    if (!read_fields(reader, node, key_field_names, fields))
        return false;
    if (!fields[KEY_FIELD_AT])
        return reader_fail(reader, node, "key needs at, such as at: header.Idempotency-Key");
    int repeat = REPEAT_REPLAY, mismatch = MISMATCH_REJECT, in_flight = IN_FLIGHT_DEDUPE;
    struct place at = { "key.at", tool, IN_REQUEST | IN_ITEM };
    tool->batch.item_keys =
        fields[KEY_FIELD_AT]->text && selects_from_item(fields[KEY_FIELD_AT]->text);
    struct place scope = { "key.scope", tool, IN_REQUEST | (tool->batch.item_keys ? IN_ITEM : 0) };
    if (!read_selector(reader, fields[KEY_FIELD_AT], at, &tool->key.at) ||
        !read_duration(reader, fields[KEY_FIELD_RETENTION], &tool->promises.retention) ||
        !read_selectors(reader, fields[KEY_FIELD_SCOPE], scope, &tool->key.scope) ||
        !read_flag(reader, fields[KEY_FIELD_SHARED], &tool->key.shared) ||
        !read_flag(reader, fields[KEY_FIELD_STORES_ERRORS], &tool->key.stores_errors) ||
        !read_word(reader, fields[KEY_FIELD_REPEAT], key_repeat_names, &repeat) ||
        !read_word(reader, fields[KEY_FIELD_MISMATCH], key_mismatch_names, &mismatch) ||
        !read_word(reader, fields[KEY_FIELD_IN_FLIGHT], key_in_flight_names, &in_flight))
        return false;
    tool->key.repeat = (enum key_repeat)repeat;
    tool->promises.replays = fields[KEY_FIELD_REPEAT] && repeat == REPEAT_REPLAY;
    tool->key.mismatch = (enum key_mismatch)mismatch;
    tool->key.in_flight = (enum key_in_flight)in_flight;
    tool->promises.keys = FACT_DECLARED;
    tool->promises.mismatch_executes = mismatch == MISMATCH_EXECUTE;
    return true;
}

static bool read_not_executed(struct reader *reader, const struct node *node, struct tool *tool)
{
    if (!node)
        return true;
    const struct node *items = node_items(node, &tool->not_executed_count);
    tool->not_executed = pool_alloc(reader->pool, tool->not_executed_count, sizeof(int));
    for (size_t i = 0; i < tool->not_executed_count; i++) {
        int *status = &tool->not_executed[i];
        if (!read_number(reader, &items[i], 200, 599, status))
            return false;
        if (*status < 300)
            return reader_fail(reader, &items[i],
                               "not_executed cannot hold %d, which means success; for errors "
                               "inside a success, use failed_when",
                               *status);
        if (*status == 409 && tool->key.in_flight == IN_FLIGHT_CONFLICT)
            return reader_fail(reader, &items[i],
                               "not_executed cannot hold 409: with in_flight: conflict it means "
                               "that an attempt is still running");
    }
    return true;
}

static bool read_refused_with(struct reader *reader, const struct node *node, struct tool *tool)
{
    const struct node *items = node_items(node, &tool->refusal_count);
    tool->refusals = pool_alloc(reader->pool, tool->refusal_count, sizeof(*tool->refusals));
    for (size_t i = 0; i < tool->refusal_count; i++) {
        if (!expect_scalar(reader, &items[i]))
            return false;
        if (!*items[i].text)
            return reader_fail(reader, &items[i], "refused_with needs some words of the error");
        tool->refusals[i] = pool_text(reader->pool, items[i].text);
    }
    return true;
}

static bool read_effect(struct reader *reader, struct draft *draft)
{
    const struct node *node = draft->fields[FIELD_EFFECT];
    if (!node)
        return true;
    if (!expect_scalar(reader, node) || !read_name(reader, node, node->text, &draft->effect))
        return false;
    draft->effect = lowered(pool_text(reader->pool, draft->effect));
    /* A tool's id is the digest of its name; that of a pair of digests is no name's. */
    draft->tool->promises.group = digest_pair(digest_text("effect"), digest_text(draft->effect));
    return true;
}

static bool read_write(struct reader *reader, struct draft *draft)
{
    struct tool *tool = draft->tool;
    const struct node **fields = draft->fields;
    tool->promises.idempotent =
        text_equal(tool->method, "PUT") || text_equal(tool->method, "DELETE");
    return read_batch(reader, fields[FIELD_BATCH], tool) &&
           read_selectors(reader, fields[FIELD_IDENTITY],
                          place_of(draft, FIELD_IDENTITY, IN_REQUEST | IN_ITEM), &tool->identity) &&
           read_selectors(reader, fields[FIELD_IGNORE],
                          place_of(draft, FIELD_IGNORE, IN_PAYLOAD | IN_ITEM), &tool->ignore) &&
           read_effect(reader, draft) &&
           read_selector(reader, fields[FIELD_EFFECT_ID],
                         place_of(draft, FIELD_EFFECT_ID, IN_WHOLE_REPLY), &tool->effect_id) &&
           read_idempotent(reader, fields[FIELD_IDEMPOTENT], tool) &&
           read_repeats(reader, fields[FIELD_REPEATS], tool) &&
           read_flag(reader, fields[FIELD_OPTIONAL], &tool->promises.optional) &&
           read_key(reader, fields[FIELD_KEY], tool) &&
           read_conditions(reader, fields[FIELD_FAILED_WHEN],
                           place_of(draft, FIELD_FAILED_WHEN, IN_WHOLE_REPLY),
                           &tool->failed_when) &&
           read_not_executed(reader, fields[FIELD_NOT_EXECUTED], tool) &&
           read_refused_with(reader, fields[FIELD_REFUSED_WITH], tool) &&
           read_duration(reader, fields[FIELD_SETTLES_WITHIN], &tool->promises.settles_within);
}

/* `meanings` maps each value seen so far to the answer that it stands for. */
static bool read_answer(struct reader *reader, const struct node *node, enum answer_field answer,
                        struct map *meanings, json_t **out)
{
    if (!node)
        return true;
    size_t count;
    const struct node *items = node_items(node, &count);
    if (!count)
        return reader_fail(reader, node, "%s needs at least one value", node->key);
    for (size_t i = 0; i < count; i++) {
        if (!expect_literal(reader, &items[i]))
            return false;
        struct digest value = scalar_digest(items[i].value);
        size_t earlier = map_get(meanings, value);
        if (earlier != NOWHERE && earlier != answer)
            return reader_fail(reader, &items[i], "\"%.100s\" cannot mean both %s and %s",
                               items[i].text, answer_field_names[earlier],
                               answer_field_names[answer]);
        map_put(meanings, value, answer);
    }
    *out = pool_hold(reader->pool, node->value);
    return true;
}

static bool read_answers(struct reader *reader, const struct node *node, struct tool *tool)
{
    const struct node *fields[ANSWER_FIELD_COUNT] = { 0 };
    if (!read_fields(reader, node, answer_field_names, fields))
        return false;
    if (node && !fields[ANSWER_FIELD_COMMITTED])
        return reader_fail(reader, node,
                           "answers needs committed: the state of a write that took effect");
    json_t **values[] = { [ANSWER_FIELD_COMMITTED] = &tool->answers.committed,
                          [ANSWER_FIELD_IN_FLIGHT] = &tool->answers.in_flight,
                          [ANSWER_FIELD_NOT_EXECUTED] = &tool->answers.not_executed };
    struct map meanings = { 0 };
    bool ok = true;
    for (enum answer_field i = 0; ok && i < ANSWER_FIELD_COUNT; i++)
        ok = read_answer(reader, fields[i], i, &meanings, values[i]);
    map_release(&meanings);
    return ok;
}

static bool read_lookup(struct reader *reader, struct draft *draft)
{
    struct tool *tool = draft->tool;
    const struct node **fields = draft->fields;
    if (fields[FIELD_ANSWERS] && !fields[FIELD_STATE])
        return reader_fail(reader, fields[FIELD_ANSWERS],
                           "answers needs state, which says where the reply holds them, such as "
                           "state: reply.state");
    if (fields[FIELD_STATE] && !fields[FIELD_ANSWERS])
        return reader_fail(reader, fields[FIELD_STATE],
                           "state needs answers, which says what its values mean, such as answers: "
                           "{committed: done}");
    int strength = STRENGTH_WEAK;
    if (!read_word(reader, fields[FIELD_EVIDENCE], strength_names, &strength))
        return false;
    tool->strength = (enum strength)strength;
    return read_selector(reader, fields[FIELD_LIST], place_of(draft, FIELD_LIST, IN_REPLY),
                         &tool->list) &&
           read_selector(reader, fields[FIELD_STATE], place_of(draft, FIELD_STATE, IN_REPLY),
                         &tool->state) &&
           read_answers(reader, fields[FIELD_ANSWERS], tool);
}

bool read_tool(struct reader *reader, const struct node *member, struct draft *draft)
{
    struct tool *tool = draft->tool = pool_alloc(reader->pool, 1, sizeof(*tool));
    const struct node **fields = draft->fields;
    draft->node = member;
    if (!read_name(reader, member, member->key, &tool->name))
        return false;
    struct digest id = digest_text(tool->name);
    tool->declared = true;
    tool->promises = (struct promises){ .name = tool->name,
                                        .id = id,
                                        .group = id,
                                        .writes = FACT_DECLARED,
                                        .retention = FOREVER,
                                        .settles_within = FOREVER };
    return read_fields(reader, member, tool_field_names, fields) && read_address(reader, draft) &&
           read_role(reader, draft) && check_fields_fit_role(reader, draft) &&
           check_unlisted(reader, draft) &&
           read_conditions(reader, fields[FIELD_WHEN], place_of(draft, FIELD_WHEN, IN_REQUEST),
                           &tool->when) &&
           read_selectors(reader, fields[FIELD_REDACT],
                          place_of(draft, FIELD_REDACT, IN_REQUEST | IN_REPLY), &tool->redact) &&
           read_mock(reader, fields[FIELD_MOCK], tool) &&
           (tool->role != ROLE_WRITE || read_write(reader, draft)) &&
           (tool->role != ROLE_LOOKUP || read_lookup(reader, draft)) &&
           read_sample(reader, fields[FIELD_SAMPLE], tool);
}

bool read_join(struct reader *reader, struct draft *lookup, const struct tool *write)
{
    struct tool *tool = lookup->tool;
    const struct node *by = lookup->fields[FIELD_BY];
    tool->looks_up = write;
    if (!by)
        return true;
    if (!expect_mapping(reader, by))
        return false;
    tool->by_count = by->count;
    tool->by = pool_alloc(reader->pool, by->count, sizeof(*tool->by));
    struct selector key = write->key.at;
    for (size_t i = 0; i < by->count; i++) {
        const struct node *member = &by->children[i];
        struct join *join = &tool->by[i];
        if (!read_key_selector(reader, member, place_of(lookup, FIELD_BY, IN_REQUEST),
                               &join->lookup) ||
            !read_selector(reader, member, (struct place){ "by", write, IN_REQUEST | IN_ITEM },
                           &join->write))
            return false;
        if (key.name && key.source == SOURCE_HEADER && join->write.source == SOURCE_HEADER &&
            one_slip_apart(key.name, join->write.name))
            return reader_fail(
                reader, member,
                "by names \"%.100s\"; did you mean \"header.%.100s\", the key of %s?", member->text,
                key.name, write->name);
    }
    return true;
}
