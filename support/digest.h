/* Fingerprints: the first 128 bits of SHA-256. All zero means "absent". */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct digest {
    uint64_t high, low;
};

struct digest digest_of(const void *data, size_t len);
struct digest digest_text(const char *text);
/* A fingerprint of the ordered pair. */
struct digest digest_pair(struct digest first, struct digest second);
/* A digest that stands for a number, as a key of a map. Never absent. */
struct digest digest_number(uint64_t number);

static inline bool digest_equal(struct digest a, struct digest b)
{
    return a.high == b.high && a.low == b.low;
}

static inline bool digest_present(struct digest digest)
{
    return digest.high || digest.low;
}

/* Equal, and not by both being absent. */
static inline bool digest_same(struct digest a, struct digest b)
{
    return digest_present(a) && digest_equal(a, b);
}

/* Writes `digits` random hex digits and a NUL. */
void random_hex(char *out, size_t digits);
