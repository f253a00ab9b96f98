#include "contracts/steady_guess.h"

#include "contracts/call_internal.h"
#include "contracts/route.h"
#include "contracts/value.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 8, SHORTEST_RANDOM = 8, SHORTEST_TIME = 10 };

/* The name in lower case, less its marks: "createdat" for created_at and createdAt. */
static char *letters_new(const char *name)
{
    char *letters = xstrdup(name), *end = letters;
    for (; *name; name++)
        if (isalpha((unsigned char)*name))
            *end++ = (char)tolower((unsigned char)*name);
    *end = '\0';
    return letters;
}

static bool is_fresh(const char *name, const json_t *value)
{
    static const char *const times[] = { "at",        "ts",          "time",        "timestamp",
                                         "now",       "created",     "createdat",   "sentat",
                                         "updatedat", "requestedat", "generatedat", NULL };
    static const char *const ids[] = {
        "id",     "uuid",      "ref",           "reference", "nonce",   "trace", "traceid",
        "spanid", "requestid", "correlationid", "messageid", "eventid", "runid", NULL
    };
    static const char *const tries[] = { "attempt", "attempts", "attemptnumber",
                                         "retry",   "retries",  "retrycount",
                                         NULL };
    char *letters = letters_new(name);
    bool is_try = word_index(tries, letters) >= 0;
    bool is_time = word_index(times, letters) >= 0, is_id = word_index(ids, letters) >= 0;
    free(letters);
    if (is_try)
        return json_is_integer(value);
    if (!(is_time || is_id) || !value_is_name(value))
        return false;
    char *text = value_text(value);
    size_t len = strlen(text);
    bool fresh = is_time ? len >= SHORTEST_TIME
                         : len >= SHORTEST_RANDOM && segment_is_id(text, len) &&
                               strspn(text, "0123456789") < len;
    free(text);
    return fresh;
}

static bool has_fresh(json_t *object, int depth)
{
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value)
        if (is_fresh(name, value) || (depth < DEEPEST && has_fresh(value, depth + 1)))
            return true;
    return false;
}

struct sum {
    struct digest digest; /* of the other fields, in any order */
    size_t others;
};

static void add_fields(struct sum *sum, struct digest place, json_t *object, int depth)
{
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        struct digest own = digest_pair(place, digest_text(name));
        if (json_is_object(value) && depth < DEEPEST) {
            add_fields(sum, own, value, depth + 1);
        } else if (!is_fresh(name, value)) {
            own = digest_pair(own, value_digest(value));
            sum->digest.high += own.high;
            sum->digest.low += own.low;
            sum->others++;
        }
    }
}

struct digest call_steady_payload(struct call *write)
{
    struct sum sum = { .others = 0 };
    json_t *body = call_outline(write), *query = call_part(write, SOURCE_QUERY);
    if (write->tool->identity.count || !json_is_object(body) ||
        !(has_fresh(body, 0) || has_fresh(query, 0)))
        return (struct digest){ 0 };
    add_fields(&sum, digest_number(SOURCE_BODY), body, 0);
    add_fields(&sum, digest_number(SOURCE_QUERY), query, 0);
    if (!sum.others)
        return (struct digest){ 0 };
    return digest_pair(digest_pair(write->tool->promises.id, digest_text(call_path(write))),
                       sum.digest);
}
