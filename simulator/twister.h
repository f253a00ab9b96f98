/* The Mersenne Twister MT19937 (Matsumoto and Nishimura, 1998), seeded and drawn from as CPython's
 * `random` does, so that a seed gives the scenarios that it gave ARAM. Not for secrets. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { TWISTER_WORDS = 624 };

struct twister {
    uint32_t words[TWISTER_WORDS];
    size_t at;
};

/* As random.seed(seed). */
void twister_seed(struct twister *twister, uint32_t seed);
/* As random.random(). */
double twister_fraction(struct twister *twister);
/* As random.randrange(bound), for a bound of at least 1. */
uint32_t twister_below(struct twister *twister, uint32_t bound);
