#include "simulator/twister.h"

enum { MIDDLE = 397 };

static uint32_t folded(uint32_t word)
{
    return word ^ (word >> 30);
}

/* Seeding goes round the words from the second on, and carries the last over to the first. */
static uint32_t after(uint32_t *words, uint32_t at)
{
    if (at + 1 < TWISTER_WORDS)
        return at + 1;
    words[0] = words[at];
    return 1;
}

void twister_seed(struct twister *twister, uint32_t seed)
{
    uint32_t *words = twister->words;
    words[0] = 19650218;
    for (uint32_t i = 1; i < TWISTER_WORDS; i++)
        words[i] = 1812433253U * folded(words[i - 1]) + i;
    uint32_t at = 1;
    for (size_t i = 0; i < TWISTER_WORDS; i++, at = after(words, at))
        words[at] = (words[at] ^ (folded(words[at - 1]) * 1664525U)) + seed;
    for (size_t i = 1; i < TWISTER_WORDS; i++, at = after(words, at))
        words[at] = (words[at] ^ (folded(words[at - 1]) * 1566083941U)) - at;
    words[0] = 0x80000000U;
    twister->at = 0;
}

/* Renews one word at a time, which gives the same sequence as renewing all 624 at once. */
static uint32_t next_word(struct twister *twister)
{
    uint32_t *words = twister->words;
    size_t at = twister->at;
    twister->at = (at + 1) % TWISTER_WORDS;
    uint32_t joined = (words[at] & 0x80000000U) | (words[twister->at] & 0x7fffffffU);
    uint32_t word = words[at] =
        words[(at + MIDDLE) % TWISTER_WORDS] ^ (joined >> 1) ^ (joined & 1 ? 0x9908b0dfU : 0);
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c5680U;
    word ^= (word << 15) & 0xefc60000U;
    return word ^ (word >> 18);
}

double twister_fraction(struct twister *twister)
{
    uint64_t high = next_word(twister) >> 5;
    uint64_t low = next_word(twister) >> 6;
    return (double)(high << 26 | low) / (double)(UINT64_C(1) << 53);
}

uint32_t twister_below(struct twister *twister, uint32_t bound)
{
    int spare_bits = __builtin_clz(bound);
    uint32_t value;
    do
        value = next_word(twister) >> spare_bits;
    while (value >= bound);
    return value;
}
