#include "contracts/listing.h"

#include "contracts/value.h"
#include "support/json_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct listing {
    const char *id_field;
    struct list_entry *entries; /* those of one list side by side */
    size_t entry_count;
    struct map names;    /* that have been indexed */
    struct map by_value; /* a name and value, to their place in `holders` */
    struct holders {
        size_t *entries;
        size_t count;
    } * holders;
    size_t holders_count;
    json_t *gap, *dropped;
};

static void add_list(struct listing *listing, json_t *list, json_t *holder, bool inside_other)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        *ARRAY_PUSH(listing->entries, listing->entry_count) =
            (struct list_entry){ list, holder, i, inside_other };
}

static void add_lists(struct listing *listing, json_t *value, json_t *holder, bool inside_other)
{
    add_list(listing, value, holder, inside_other);
    for (size_t i = 0; i < json_array_size(value); i++)
        add_lists(listing, json_array_get(value, i), NULL, inside_other);
    const char *name;
    json_t *member;
    inside_other = inside_other || value_is_name(json_object_get(value, listing->id_field));
    json_object_foreach (value, name, member)
        add_lists(listing, member, value, inside_other);
}

struct listing *listing_new(json_t *body, const char *list, const char *id_field)
{
    struct listing *listing = xmalloc(sizeof(*listing));
    *listing = (struct listing){ id_field, .gap = json_object(), .dropped = json_array() };
    if (!list) {
        add_lists(listing, body, NULL, false);
        return listing;
    }
    const char *dot = strrchr(list, '.');
    char *holder = xmemdup(list, dot ? (size_t)(dot - list) : 0);
    add_list(listing, value_at(body, list), value_at(body, holder), false);
    free(holder);
    return listing;
}

void listing_free(struct listing *listing)
{
    if (!listing)
        return;
    for (size_t i = 0; i < listing->holders_count; i++)
        free(listing->holders[i].entries);
    free(listing->holders);
    free(listing->entries);
    map_release(&listing->names);
    map_release(&listing->by_value);
    json_decref(listing->gap);
    json_decref(listing->dropped);
    free(listing);
}

const char *listing_id_field(const struct listing *listing)
{
    return listing->id_field;
}

/* Equal wherever value_matches holds: for 7 and "7.0", and for true and "True". */
static struct digest key_of(const char *name, const json_t *value)
{
    struct buffer key = { 0 };
    char *text = value_text(value);
    buffer_add(&key, name, strlen(name) + 1);
    if (!number_canonical(&key, text, strlen(text)))
        for (const char *at = text; *at; at++)
            buffer_add(&key, &(char){ (char)tolower((unsigned char)*at) }, 1);
    struct digest digest = digest_of(key.data, key.len);
    buffer_release(&key);
    free(text);
    return digest;
}

static void add_holder(struct listing *listing, size_t entry, const char *name, const json_t *value)
{
    if (!value_is_name(value) && !json_is_boolean(value))
        return;
    struct digest key = key_of(name, value);
    size_t at = map_get(&listing->by_value, key);
    if (at == NOWHERE) {
        map_put(&listing->by_value, key, at = listing->holders_count);
        (void)ARRAY_PUSH(listing->holders, listing->holders_count);
    }
    *ARRAY_PUSH(listing->holders[at].entries, listing->holders[at].count) = entry;
}

static void index_name(struct listing *listing, const char *name)
{
    for (size_t i = 0; i < listing->entry_count; i++) {
        json_t *item = json_array_get(listing->entries[i].list, listing->entries[i].index), *member;
        const char *wrapper;
        if (text_equal(name, listing->id_field))
            add_holder(listing, i, name, item);
        add_holder(listing, i, name, json_object_get(item, name));
        json_object_foreach (item, wrapper, member)
            add_holder(listing, i, name, json_object_get(member, name));
    }
    map_put(&listing->names, digest_text(name), 0);
}

size_t listing_find(struct listing *listing, const char *name, const json_t *value,
                    const size_t **found)
{
    if (map_get(&listing->names, digest_text(name)) == NOWHERE)
        index_name(listing, name);
    size_t at = map_get(&listing->by_value, key_of(name, value));
    *found = at == NOWHERE ? NULL : listing->holders[at].entries;
    return at == NOWHERE ? 0 : listing->holders[at].count;
}

const struct list_entry *listing_entry(const struct listing *listing, size_t found)
{
    return &listing->entries[found];
}

void listing_drop(struct listing *listing, const struct list_entry *entry)
{
    static const char *const names[] = { "count", "total", "total_count", "totalCount" };
    /* It is kept, since other entries may lie inside it. */
    json_array_append(listing->dropped, json_array_get(entry->list, entry->index));
    json_array_set(entry->list, entry->index, listing->gap);
    for (size_t i = 0; i < COUNT(names); i++) {
        json_t *count = json_object_get(entry->holder, names[i]);
        if (json_integer_value(count) > 0)
            json_integer_set(count, json_integer_value(count) - 1);
    }
}

void listing_close_gaps(struct listing *listing)
{
    for (size_t i = listing->entry_count; i-- > 0;)
        if (json_array_get(listing->entries[i].list, listing->entries[i].index) == listing->gap)
            json_array_remove(listing->entries[i].list, listing->entries[i].index);
}
