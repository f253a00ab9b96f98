#include "judge/reading.h"

#include <stdlib.h>

static int compare_fields(const void *a, const void *b)
{
    const struct field_fact *left = a, *right = b;
    if (left->name != right->name)
        return left->name < right->name ? -1 : 1;
    return (left->value > right->value) - (left->value < right->value);
}

void field_facts_sort(struct field_facts *facts)
{
    if (facts->count)
        qsort(facts->items, facts->count, sizeof(*facts->items), compare_fields);
}

struct field_facts field_facts_named(const struct field_facts *facts, uint64_t name)
{
    size_t low = 0, high = facts->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (facts->items[middle].name < name)
            low = middle + 1;
        else
            high = middle;
    }
    while (high < facts->count && facts->items[high].name == name)
        high++;
    return (struct field_facts){ high > low ? &facts->items[low] : NULL, high - low, false };
}

bool field_facts_have(const struct field_facts *facts, const struct field_fact *field)
{
    return facts->count &&
           bsearch(field, facts->items, facts->count, sizeof(*field), compare_fields);
}

bool field_facts_show(const struct field_facts *facts, unsigned traits)
{
    for (size_t i = 0; i < facts->count; i++)
        if (facts->items[i].traits & traits)
            return true;
    return false;
}

bool field_is_amount(const struct field_fact *field)
{
    return (field->traits & (TRAIT_NUMBER | TRAIT_ID | TRAIT_PER_CALL | TRAIT_HEADER)) ==
           TRAIT_NUMBER;
}

bool field_facts_have_amount(const struct field_facts *facts)
{
    for (size_t i = 0; i < facts->count; i++)
        if (field_is_amount(&facts->items[i]))
            return true;
    return false;
}

void reading_free(struct write_reading *reading)
{
    if (!reading)
        return;
    free(reading->request.items);
    free(reading->reply.items);
    free(reading);
}
