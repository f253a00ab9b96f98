#include "contracts/field_guess.h"

#include "contracts/route.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Each list is words in lower case, with a space before and after each. */
#define ID_WORDS " id ids uuid uid guid sid arn ref reference number no pk key ts confirmation "
#define KEY_WORDS " idempotency idempotence idempotent idem dedupe dedup deduplication unique "
#define KEY_OWNERS " client request req op operation caller once external "
#define KEY_ENDINGS " token id key ref reference uuid "
#define HOLDERS \
    " cart basket bag account acct acc wallet user usr customer cus cust session sess thread " \
    "conversation conv channel list queue owner author creator sender org organization project " \
    "repo repository team tenant workspace shop store merchant subject parent member board room " \
    "chat group bucket app playlist ledger counter "
#define WRAPPERS " reply data result results item items object objects record records response "
#define CREATING " create new open register start signup upsert "
#define HEADER_THINGS " message job order resource entity object record payment task item "
#define CREDENTIALS \
    " authorization auth access refresh bearer csrf xsrf jwt cookie secret password signature " \
    "sig hmac api "
#define CHECKSUMS " hash etag md5 sha sha1 sha256 crc checksum digest fingerprint "
/* In a request, and in a reply too. */
#define PER_TRY \
    " request req trace traceparent span correlation nonce attempt attempts retry retries try " \
    "tries token timestamp "
#define PER_REPLY \
    " version revision rev seq generation term took elapsed latency duration time ms seconds " \
    "ttl expires age uptime quota rate ratelimit limit calls requests progress percent write " \
    "writes update updates puts seen received deliveries modified changed updated affected " \
    "inserted matched deleted created skipped replay replays duplicate duplicates log debug " \
    "response server node "
#define REPLY_ASIDES " meta extensions usage debug timing timings shards ratelimit rate "
#define BALANCES " balance stock inventory available remaining points credits funds "
#define QUANTITIES \
    " quantity qty count counter total subtotal sum units likes votes views hits score "
#define PRICES " amount cents price cost fee value "
#define SWITCHES " enabled active on liked starred following subscribed muted locked pinned done "
#define RELATIVES \
    " increment incr inc decrement decr delta adjust adjustment append prepend toggle subtract " \
    "bump "
#define RELATIVE_NAMES " by add push credit debit script "
#define ADDING \
    " add flip extend advance rotate topup deposit deposits withdraw withdrawals send credit " \
    "credits debit debits points charge charges payments transfers comments "
#define REPLAYS " replay replayed duplicate deduplicated deduped already idempotent "
#define FAILURES " error errors err exception failed failure reason "
#define UNDONE \
    " cancel cancelled canceled void voided refund refunded reversed reverted deleted revoked "

enum { MOST_WORDS = 8, LONGEST_WORD = 24, SHORTEST_RANDOM = 8, LONGEST_RANDOM = 256 };

/* The last words of a name in snake_case, camelCase or a path. */
struct words {
    char at[MOST_WORDS][LONGEST_WORD + 1];
    size_t count;
};

static struct words words_in(const char *name, size_t len)
{
    struct words words = { 0 };
    for (size_t at = 0; at < len;) {
        size_t end = at + 1;
        if (!isalpha((unsigned char)name[at])) {
            at = end;
            continue;
        }
        while (end < len && isalnum((unsigned char)name[end]) &&
               !(isupper((unsigned char)name[end]) && !isupper((unsigned char)name[end - 1])))
            end++;
        if (words.count == MOST_WORDS)
            memmove(words.at[0], words.at[1], --words.count * sizeof(words.at[0]));
        char *word = memset(words.at[words.count++], 0, sizeof(words.at[0]));
        for (size_t i = 0; at + i < end && i < LONGEST_WORD; i++)
            word[i] = (char)tolower((unsigned char)name[at + i]);
        at = end;
    }
    return words;
}

static struct words words_of(const char *name)
{
    return words_in(name, strnlen(name, LONGEST_RANDOM));
}

static bool is_in(const char *list, const char *word)
{
    size_t len = strlen(word);
    for (const char *at = list; len && (at = strstr(at + 1, word));)
        if (at[-1] == ' ' && at[len] == ' ')
            return true;
    return false;
}

/* Counted from the end, from 0; "" if there are fewer. */
static const char *word_back(const struct words *words, size_t back)
{
    return back < words->count ? words->at[words->count - 1 - back] : "";
}

static bool any_in(const char *list, const struct words *words)
{
    for (size_t i = 0; i < words->count; i++)
        if (is_in(list, words->at[i]))
            return true;
    return false;
}

static bool is_just(const char *list, const struct words *words)
{
    return words->count == 1 && is_in(list, words->at[0]);
}

/* The words of the route's last segment that is no id. */
static struct words action_of(const struct tool *tool)
{
    const char *route = tool->route, *end = route + strlen(route), *start = end;
    while (end > route) {
        for (start = end; start > route && start[-1] != '/';)
            start--;
        if (start < end && *start != '{')
            break;
        end = start > route ? start - 1 : route;
    }
    return words_in(start, end > start ? (size_t)(end - start) : 0);
}

/* As "ch" and "msg" do for charges and messages. */
static bool abbreviates(const char *word, const char *full)
{
    if (!word[0] || word[0] != full[0] || !word[1])
        return false;
    while (*word && (full = strchr(full, *word))) {
        word++;
        full++;
    }
    return !*word;
}

static bool tool_makes(const struct tool *tool, const char *thing)
{
    struct words action = action_of(tool);
    if (is_just(CREATING, &action))
        action = words_of(tool->route);
    for (size_t i = 0; i < action.count; i++)
        if (abbreviates(thing, action.at[i]) && !any_in(" add append to ", &action))
            return true;
    return false;
}

static size_t digits_at(const char *text)
{
    return strspn(text, "0123456789");
}

static unsigned time_traits(const char *text)
{
    size_t whole = digits_at(text);
    bool is_date = whole == 4 && text[4] == '-' && strlen(text) >= 16 && text[13] == ':';
    /* Seconds since 1970, or thousandths of them and so on. */
    bool is_count = whole >= 10 && whole <= 19 && whole % 3 == 1 && strchr("12", text[0]) &&
                    (!text[whole] || text[whole] == '.');
    if (!is_date && !is_count)
        return 0;
    const char *dot = strchr(text, '.'), *fraction = dot ? dot + 1 : is_count ? text + 10 : "";
    bool is_fine = digits_at(fraction) >= 3 && strspn(fraction, "0") < digits_at(fraction);
    return TRAIT_TIME | TRAIT_PER_CALL | (is_fine ? TRAIT_FINE_TIME : 0);
}

static unsigned shape_traits(const char *text)
{
    enum { MOST_COUNTER_DIGITS = 9, MOST_EXACT_DIGITS = 16 };
    size_t len = strlen(text), stem = len, sign = *text == '-' || *text == '+';
    size_t whole = digits_at(text + sign), dot = text[sign + whole] == '.';
    while (stem && isdigit((unsigned char)text[stem - 1]))
        stem--;
    bool is_number = whole && sign + whole + dot + digits_at(text + sign + whole + dot) == len;
    if (strpbrk(text, " \n") || len > LONGEST_RANDOM)
        return 0;
    if (stem < len && len - stem <= MOST_COUNTER_DIGITS && strcspn(text, "0123456789") == stem)
        return TRAIT_COUNTER | (is_number ? TRAIT_NUMBER : 0);
    if (is_number)
        return whole < MOST_EXACT_DIGITS ? TRAIT_NUMBER : 0;
    bool is_random =
        strstr(text, "[redacted:") || (len >= SHORTEST_RANDOM && segment_is_id(text, len));
    return is_random ? TRAIT_RANDOM : 0;
}

static bool is_named_key(const struct words *name)
{
    const char *last = word_back(name, 0), *owner = word_back(name, 1);
    bool is_oauth_client = text_equal(owner, "client") && text_equal(last, "id");
    return any_in(KEY_WORDS, name) ||
           (text_equal(last, "match") && text_equal(name->at[0], "if")) ||
           (is_in(KEY_OWNERS, owner) && is_in(KEY_ENDINGS, last) && !is_oauth_client);
}

/* Which thing an id names shows in its own name, else its parent's, and in a prefix such as cus_.
 */
static unsigned id_traits(const struct tool *tool, const struct scalar *scalar,
                          const struct words *name)
{
    struct words parent = words_of(scalar->parent), action = action_of(tool);
    struct words prefix = words_in(scalar->text, strcspn(scalar->text, "_-"));
    const char *thing = name->count > 1 ? word_back(name, 1) : word_back(&parent, 0);
    bool is_plain = name->count == 1 && (is_in(WRAPPERS, thing) || !*thing);
    if (scalar->in_header)
        return is_in(HEADER_THINGS, thing) ? TRAIT_ID : TRAIT_ID | TRAIT_PER_CALL;
    if (is_plain)
        thing = strpbrk(scalar->text, "_-") && prefix.count == 1 ? prefix.at[0] : "";
    if (tool_makes(tool, thing))
        return TRAIT_ID | TRAIT_MAIN;
    if (is_in(HOLDERS, thing) && !(is_plain && any_in(CREATING, &action)))
        return TRAIT_ID | TRAIT_HOLDER;
    return is_plain && is_in(" id uuid sid ", name->at[0]) ? TRAIT_ID | TRAIT_MAIN : TRAIT_ID;
}

static unsigned request_traits(const struct scalar *scalar, const struct words *name)
{
    struct words value = words_of(scalar->text);
    bool is_set = *scalar->text && !is_in(" null false 0 ", scalar->text);
    bool is_relative = any_in(RELATIVES, name) || is_just(RELATIVES " add ", &value) ||
                       (is_just(RELATIVE_NAMES, name) && !text_equal(scalar->text, "true")) ||
                       is_in(" $inc $push increment append script comment ", scalar->parent) ||
                       (scalar->text[0] == '+' && strlen(scalar->text) < SHORTEST_RANDOM);
    unsigned traits = is_named_key(name) ? TRAIT_KEY : 0;
    if (any_in(PER_TRY, name) || any_in(CREDENTIALS, name))
        traits |= TRAIT_PER_CALL;
    if (scalar->in_header || !is_set)
        return traits;
    return traits | (is_relative ? TRAIT_RELATIVE : 0) |
           (any_in(FAILURES, name) || is_just(FAILURES, &value) ? TRAIT_FAILURE : 0);
}

static bool is_plural_or_same(const char *word, const char *singular)
{
    return *singular && text_starts(word, singular) &&
           (!word[strlen(singular)] || text_equal(word + strlen(singular), "s"));
}

static unsigned reply_traits(const struct tool *tool, const struct scalar *scalar,
                             const struct words *name, unsigned traits)
{
    struct words value = words_of(scalar->text), path = words_of(scalar->selector);
    bool is_true = strcasecmp(scalar->text, "true") == 0;
    bool is_state = is_in(" status result state code outcome reply ", word_back(name, 0));
    if ((is_true && any_in(REPLAYS, name)) ||
        (is_state && value.count <= 2 && any_in(REPLAYS, &value)))
        traits |= TRAIT_REPLAY;
    if ((any_in(" created new inserted ", name) && (is_true || traits & TRAIT_TIME)) ||
        (is_state && is_just(" created inserted ", &value)))
        traits |= TRAIT_CREATED;
    if (is_in(SWITCHES, word_back(name, 0)) && (is_true || text_equal(scalar->text, "false")))
        traits |= TRAIT_SWITCH;
    if (strstr(scalar->text, "[redacted:"))
        traits |= TRAIT_COMPUTED;
    /* What POST /usage says of usage, or PUT /limits of a limit, is its very subject. */
    struct words action = action_of(tool);
    bool is_subject = traits & TRAIT_NUMBER && !scalar->in_header &&
                      (is_plural_or_same(word_back(&action, 0), word_back(name, 0)) ||
                       text_equal(word_back(&action, 0), scalar->parent));
    if (!(traits & TRAIT_MAIN) && !is_subject &&
        (any_in(PER_TRY, name) || any_in(PER_REPLY, name) || any_in(REPLY_ASIDES, &path) ||
         (scalar->in_header && !(traits & TRAIT_ID))))
        traits |= TRAIT_PER_CALL;
    return traits;
}

unsigned scalar_traits(const struct tool *tool, const struct scalar *scalar, bool in_reply)
{
    struct words name = words_of(scalar->name);
    bool has_value = *scalar->text && !is_in(" null true false ", scalar->text);
    bool is_id = is_in(ID_WORDS, word_back(&name, 0)) && has_value;
    unsigned traits = is_id ? 0 : time_traits(scalar->text);
    traits = traits ? traits : shape_traits(scalar->text);
    traits |= (scalar->in_header ? TRAIT_HEADER : 0) | (scalar->in_list ? TRAIT_LISTED : 0);
    if (is_id)
        traits |= id_traits(tool, scalar, &name);
    else if (is_in(HOLDERS, word_back(&name, 0)) && !(traits & TRAIT_NUMBER))
        traits |= TRAIT_HOLDER;
    if (any_in(CHECKSUMS, &name) || any_in(CREDENTIALS, &name))
        traits |= TRAIT_COMPUTED;
    traits = in_reply ? reply_traits(tool, scalar, &name, traits)
                      : traits | request_traits(scalar, &name);
    /* Unlike a token, a password is not renewed for each try: another one is other content. */
    if (!in_reply && any_in(" password passphrase secret cvc cvv ", &name))
        traits &= ~(TRAIT_RANDOM | TRAIT_PER_CALL);
    if ((traits & (TRAIT_NUMBER | TRAIT_ID | TRAIT_PER_CALL)) != TRAIT_NUMBER)
        return traits;
    return traits | (any_in(BALANCES, &name) ? TRAIT_BALANCE | TRAIT_QUANTITY : 0) |
           (any_in(QUANTITIES, &name) ? TRAIT_QUANTITY : 0) |
           (any_in(PRICES, &name) ? TRAIT_PRICE : 0);
}

bool scalar_says_undo(const struct scalar *scalar)
{
    struct words name = words_of(scalar->name), value = words_of(scalar->text);
    return (is_just(" status state action op operation ", &name) && is_just(UNDONE, &value)) ||
           (is_just(UNDONE, &name) && text_equal(scalar->text, "true"));
}

bool tool_may_set(const struct tool *tool)
{
    struct words action = action_of(tool);
    return text_equal(tool->method, "PATCH") || is_just(" status state ", &action) ||
           any_in(" set update upsert mark assign rename ", &action);
}

bool tool_says_relative(const struct tool *tool)
{
    struct words action = action_of(tool);
    bool takes_any = text_equal(tool->method, "DELETE") &&
                     is_just(" head oldest first last latest next pop ", &action);
    return any_in(RELATIVES, &action) || takes_any || is_just(ADDING, &action);
}

bool deletes_by_position(const struct tool *tool, const char *path)
{
    enum { MOST_DIGITS = 4 };
    struct words action = action_of(tool);
    const char *last = strrchr(path, '/');
    size_t digits = last ? digits_at(last + 1) : 0;
    return text_equal(tool->method, "DELETE") && digits && digits <= MOST_DIGITS &&
           !last[1 + digits] &&
           any_in(" row rows line lines index position positions at ", &action);
}

bool tool_takes_reports(const struct tool *tool)
{
    struct words route = words_of(tool->route);
    return tool_telemetry(tool) ||
           any_in(FAILURES "failures alert alerts audit incident incidents dead dlq outbox "
                           "escalate escalation escalations ",
                  &route);
}

enum telemetry tool_telemetry(const struct tool *tool)
{
    struct words route = words_of(tool->route), action = action_of(tool);
    if (!text_equal(tool->method, "POST") && !text_equal(tool->method, MCP_METHOD))
        return TELEMETRY_NO;
    if (any_in(" ledger billing payment payments calendar calendars compliance ", &route))
        return TELEMETRY_NO;
    static const char plain[] = " telemetry metric metrics log logs analytics beacon traces spans "
                                "heartbeat stats statsd track ";
    /* /patients/7/logs and /work-logs hold records. */
    bool is_own_record = strchr(tool->route, '{') || any_in(" audit usage ", &route);
    if (!is_own_record && (is_just(plain, &action) || any_in(" telemetry analytics ", &route)))
        return TELEMETRY_LIKELY;
    return any_in(plain, &route) ||
                   any_in(" event events activity progress ping series timeseries ", &action)
               ? TELEMETRY_MAYBE
               : TELEMETRY_NO;
}

static bool mentions(const struct message *reply, const char *const *phrases)
{
    enum { LONGEST_REJECTION = 4096 };
    size_t end = reply->body.len < LONGEST_REJECTION ? reply->body.len : LONGEST_REJECTION;
    for (; *phrases; phrases++)
        for (size_t at = 0, len = strlen(*phrases); at + len <= end; at++)
            if (strncasecmp(reply->body.data + at, *phrases, len) == 0)
                return true;
    return false;
}

bool rejection_says_done_before(const struct tool *tool, const struct message *reply)
{
    static const char *const done[] = { "already", "duplicate",        "unique",   " exists",
                                        "_exists", "conditionalcheck", "\"exists", NULL };
    /* These would let the same write through at another time. */
    static const char *const passing[] = { "insufficient", "stock",   "sold out", "locked", "busy",
                                           "in progress",  "running", "limit",    NULL };
    bool is_gone = (reply->status == 404 || reply->status == 410) && strchr(tool->route, '{');
    return (reply->status == 409 || reply->status == 412 || is_gone || mentions(reply, done)) &&
           !mentions(reply, passing);
}

bool success_says_done_before(const struct message *reply)
{
    return mentions(reply, (const char *const[]){ "already", "duplicate", "conflict", NULL });
}
