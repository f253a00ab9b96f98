#include "store/known_secrets.h"

#include "support/digest.h"

#include <event2/http.h>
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
    bool lasting, given;
};

struct known_secrets {
    struct digest keys[2]; /* for text, and for numbers */
    struct value values[CAPACITY];
    struct value *buckets[1 << BUCKET_BITS]; /* by the first SHORTEST bytes */
    bool starts[UCHAR_MAX + 1];              /* the first bytes that values have had */
    size_t oldest, lasting_count;
    uint64_t additions;
    bool any_given, given_closed;
};

struct known_secrets *known_secrets_new(void)
{
    struct known_secrets *known_secrets = xcalloc(1, sizeof(*known_secrets));
    evutil_secure_rng_get_bytes(known_secrets->keys, sizeof(known_secrets->keys));
    return known_secrets;
}

void known_secrets_free(struct known_secrets *known_secrets)
{
    for (size_t i = 0; known_secrets && i < CAPACITY; i++)
        free(known_secrets->values[i].data);
    free(known_secrets);
}

char *known_secrets_mask(const struct known_secrets *known_secrets, const char *data, size_t len,
                         bool number)
{
    struct digest digest = digest_pair(known_secrets->keys[number], digest_of(data, len));
    return xformat(MASK_START "%016" PRIx64 "]", digest.high);
}

static size_t bucket_of(const char *data)
{
    uint32_t listener, back;
    memcpy(&listener, data, sizeof(listener));
    memcpy(&back, data + SHORTEST - sizeof(back), sizeof(back));
    return (size_t)(digest_number((uint64_t)listener << 32 | back).high >> (64 - BUCKET_BITS));
}

static struct value *empty_slot(struct known_secrets *known_secrets)
{
    struct value *value;
    do {
        value = &known_secrets->values[known_secrets->oldest];
        known_secrets->oldest = (known_secrets->oldest + 1) % CAPACITY;
    } while (value->lasting);
    if (value->data) {
        struct value **link = &known_secrets->buckets[bucket_of(value->data)];
        while (*link != value)
            link = &(*link)->next;
        *link = value->next;
        free(value->data);
    }
    return value;
}

static void add_value(struct known_secrets *known_secrets, const char *data, size_t len,
                      enum learning learning)
{
    if (learning == LEARN_NOTHING || len < SHORTEST || len > LONGEST)
        return;
    struct value **bucket = &known_secrets->buckets[bucket_of(data)], *value = *bucket;
    while (value && (value->len != len || memcmp(value->data, data, len) != 0))
        value = value->next;
    if (!value) {
        value = empty_slot(known_secrets);
        *value = (struct value){ .next = *bucket, .data = xmemdup(data, len), .len = len };
        *bucket = value;
        known_secrets->starts[(unsigned char)*data] = true;
        known_secrets->additions++;
    }
    if (learning >= LEARN_LASTING && !value->lasting &&
        known_secrets->lasting_count < LASTING_CAPACITY) {
        value->lasting = true;
        known_secrets->lasting_count++;
    }
    if (learning == LEARN_GIVEN && value->lasting && !known_secrets->given_closed)
        value->given = known_secrets->any_given = true;
}

void known_secrets_remember(struct known_secrets *known_secrets, const char *data, size_t len,
                            enum learning learning)
{
    add_value(known_secrets, data, len, learning);
    if (learning < LEARN_LASTING || len < SHORTEST || len > LONGEST)
        return;
    /* An HTTP client's error message shows the URL, in which the value is escaped. */
    char *escaped = allocated(evhttp_uriencode(data, (ev_ssize_t)len, true));
    add_value(known_secrets, escaped, strlen(escaped), learning);
    free(escaped);
}

void known_secrets_close_given(struct known_secrets *known_secrets)
{
    known_secrets->given_closed = true;
}

size_t known_secrets_recall(const struct known_secrets *known_secrets, enum recall recall,
                            const char *data, size_t len)
{
    size_t longest = 0;
    const struct value *value =
        !recall || len < SHORTEST ? NULL : known_secrets->buckets[bucket_of(data)];
    for (; value; value = value->next)
        if ((value->given || recall == RECALL_ALL) && value->len > longest && value->len <= len &&
            memcmp(value->data, data, value->len) == 0)
            longest = value->len;
    return longest;
}

const char *known_secrets_find(const struct known_secrets *known_secrets, enum recall recall,
                               const char *at, const char *last, const char *end)
{
    bool any = recall == RECALL_ALL ? known_secrets->additions : recall && known_secrets->any_given;
    for (; any && at < last; at++)
        if (known_secrets->starts[(unsigned char)*at] &&
            known_secrets_recall(known_secrets, recall, at, (size_t)(end - at)))
            return at;
    return NULL;
}

uint64_t known_secrets_additions(const struct known_secrets *known_secrets)
{
    return known_secrets->additions;
}
