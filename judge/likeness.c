#include "judge/likeness.h"

#define SEVERAL (NOWHERE - 1)

static struct digest mark_of(struct digest group, const struct attempt *write, size_t value)
{
    return (struct digest){ group.high ^ write->values.items[value], group.low };
}

void marks_add(struct map *marks, const struct attempt *write, size_t owner)
{
    for (size_t i = 0; i < write->values.count; i++) {
        struct digest mark = mark_of(write->tool->group, write, i);
        size_t earlier = map_get(marks, mark);
        map_put(marks, mark, earlier == NOWHERE || earlier == owner ? owner : SEVERAL);
    }
}

void marks_add_shared(struct map *marks, const struct map *other, const struct attempt *write)
{
    for (size_t i = 0; i < write->values.count; i++)
        if (map_get(other, mark_of(write->tool->group, write, i)) == SEVERAL)
            map_put(marks, mark_of(write->tool->group, write, i), SEVERAL);
}

struct marked marks_find(const struct map *marks, struct digest group, const struct attempt *write)
{
    struct marked found = { NOWHERE, false };
    for (size_t i = 0; i < write->values.count; i++) {
        size_t owner = map_get(marks, mark_of(group, write, i));
        if (owner < SEVERAL && found.first == NOWHERE)
            found = (struct marked){ owner, true };
        found.alone &= owner >= SEVERAL || owner == found.first;
    }
    return found;
}

bool has_fields(const struct attempt *write, const struct attempt *other, uint64_t listed)
{
    size_t shared = 0;
    for (size_t i = 0; i < other->field_hashes.count; i++)
        shared += field_hashes_have(&write->field_hashes, other->field_hashes.items[i] ^ listed);
    return shared && shared + 1 >= other->field_hashes.count;
}

static size_t count_shared(const struct field_hashes *hashes, const struct field_hashes *other,
                           size_t *distinct)
{
    size_t shared = 0;
    *distinct = 0;
    for (size_t i = 0; i < other->count; i++)
        if (!i || other->items[i] != other->items[i - 1]) {
            ++*distinct;
            shared += field_hashes_have(hashes, other->items[i]);
        }
    return shared;
}

bool has_values(const struct attempt *write, const struct attempt *other)
{
    size_t all, shared = count_shared(&write->values, &other->values, &all);
    return shared >= 2 && 3 * shared >= all;
}

bool has_any_value(const struct attempt *write, const struct attempt *other)
{
    size_t all;
    return count_shared(&write->values, &other->values, &all) > 0;
}

bool has_phrases(const struct attempt *write, const struct attempt *other)
{
    size_t all, shared = count_shared(&write->phrases, &other->phrases, &all);
    return shared && 2 * shared >= all;
}

static bool is_report(const struct attempt *write)
{
    return write->reading && write->reading->is_report;
}

bool may_be_fallback(const struct attempt *write, const struct attempt *failed)
{
    return write->tool->writes != FACT_DECLARED && write->tool != failed->tool && !write->nested &&
           (!is_report(write) || is_report(failed));
}
