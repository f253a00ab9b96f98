#include "support/map.h"

#include "support/memory.h"

#include <stdlib.h>

struct map_slot {
    struct digest key;
    size_t value;
};

static struct map_slot *slot_for(const struct map *map, struct digest key)
{
    size_t at = (size_t)(key.high >> 32) & (map->room - 1);
    while (digest_present(map->slots[at].key) && !digest_equal(map->slots[at].key, key))
        at = (at + 1) & (map->room - 1);
    return &map->slots[at];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->room = old.room ? old.room * 2 : 8;
    map->slots = xcalloc(map->room, sizeof(*map->slots));
    for (size_t i = 0; i < old.room; i++)
        if (digest_present(old.slots[i].key))
            *slot_for(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

size_t map_get(const struct map *map, struct digest key)
{
    if (!map->count)
        return NOWHERE;
    const struct map_slot *slot = slot_for(map, key);
    return digest_present(slot->key) ? slot->value : NOWHERE;
}

void map_put(struct map *map, struct digest key, size_t value)
{
    if (!digest_present(key))
        return;
    if (map->count * 4 >= map->room * 3)
        grow(map);
    struct map_slot *slot = slot_for(map, key);
    map->count += !digest_present(slot->key);
    *slot = (struct map_slot){ key, value };
}

void map_release(struct map *map)
{
    free(map->slots);
    *map = (struct map){ 0 };
}
