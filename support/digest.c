/* OpenSSL 3's EVP route looks the algorithm up on each use, which costs three times the hash. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "support/digest.h"

#include <event2/util.h>
#include <openssl/sha.h>
#include <string.h>

struct digest digest_of(const void *data, size_t len)
{
    unsigned char hash[SHA256_DIGEST_LENGTH];
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, data, len);
    SHA256_Final(hash, &context);
    struct digest digest;
    memcpy(&digest, hash, sizeof(digest));
    return digest;
}

struct digest digest_text(const char *text)
{
    return digest_of(text, strlen(text));
}

struct digest digest_pair(struct digest first, struct digest second)
{
    const struct digest both[] = { first, second };
    return digest_of(both, sizeof(both));
}

struct digest digest_number(uint64_t number)
{
    /* An odd multiplier spreads neighbours over the map, and maps no two numbers together. */
    return (struct digest){ .high = number * UINT64_C(0x9e3779b97f4a7c15), .low = 1 };
}

void random_hex(char *out, size_t digits)
{
    evutil_secure_rng_get_bytes(out, digits);
    for (size_t i = 0; i < digits; i++)
        out[i] = "0123456789abcdef"[out[i] & 15];
    out[digits] = '\0';
}
