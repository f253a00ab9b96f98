/* The entries of the lists in a lookup's reply, found by a value that they hold. So a reply is
 * walked once, however many writes are sought in it. */
#pragma once

#include "contracts/contract.h"

struct list_entry {
    json_t *list, *holder; /* `holder` is the object that holds the list, or NULL */
    size_t index;
    bool inside_other; /* the list belongs to a thing that has an id */
};

/* Of the list with this name, or with NULL of all lists at any depth. Borrows all three. */
NEVER_NULL struct listing *listing_new(json_t *body, const char *list, const char *id_field);
void listing_free(struct listing *listing);
const char *listing_id_field(const struct listing *listing);

/* The entries that may have this value under this name: as a member, or as one of a member's. An
 * entry that is itself a value has it under the name of the id. Lent until the next call. */
size_t listing_find(struct listing *listing, const char *name, const json_t *value,
                    const size_t **found);
const struct list_entry *listing_entry(const struct listing *listing, size_t found);

/* Puts an empty object in the entry's place, and lowers any count beside its list. */
void listing_drop(struct listing *listing, const struct list_entry *entry);
/* Takes those objects out of their lists, after which it can only be freed. */
void listing_close_gaps(struct listing *listing);
