#include "proxy/store/vault.h"

#include "support/digest.h"

#include <event2/util.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORTEST = 6,
    LONGEST = 8192,
    CAPACITY = 1024,
    LASTING_CAPACITY = CAPACITY / 2,
    BUCKET_BITS = 12,
};

struct value {
    struct value *next; /* in its bucket */
    char *data;
    size_t len;
    bool lasting;
};

struct vault {
    struct digest keys[2]; /* for text, and for numbers */
    struct value values[CAPACITY];
    struct value *buckets[1 << BUCKET_BITS]; /* by the first SHORTEST bytes */
    bool starts[UCHAR_MAX + 1];              /* the first bytes that values have had */
    size_t oldest, lasting_count;
    uint64_t additions;
};

struct vault *vault_new(void)
{
    struct vault *vault = xcalloc(1, sizeof(*vault));
    evutil_secure_rng_get_bytes(vault->keys, sizeof(vault->keys));
    return vault;
}

void vault_free(struct vault *vault)
{
    for (size_t i = 0; vault && i < CAPACITY; i++)
        free(vault->values[i].data);
    free(vault);
}

char *vault_mask(const struct vault *vault, const char *data, size_t len, bool number)
{
    struct digest digest = digest_pair(vault->keys[number], digest_of(data, len));
    return xformat(MASK_START "%016" PRIx64 "]", digest.high);
}

static size_t bucket_of(const char *data)
{
    uint32_t front, back;
    memcpy(&front, data, sizeof(front));
    memcpy(&back, data + SHORTEST - sizeof(back), sizeof(back));
    return (size_t)(digest_number((uint64_t)front << 32 | back).high >> (64 - BUCKET_BITS));
}

static struct value *empty_slot(struct vault *vault)
{
    struct value *value;
    do {
        value = &vault->values[vault->oldest];
        vault->oldest = (vault->oldest + 1) % CAPACITY;
    } while (value->lasting);
    if (value->data) {
        struct value **link = &vault->buckets[bucket_of(value->data)];
        while (*link != value)
            link = &(*link)->next;
        *link = value->next;
        free(value->data);
    }
    return value;
}

void vault_remember(struct vault *vault, const char *data, size_t len, bool lasting)
{
    if (len < SHORTEST || len > LONGEST)
        return;
    struct value **bucket = &vault->buckets[bucket_of(data)], *value = *bucket;
    while (value && (value->len != len || memcmp(value->data, data, len) != 0))
        value = value->next;
    if (!value) {
        value = empty_slot(vault);
        *value = (struct value){ .next = *bucket, .data = xmemdup(data, len), .len = len };
        *bucket = value;
        vault->starts[(unsigned char)*data] = true;
        vault->additions++;
    }
    if (lasting && !value->lasting && vault->lasting_count < LASTING_CAPACITY) {
        value->lasting = true;
        vault->lasting_count++;
    }
}

size_t vault_recall(const struct vault *vault, const char *data, size_t len)
{
    size_t longest = 0;
    const struct value *value = len < SHORTEST ? NULL : vault->buckets[bucket_of(data)];
    for (; value; value = value->next)
        if (value->len > longest && value->len <= len && memcmp(value->data, data, value->len) == 0)
            longest = value->len;
    return longest;
}

const char *vault_find(const struct vault *vault, const char *at, const char *last, const char *end)
{
    for (; vault->additions && at < last; at++)
        if (vault->starts[(unsigned char)*at] && vault_recall(vault, at, (size_t)(end - at)))
            return at;
    return NULL;
}

uint64_t vault_additions(const struct vault *vault)
{
    return vault->additions;
}
