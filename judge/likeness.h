/* Which write another takes after, when its payload equals none. A value that only one item of a
 * batch has, such as an order's number, marks that item under whatever name it comes again. */
#pragma once

#include "judge/history.h"

/* Notes the write's values as `owner`'s. One that two owners in a group have marks neither. */
void marks_add(struct map *marks, const struct attempt *write, size_t owner);
/* Notes the write's values that have several owners in `other` as having several here too. */
void marks_add_shared(struct map *marks, const struct map *other, const struct attempt *write);

struct marked {
    size_t first; /* an owner in the group whose mark the write has, or NOWHERE */
    bool alone;   /* there is one, and no other */
};

struct marked marks_find(const struct map *marks, struct digest group, const struct attempt *write);

/* Whether the write has every field of the other; `listed` is 0 or FIELD_LISTED. One field is the
 * path, and may differ. */
bool has_fields(const struct attempt *write, const struct attempt *other, uint64_t listed);
/* Whether it has two or more of the other's values, and at least a third, under whatever names. */
bool has_values(const struct attempt *write, const struct attempt *other);
bool has_any_value(const struct attempt *write, const struct attempt *other);
/* Whether it quotes most of the other's text. */
bool has_phrases(const struct attempt *write, const struct attempt *other);
/* Whether nothing speaks against its doing another tool's job: no contract describes it, and it is
 * not worded like a report of the failure, unless the other was worded so too. */
bool may_be_fallback(const struct attempt *write, const struct attempt *failed);
