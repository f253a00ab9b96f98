/* Finding a write's effect in the reply to a lookup, and taking it out. */
#include "contracts/lookup.h"

#include "contracts/call_internal.h"
#include "contracts/exact.h"
#include "contracts/listing.h"
#include "contracts/route.h"
#include "contracts/template.h"
#include "contracts/value.h"
#include "support/json.h"

#include <stdlib.h>
#include <string.h>

/* How to know a write's effect in a reply. */
struct effect {
    const char *id_field;
    json_t *ids;    /* the forms that its id may take; none if it gave no id */
    json_t *fields; /* the scalars of the write's body */
    bool drop;      /* remove it from the lists that hold it */
};

static const char *id_field_of(const struct tool *tool)
{
    const char *name = tool->effect_id.name;
    if (!name || tool->effect_id.source != SOURCE_REPLY)
        return "id";
    const char *dot = strrchr(name, '.'), *last = dot ? dot + 1 : name;
    return last[strspn(last, "0123456789")] ? last : "id";
}

static json_t *scalar_fields(struct call *write)
{
    json_t *fields = json_object(), *body = call_top_fields(write, SOURCE_BODY), *value;
    const char *name;
    json_object_foreach (body, name, value)
        if (value_is_name(value) || json_is_boolean(value))
            json_object_set(fields, name, value);
    const struct selectors *ignore = &write->tool->ignore;
    for (size_t i = 0; i < ignore->count; i++)
        if (ignore->items[i].source == SOURCE_BODY)
            json_object_del(fields, ignore->items[i].name);
    if (call_key(write) && write->cache->key_at.source == SOURCE_BODY)
        json_object_del(fields, write->cache->key_at.name);
    return fields;
}

static struct effect effect_of(struct call *write, const char *id)
{
    struct effect effect = { .id_field = id_field_of(write->tool),
                             .ids = json_array(),
                             .fields = scalar_fields(write) };
    if (id)
        json_array_append_new(effect.ids, jstring(id));
    if (id && strchr(id, '/'))
        json_array_append_new(effect.ids, jstring_adopt(path_last_segment(id)));
    return effect;
}

static void effect_release(struct effect *effect)
{
    json_decref(effect->ids);
    json_decref(effect->fields);
}

static bool has_id(const struct effect *effect, const json_t *value)
{
    return value_is_name(json_object_get(value, effect->id_field));
}

static bool is_its_id(const struct effect *effect, const json_t *value)
{
    return value_is_name(value) && value_among(value, effect->ids);
}

static size_t fields_held(const struct effect *effect, json_t *item)
{
    size_t held = 0;
    const char *name;
    json_t *value;
    json_object_foreach (item, name, value)
        held += value_matches(value, json_object_get(effect->fields, name));
    return held;
}

/* Inside another thing, such as among an issue's labels, an equal id may well be chance, so one of
 * the write's fields has to bear it out. */
static bool is_effect(const struct effect *effect, json_t *item, bool inside_other)
{
    size_t field_count = json_object_size(effect->fields);
    if (!json_array_size(effect->ids))
        return field_count && fields_held(effect, item) == field_count;
    return is_its_id(effect, json_object_get(item, effect->id_field)) &&
           (!inside_other || !field_count || fields_held(effect, item));
}

/* The same, or it only wraps the effect, as {"payment": {...}} does. */
static bool shows_effect(const struct effect *effect, json_t *item, bool inside_other)
{
    if (is_effect(effect, item, inside_other))
        return true;
    if (has_id(effect, item))
        return false;
    const char *name;
    json_t *member;
    json_object_foreach (item, name, member)
        if (is_effect(effect, member, inside_other))
            return true;
    return false;
}

/* The field of the write that the fewest entries have. */
static const char *rarest_field(const struct effect *effect, struct listing *listing)
{
    const char *name, *rarest = NULL;
    const size_t *found;
    size_t fewest = SIZE_MAX;
    json_t *value;
    json_object_foreach (effect->fields, name, value) {
        size_t count = listing_find(listing, name, value, &found);
        rarest = count < fewest ? name : rarest;
        fewest = count < fewest ? count : fewest;
    }
    return rarest;
}

/* Whether an entry that has this value shows the effect. */
static bool search_by(const struct effect *effect, struct listing *listing, const json_t *main_list,
                      const char *name, const json_t *value)
{
    const size_t *found;
    bool shown = false;
    for (size_t i = listing_find(listing, name, value, &found); i-- && (effect->drop || !shown);) {
        const struct list_entry *entry = listing_entry(listing, found[i]);
        json_t *item = json_array_get(entry->list, entry->index);
        /* Only in the main list does a bare id stand for an item. */
        if (!shows_effect(effect, item, entry->inside_other) &&
            !(entry->list == main_list && is_its_id(effect, item)))
            continue;
        shown = true;
        if (effect->drop)
            listing_drop(listing, entry);
    }
    return shown;
}

/* Whether a list holds the effect, in the reply that the lookup read last. */
static bool search_reply(const struct effect *effect, struct call *lookup, json_t *body)
{
    const char *list = lookup->tool->list.name;
    struct listing **listing = &lookup->cache->listing;
    if (!*listing || !text_equal(listing_id_field(*listing), effect->id_field)) {
        if (*listing)
            listing_close_gaps(*listing);
        listing_free(*listing);
        *listing = listing_new(body, list, effect->id_field);
    }
    const json_t *main_list = list ? value_at(body, list) : body;
    const char *field = json_array_size(effect->ids) ? NULL : rarest_field(effect, *listing);
    bool shown = field && search_by(effect, *listing, main_list, field,
                                    json_object_get(effect->fields, field));
    for (size_t i = 0; i < json_array_size(effect->ids); i++)
        shown |= search_by(effect, *listing, main_list, effect->id_field,
                           json_array_get(effect->ids, i));
    return shown;
}

/* Whether it is a list, or wraps one. A thing with an id is a single thing, lists and all. */
static bool is_listing(const struct effect *effect, json_t *value)
{
    static const char *const asides[] = { "errors", "error", "warnings", "links", "_links", NULL };
    if (has_id(effect, value))
        return false;
    const char *name;
    json_t *member;
    json_object_foreach (value, name, member)
        if (word_index(asides, name) < 0 && is_listing(effect, member))
            return true;
    return json_is_array(value);
}

/* Whether the lookup fetches the very address that the write gave as its Location. */
static bool fetches_location(struct call *lookup, const char *id)
{
    const char *origin = id ? strstr(id, "://") : NULL;
    const char *path = origin ? strchr(origin + 3, '/') : id;
    if (!path || *path != '/' || call_is_mcp(lookup))
        return false;
    const char *target = lookup->request->target;
    return strchr(path, '?') ? text_equal(path, target)
                             : path_within(path, target) && path_within(target, path);
}

static enum sight state_sight(struct call *lookup, const struct message *reply)
{
    const struct tool *tool = lookup->tool;
    json_t *state = reply_select(lookup, reply, tool->state);
    if (value_among(state, tool->answers.committed))
        return SIGHT_FOUND;
    if (value_among(state, tool->answers.in_flight))
        return SIGHT_IN_FLIGHT;
    return value_among(state, tool->answers.not_executed) ? SIGHT_MISSING : SIGHT_NOTHING;
}

static enum sight body_sight(struct call *lookup, json_t *body, struct effect *effect, bool ran)
{
    const char *list = lookup->tool->list.name;
    if (ran && !json_array_size(effect->ids) && !json_object_size(effect->fields))
        return SIGHT_NOTHING;
    if (ran && (search_reply(effect, lookup, body) || (!list && shows_effect(effect, body, false))))
        return SIGHT_FOUND;
    bool listing = list ? json_is_array(value_at(body, list)) : is_listing(effect, body);
    return listing ? SIGHT_MISSING : SIGHT_NOTHING;
}

static enum sight reply_sight(struct call *lookup, const struct message *reply, struct call *write,
                              bool ran, const char *effect_id)
{
    if (reply->status == 404)
        return SIGHT_MISSING;
    if (reply->status / 100 != 2 || reply_admits_failure(lookup, reply))
        return SIGHT_NOTHING;
    if (lookup->tool->state.name)
        return state_sight(lookup, reply);
    if (ran && fetches_location(lookup, effect_id))
        return SIGHT_FOUND;
    struct effect effect = effect_of(write, effect_id);
    enum sight sight = body_sight(lookup, reply_value(lookup, reply, exact_value), &effect, ran);
    effect_release(&effect);
    return sight;
}

/* Whether a route that ends in a parameter was given a name that this write never had. The
 * contract cannot join on an id that only the lost reply held, so a guess would pass otherwise. */
static bool fetches_stranger(struct call *lookup, struct call *write, const char *effect_id)
{
    const struct tool *tool = lookup->tool;
    const char *open = strrchr(tool->route, '{');
    if (call_is_mcp(lookup) || tool->by_count || !open || strchr(open, '/'))
        return false;
    char *name = xmemdup(open + 1, strcspn(open + 1, "}"));
    json_t *asked = json_object_get(call_part(lookup, SOURCE_PATH), name);
    free(name);
    const char *text = json_string_value(asked);
    return asked && !text_equal(text, effect_id) && !text_equal(text, call_key(write)) &&
           !fetches_location(lookup, effect_id) && !call_mentions(write, asked);
}

enum sight lookup_sight(struct call *lookup, const struct message *reply, struct call *write,
                        bool ran, const char *effect_id)
{
    /* After a DELETE, a thing that is gone shows success and one still there shows nothing. */
    if (!lookup->tool->state.name && text_equal(write->request->method, "DELETE"))
        return SIGHT_NOTHING;
    enum sight sight = reply_sight(lookup, reply, write, ran, effect_id);
    bool trusted_miss = sight == SIGHT_MISSING && lookup->tool->strength != STRENGTH_WEAK;
    return trusted_miss && fetches_stranger(lookup, write, effect_id) ? SIGHT_NOTHING : sight;
}

static struct message *not_found_new(struct call *lookup)
{
    return call_refusal_new(lookup, REFUSAL_NOT_FOUND, NOT_FOUND_TEXT);
}

/* A copy to edit, without the headers that vouch for the old body. */
static struct message *editable_copy(const struct message *reply)
{
    struct message *copy = message_inflated(reply);
    if (!copy)
        copy = message_copy(reply);
    message_remove_checksums(copy);
    return copy;
}

static void set_exact_body(struct message *reply, const json_t *body)
{
    buffer_clear(&reply->body);
    exact_dump(&reply->body, body);
}

static json_t *first_answer(json_t *answers)
{
    return json_is_array(answers) ? json_array_get(answers, 0) : answers;
}

/* Writes the reply's body with this state. Takes the reference to the body. */
static void set_state(struct message *reply, json_t *body, struct selector at, json_t *state)
{
    if (*at.name)
        value_put(body, at.name, json_deep_copy(state));
    set_exact_body(reply, *at.name && body ? body : state);
    json_decref(body);
}

static struct message *hide_state(struct call *lookup, const struct message *reply,
                                  const struct effect *effect)
{
    json_t *state = first_answer(lookup->tool->answers.not_executed);
    if (!state)
        return not_found_new(lookup);
    struct message *hidden = editable_copy(reply);
    json_t *body = exact_parse(hidden->body.data, hidden->body.len), *member;
    const char *name;
    void *next;
    /* What has not run has no result to show beside its state. */
    json_object_foreach_safe (body, next, name, member)
        if (json_array_size(effect->ids) &&
            (is_its_id(effect, member) || is_effect(effect, member, false)))
            json_object_del(body, name);
    set_state(hidden, body, lookup->tool->state, state);
    return hidden;
}

/* What stands for a reply that shows this effect, unless it is enough to drop it from a list. */
static struct message *replacement_new(struct call *lookup, const struct message *reply,
                                       const struct effect *effect, const char *effect_id)
{
    if (lookup->tool->state.name)
        return hide_state(lookup, reply, effect);
    bool is_whole = fetches_location(lookup, effect_id) ||
                    (!lookup->tool->list.name &&
                     shows_effect(effect, reply_value(lookup, reply, exact_value), false));
    return is_whole ? not_found_new(lookup) : NULL;
}

enum hiding { HIDING_NEEDLESS, HIDING_FAILED, HIDING_DROPPED, HIDING_REPLACED };

/* What is dropped goes from the value that the lookup has read, and not yet from the reply. */
static enum hiding hide_one(struct call *lookup, struct message **reply, struct hidden_write hidden)
{
    bool by_state = lookup->tool->state.name;
    enum sight sight = lookup_sight(lookup, *reply, hidden.write, true, hidden.effect_id);
    if (sight != SIGHT_FOUND) {
        /* With no id, or as a count or a page, the effect may be there unrecognised. */
        bool unsure = (*reply)->status / 100 == 2 && !by_state &&
                      (!hidden.effect_id ||
                       (sight == SIGHT_NOTHING &&
                        !json_object_get(reply_value(lookup, *reply, exact_value), "id")));
        return unsure ? HIDING_FAILED : HIDING_NEEDLESS;
    }
    if (!by_state && !hidden.effect_id)
        return HIDING_FAILED;
    struct effect effect = effect_of(hidden.write, hidden.effect_id);
    struct message *replacement = replacement_new(lookup, *reply, &effect, hidden.effect_id);
    effect.drop = true;
    if (replacement) {
        message_free(*reply);
        *reply = replacement;
    } else {
        search_reply(&effect, lookup, reply_value(lookup, *reply, exact_value));
    }
    effect_release(&effect);
    return replacement ? HIDING_REPLACED : HIDING_DROPPED;
}

bool lookup_hide(struct call *lookup, struct message **reply, const struct hidden_write *writes,
                 size_t count)
{
    unsigned seen = 0;
    for (size_t i = 0; i < count; i++)
        seen |= BIT(hide_one(lookup, reply, writes[i]));
    if (seen & BIT(HIDING_DROPPED) && !(seen & BIT(HIDING_REPLACED))) {
        struct message *edited = editable_copy(*reply);
        listing_close_gaps(lookup->cache->listing);
        set_exact_body(edited, lookup->cache->reply);
        message_free(*reply);
        *reply = edited;
    }
    reply_forget(lookup);
    return !(seen & BIT(HIDING_FAILED));
}

struct message *lookup_in_flight_new(struct call *lookup)
{
    const struct tool *tool = lookup->tool;
    json_t *state = first_answer(tool->answers.in_flight);
    if (!tool->state.name || !state)
        return NULL;
    struct message *reply = reply_new(200);
    message_set_header(reply, "Content-Type", "application/json");
    set_state(reply,
              tool->mock.reply ? template_fill(tool->mock.reply, &(struct scope){ .call = lookup })
                               : json_object(),
              tool->state, state);
    return reply;
}
