#include "review/field_facts.h"

#include "contracts/field_guess.h"
#include "contracts/route.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>

/* Shorter values turn up inside others, or equal them, by chance. */
enum { SHORTEST_TELLING = 3, SHORTEST_CONTAINED = 6, MOST_CONTAINED = 32, LONGEST_ID = 256 };

/* The digits that end a text such as ch_7. */
static const char *counter_in(const char *text)
{
    return text + strcspn(text, "0123456789");
}

static struct field_fact fact_of(const struct tool *tool, const struct scalar *scalar,
                                 bool in_reply)
{
    unsigned traits = scalar_traits(tool, scalar, in_reply);
    const char *number = traits & TRAIT_NUMBER    ? scalar->text
                         : traits & TRAIT_COUNTER ? counter_in(scalar->text)
                                                  : "0";
    return (struct field_fact){ scalar->name_hash, scalar->value_hash, strtod(number, NULL),
                                traits };
}

static void trim(struct field_facts *facts)
{
    field_facts_sort(facts);
    if (facts->count)
        facts->items = xrealloc(facts->items, facts->count * sizeof(*facts->items));
}

struct request_reader {
    const struct tool *tool;
    struct field_facts facts;
};

static void add_request_field(void *context, const struct scalar *scalar)
{
    struct request_reader *reader = context;
    struct field_fact fact = fact_of(reader->tool, scalar, false);
    if (!scalar->in_header || fact.traits & (TRAIT_KEY | TRAIT_ID | TRAIT_RANDOM))
        *ARRAY_PUSH(reader->facts.items, reader->facts.count) = fact;
}

static struct field_facts request_facts(struct call *write)
{
    struct request_reader reader = { .tool = write->tool };
    reader.facts.partial = !request_scalars(write, add_request_field, &reader);
    trim(&reader.facts);
    return reader.facts;
}

/* Telemetry that is keyed, or that names a customer and an amount, may be what a bill is made of.
 */
static enum telemetry telemetry_of(struct call *write, const struct field_facts *request)
{
    enum telemetry guess = call_key(write) ? TELEMETRY_NO : tool_telemetry(write->tool);
    bool may_bill = field_facts_show(request, TRAIT_HOLDER) && field_facts_have_amount(request);
    return guess == TELEMETRY_LIKELY && may_bill ? TELEMETRY_MAYBE : guess;
}

struct write_reading *reading_new(struct call *write)
{
    const struct tool *tool = write->tool;
    if (tool->effect_id.name || tool->batch_peer || tool->batch.items.name ||
        (tool->declared && tool->promises.idempotent))
        return NULL;
    struct write_reading *reading = xcalloc(1, sizeof(*reading));
    reading->request = request_facts(write);
    reading->captured = write->request->facts.captured;
    reading->may_set = tool_may_set(tool);
    if (tool->promises.keys != FACT_GUESSED)
        return reading;
    reading->relative = tool_says_relative(tool) || deletes_by_position(tool, call_path(write)) ||
                        field_facts_show(&reading->request, TRAIT_RELATIVE);
    reading->is_report =
        tool_takes_reports(tool) || field_facts_show(&reading->request, TRAIT_FAILURE);
    reading->telemetry = telemetry_of(write, &reading->request);
    return reading;
}

struct reply_reader {
    struct call *write;
    const char *effect_id;
    struct write_reading *reading;
    /* What the request had. */
    struct map values; /* to their traits */
    struct map fields; /* by last name and value: 0 if the reply has yet to show it, else 1 */
    size_t unechoed, echoed;
    char *texts[MOST_CONTAINED];
    size_t text_count;
    /* The first id that the reply has for what the tool makes. */
    char *found_id;
    struct field_fact found;
    bool has_own_main;
};

static struct digest named_value(const struct scalar *scalar)
{
    return digest_pair(digest_text(scalar->name), digest_number(scalar->value_hash));
}

static void note_supplied(void *context, const struct scalar *scalar)
{
    struct reply_reader *reader = context;
    unsigned traits = scalar_traits(reader->write->tool, scalar, false);
    if (scalar->in_header && !(traits & (TRAIT_KEY | TRAIT_ID | TRAIT_RANDOM)))
        return;
    map_put(&reader->values, digest_number(scalar->value_hash), traits);
    bool is_content = !(traits & (TRAIT_HEADER | TRAIT_KEY | TRAIT_PER_CALL));
    if (map_get(&reader->fields, named_value(scalar)) == NOWHERE) {
        map_put(&reader->fields, named_value(scalar), !is_content);
        reader->unechoed += is_content;
    }
    if (strlen(scalar->text) >= SHORTEST_TELLING && !(traits & (TRAIT_NUMBER | TRAIT_TIME)) &&
        reader->text_count < MOST_CONTAINED)
        reader->texts[reader->text_count++] = xstrdup(scalar->text);
}

/* How often the text holds one value of the request, as a note that was appended twice does. An id
 * is also supplied if it is cut from one. */
static size_t times_contained(const struct reply_reader *reader, const char *text, unsigned traits)
{
    size_t most = 0;
    bool is_id = traits & (TRAIT_ID | TRAIT_RANDOM);
    for (size_t i = 0; i < reader->text_count; i++) {
        const char *part = reader->texts[i];
        size_t len = strlen(part), count = 0;
        for (const char *at = text;
             (!is_id || len >= SHORTEST_CONTAINED) && (at = strstr(at, part)); at += len)
            count++;
        if (!count && is_id && strlen(text) >= SHORTEST_CONTAINED && strstr(part, text))
            count = 1;
        most = count > most ? count : most;
    }
    return most < MOST_CONTAINED ? most : MOST_CONTAINED;
}

static bool is_in_path(const struct reply_reader *reader, const struct scalar *scalar)
{
    return !text_equal(reader->write->request->method, MCP_METHOD) && *scalar->text &&
           path_has_segment(reader->write->request->target, scalar->text);
}

/* Whether an id such as 42 or ord_42 has a number that the request had as no amount. The first few
 * are left out, since they are what a counter starts with. */
static bool has_supplied_number(const struct reply_reader *reader, const struct scalar *scalar)
{
    enum { FIRST_TELLING = 4 };
    const char *digits = counter_in(scalar->text);
    size_t sent = map_get(&reader->values, digest_number(digest_text(digits).high));
    return sent != NOWHERE && !(sent & (TRAIT_QUANTITY | TRAIT_PRICE | TRAIT_PER_CALL)) &&
           strtod(digits, NULL) >= FIRST_TELLING;
}

static bool is_supplied(const struct reply_reader *reader, const struct scalar *scalar,
                        unsigned traits)
{
    if (map_get(&reader->fields, named_value(scalar)) != NOWHERE ||
        (traits & (TRAIT_ID | TRAIT_RANDOM) && is_in_path(reader, scalar)) ||
        (traits & TRAIT_ID && traits & TRAIT_COUNTER && has_supplied_number(reader, scalar)))
        return true;
    size_t sent = map_get(&reader->values, digest_number(scalar->value_hash));
    if (sent == NOWHERE || strlen(scalar->text) < SHORTEST_TELLING)
        return false;
    return traits & TRAIT_NUMBER ? traits & TRAIT_ID && sent & TRAIT_ID
                                 : !strstr(" true false null ", scalar->text);
}

/* The id at the top of the reply, or one level down, tells which thing the reply describes. */
static void note_id(struct reply_reader *reader, const struct scalar *scalar,
                    const struct field_fact *fact)
{
    unsigned traits = fact->traits;
    size_t sent = map_get(&reader->values, digest_number(scalar->value_hash));
    bool is_bare = strstr(" id _id uuid sid key number ", scalar->name);
    if (!(traits & TRAIT_ID) || traits & (TRAIT_PER_CALL | TRAIT_HEADER))
        return;
    bool is_addressed =
        is_in_path(reader, scalar) || (traits & TRAIT_SUPPLIED && reader->reading->may_set) ||
        (is_bare && sent != NOWHERE && sent & TRAIT_HOLDER && !(traits & TRAIT_NUMBER));
    if (!(traits & TRAIT_LISTED) && (is_addressed || (is_bare && traits & TRAIT_HOLDER)))
        reader->reading->about_existing = true;
    if (!(traits & TRAIT_MAIN) || traits & TRAIT_SUPPLIED)
        return;
    reader->has_own_main |= !(traits & TRAIT_LISTED);
    if (!reader->found_id && strlen(scalar->text) < LONGEST_ID) {
        reader->found_id = xstrdup(scalar->text);
        reader->found = *fact;
    }
}

static void add_reply_field(void *context, const struct scalar *scalar)
{
    struct reply_reader *reader = context;
    struct field_facts *reply = &reader->reading->reply;
    struct field_fact fact = fact_of(reader->write->tool, scalar, true);
    size_t times = is_supplied(reader, scalar, fact.traits) ? 1
                   : fact.traits & (TRAIT_NUMBER | TRAIT_TIME)
                       ? 0
                       : times_contained(reader, scalar->text, fact.traits);
    fact.traits |= times ? TRAIT_SUPPLIED : 0;
    if (!scalar->in_header && map_get(&reader->fields, named_value(scalar)) == 0) {
        map_put(&reader->fields, named_value(scalar), 1);
        reader->echoed++;
    }
    if (text_equal(scalar->text, reader->effect_id) &&
        (fact.traits & TRAIT_ID || scalar->in_header))
        fact.traits = (fact.traits | TRAIT_ID | TRAIT_EFFECT_ID) & ~TRAIT_PER_CALL;
    note_id(reader, scalar, &fact);
    unsigned telling = scalar->in_header
                           ? TRAIT_ID | TRAIT_REPLAY
                           : TRAIT_ID | TRAIT_REPLAY | TRAIT_CREATED | TRAIT_NUMBER | TRAIT_RANDOM |
                                 TRAIT_FINE_TIME | TRAIT_SUPPLIED | TRAIT_SWITCH | TRAIT_COUNTER;
    for (size_t i = 0; fact.traits & telling && (i == 0 || i < times); i++)
        *ARRAY_PUSH(reply->items, reply->count) = fact;
}

/* Marks the field that the effect's id is taken from. One that the walk did not reach is added. */
static void mark_effect_id(struct reply_reader *reader)
{
    struct field_facts *reply = &reader->reading->reply;
    for (size_t i = 0; i < reply->count && reader->found_id; i++)
        if (reply->items[i].name == reader->found.name &&
            reply->items[i].value == reader->found.value)
            reply->items[i].traits |= TRAIT_EFFECT_ID;
    if (reader->effect_id && !field_facts_show(reply, TRAIT_EFFECT_ID))
        *ARRAY_PUSH(reply->items, reply->count) =
            (struct field_fact){ .name = 1,
                                 .value = digest_text(reader->effect_id).high,
                                 .traits = TRAIT_ID | TRAIT_COUNTER | TRAIT_EFFECT_ID };
}

char *reading_add_reply(struct write_reading *reading, struct call *write,
                        const struct message *reply, const char *effect_id)
{
    struct reply_reader reader = { .write = write, .effect_id = effect_id, .reading = reading };
    free(reading->reply.items);
    reading->reply = (struct field_facts){ 0 };
    reading->has_reply = true;
    if (call_answer(write, reply) != ANSWER_SUCCESS) {
        reading->says_done_before = rejection_says_done_before(write->tool, reply);
        return NULL;
    }
    reading->says_done_before = success_says_done_before(reply);
    request_scalars(write, note_supplied, &reader);
    reading->reply.partial = !reply_scalars(reply, add_reply_field, &reader);
    reading->echoes =
        reader.echoed && reader.echoed == reader.unechoed && !reading->request.partial;
    /* A comment's reply names its issue and its author too. */
    reading->about_existing &= !reader.has_own_main;
    if (effect_id || reading->about_existing || write->tool->promises.idempotent ||
        write->tool->promises.keys != FACT_GUESSED) {
        free(reader.found_id);
        reader.found_id = NULL;
    }
    mark_effect_id(&reader);
    trim(&reading->reply);
    for (size_t i = 0; i < reader.text_count; i++)
        free(reader.texts[i]);
    map_release(&reader.values);
    map_release(&reader.fields);
    return reader.found_id;
}

struct search {
    uint64_t name;
    char *selector;
};

static void find_selector(void *context, const struct scalar *scalar)
{
    struct search *search = context;
    if (!search->selector && scalar->name_hash == search->name)
        search->selector = xstrdup(scalar->selector);
}

char *field_selector_new(struct call *write, uint64_t name)
{
    struct search search = { name, NULL };
    request_scalars(write, find_selector, &search);
    return search.selector;
}

char *reply_selector_new(const struct message *reply, uint64_t name)
{
    struct search search = { name, NULL };
    reply_scalars(reply, find_selector, &search);
    return search.selector;
}

struct differences {
    struct field_facts other;
    json_t *selectors;
};

static void add_if_changed(void *context, const struct scalar *scalar)
{
    struct differences *differences = context;
    const struct field_fact fact = { .name = scalar->name_hash, .value = scalar->value_hash };
    if (!scalar->in_header && !field_facts_have(&differences->other, &fact) &&
        !jarray_has(differences->selectors, scalar->selector))
        json_array_append_new(differences->selectors, jstring(scalar->selector));
}

json_t *changed_selectors_new(struct call *first, struct call *retry)
{
    struct call *calls[] = { first, retry };
    struct differences differences = { .selectors = json_array() };
    for (size_t i = 0; i < COUNT(calls); i++) {
        differences.other = request_facts(calls[1 - i]);
        request_scalars(calls[i], add_if_changed, &differences);
        free(differences.other.items);
    }
    return differences.selectors;
}
