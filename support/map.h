/* A hash table from digests to array indexes. A zeroed map is empty. */
#pragma once

#include "support/digest.h"

/* The index of nothing. */
#define NOWHERE SIZE_MAX

struct map {
    struct map_slot *slots;
    size_t count, room;
};

/* NOWHERE when the key was never put, or is the absent digest. */
size_t map_get(const struct map *map, struct digest key);
/* Adds or replaces. The absent digest is ignored. */
void map_put(struct map *map, struct digest key, size_t value);
void map_release(struct map *map);
