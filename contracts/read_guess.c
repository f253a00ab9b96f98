#include "contracts/read_guess.h"

#include "contracts/call.h"
#include "contracts/exact.h"
#include "contracts/graphql.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char *const analytics_hosts[] = {
    "google-analytics.com",
    "analytics.google.com",
    "doubleclick.net",
    "googletagmanager.com",
    "api.segment.io",
    "api-js.mixpanel.com",
    "api2.amplitude.com",
    "i.posthog.com",
    "ingest.sentry.io",
    "ingest.us.sentry.io",
    "ingest.de.sentry.io",
    "logs.datadoghq.com",
    "logs.datadoghq.eu",
    "agent.datadoghq.com",
    "agent.datadoghq.eu",
    "llmobs-intake.datadoghq.com",
    "llmobs-intake.datadoghq.eu",
    "instrumentation-telemetry-intake.datadoghq.com",
    "logfire-us.pydantic.dev",
    "logfire-eu.pydantic.dev",
    "telemetry.crewai.com",
    "nr-data.net",
    "browser-intake-datadoghq.com",
    "clarity.ms",
    "hotjar.io",
    "cloudflareinsights.com",
    NULL,
};
/* These also keep prompts and data sets, so only their routes for traces are telemetry. */
static const char *const tracing_hosts[] = { "api.smith.langchain.com", "cloud.langfuse.com",
                                             NULL };
/* Whole paths only: POST /invoices/7/collect takes money. */
static const char *const analytics_paths[] = {
    "/collect",   "/g/collect",   "/j/collect",  "/beacon", "/analytics",
    "/telemetry", "/cdn-cgi/rum", "/csp-report", NULL,
};
static const char *const analytics_types[] = { "text/ping", "application/csp-report",
                                               "application/reports+json", NULL };
static const char *const read_segments[] = { "search",   "_search",   "_msearch", "poll",
                                             "longpoll", "heartbeat", "ping",     NULL };

static bool is_among(const char *const *words, const char *text, size_t len)
{
    for (; *words; words++)
        if (strlen(*words) == len && strncasecmp(*words, text, len) == 0)
            return true;
    return false;
}

static bool is_under(const char *const *domains, const char *host)
{
    for (; host; host = strchr(host, '.')) {
        host += *host == '.';
        if (is_among(domains, host, strcspn(host, ":")))
            return true;
    }
    return false;
}

bool takes_only_telemetry(const char *host)
{
    return is_under(analytics_hosts, host);
}

bool is_telemetry_host(const char *host)
{
    return takes_only_telemetry(host) || is_under(tracing_hosts, host);
}

/* The contracts look for GraphQL only at the usual paths. */
static bool holds_graphql_query(const struct buffer *body)
{
    if (!text_find(body->data, body->len, "\"query\"", strlen("\"query\"")))
        return false;
    json_t *value = exact_parse(body->data, body->len), *operation = graphql_operation(value);
    bool is_query = graphql_is_query(operation);
    json_decref(operation);
    json_decref(value);
    return is_query;
}

const char *harmless_request(const struct message *request)
{
    const char *path = request->target, *type = message_header(request, "Content-Type");
    size_t len = strcspn(path, "?"), last = len;
    if (!text_equal(request->method, "POST"))
        return NULL;
    while (last && path[last - 1] != '/')
        last--;
    if (takes_only_telemetry(request->facts.service) || is_among(analytics_paths, path, len) ||
        (type && is_among(analytics_types, type, strcspn(type, "; "))))
        return "analytics";
    if (holds_graphql_query(&request->body))
        return "a GraphQL query";
    return is_among(read_segments, path + last, len - last) ? "a search or poll" : NULL;
}

/* These anywhere in a name, as in get_or_create and mark_read, say that it changes something. */
static const char *const writing_words[] = {
    "and",       "or",      "then",   "create", "add",  "set",   "mark",   "update",  "delete",
    "remove",    "insert",  "append", "write",  "send", "post",  "put",    "save",    "replace",
    "new",       "make",    "submit", "pay",    "run",  "claim", "upsert", "publish", "start",
    "increment", "rebuild", "notify", "cancel", "buy",  "sell",  "sale",   NULL,
};

/* The length of the word that starts here, in snake_case, camelCase or a path. */
static size_t word_length(const char *word)
{
    size_t len = 1;
    while (islower((unsigned char)word[len]))
        len++;
    return len;
}

static bool has_word(const char *const *words, const char *name)
{
    static const char marks[] = "_-./: ";
    for (name += strspn(name, marks); *name; name += strspn(name, marks)) {
        if (is_among(words, name, word_length(name)))
            return true;
        name += word_length(name);
    }
    return false;
}

/* What comes before a namespace's mark is a server's name, or the start of a path. */
static const char *last_part(const char *name)
{
    const char *part = name;
    for (const char *at = name; *at; at++)
        if (at[1] && (strchr("./:", *at) || (at > name && text_starts(at - 1, "__"))))
            part = at + 1;
    return part;
}

bool name_says_write(const char *name)
{
    return has_word(writing_words, last_part(name));
}

bool name_says_read(const char *name)
{
    static const char *const reads[] = { "get",   "list",      "search", "read",     "fetch",
                                         "find",  "describe",  "lookup", "retrieve", "view",
                                         "think", "calculate", NULL };
    name = last_part(name);
    size_t len = strlen(name), tail = len > strlen("search") ? len - strlen("search") : 0;
    /* web_search ends in its verb. Other last words may be nouns, as in mailing_list. */
    bool searches = tail && strcasecmp(name + tail, "search") == 0 &&
                    (name[tail] == 'S' || strchr("_- ", name[tail - 1]));
    /* A server's name may stand before a dash, as in shop-get_order. In mailing-list it does not.
     */
    const char *dash = strrchr(name, '-');
    bool is_prefixed = dash && dash[1] && dash[1 + word_length(dash + 1)] &&
                       is_among(reads, dash + 1, word_length(dash + 1));
    return len && (is_among(reads, name, word_length(name)) || searches || is_prefixed) &&
           !name_says_write(name);
}

bool name_says_poll(const char *name)
{
    static const char *const words[] = { "status", "state",   "progress", "check",  "poll", "wait",
                                         "result", "results", "query",    "health", "info", NULL };
    /* To check in, out or off is to change something. */
    static const char *const particles[] = { "in", "out", "off", NULL };
    bool asks = has_word(words, last_part(name)) && !has_word(particles, last_part(name));
    return (asks || name_says_read(name)) && !name_says_write(name);
}

bool name_says_undo(const char *name)
{
    static const char *const words[] = { "delete",   "remove", "cancel", "refund",  "refunds",
                                         "void",     "undo",   "revert", "reverse", "reversals",
                                         "rollback", "revoke", NULL };
    return has_word(words, last_part(name));
}

bool name_says_search(const char *name)
{
    /* Not get, fetch or read, which may take an item off a queue; nor embed, which may store. */
    static const char *const words[] = { "search",   "msearch", "mget",    "query",
                                         "find",     "list",    "lookup",  "retrieve",
                                         "describe", "filter",  "count",   "jql",
                                         "cql",      "rerank",  "geocode", "autocomplete",
                                         NULL };
    static const char *const verbs[] = { "search", "msearch", "query", "lookup", NULL };
    /* These name the records that they want. */
    static const char *const batches[] = { "batch/read", "batch/get", "batchGet", NULL };
    for (const char *const *batch = batches; *batch; batch++)
        if (strlen(name) >= strlen(*batch) &&
            text_equal(name + strlen(name) - strlen(*batch), *batch))
            return true;
    name = last_part(name);
    name += strspn(name, "_");
    if (strncasecmp(name, "batch", strlen("batch")) == 0)
        name += strlen("batch") + strspn(name + strlen("batch"), "_-");
    /* Some are nouns when they come late, as in mailing_list; "saved" makes a noun of any. */
    static const char *const kept[] = { "saved", "stored", "scheduled", NULL };
    return *name && (is_among(words, name, word_length(name)) || has_word(verbs, name)) &&
           !has_word(kept, name) && !name_says_write(name) && !name_says_undo(name);
}

bool action_says_read(const char *action)
{
    static const char *const verbs[] = { "Get",  "BatchGet", "TransactGet", "List",   "Describe",
                                         "Scan", "Query",    "Search",      "Lookup", NULL };
    action = last_part(action);
    for (const char *const *verb = verbs; *verb; verb++)
        if (text_starts(action, *verb) && !islower((unsigned char)action[strlen(*verb)]))
            return true;
    return false;
}

bool name_says_id(const char *name)
{
    static const char *const words[] = { "id", "uuid", "uid", "sid", "arn", NULL };
    return has_word(words, name);
}

bool name_says_request(const char *name)
{
    static const char *const words[] = { "request", "trace", "correlation", "scroll", "pit", NULL };
    return has_word(words, name);
}

bool statement_writes(const char *statement)
{
    static const char *const verbs[] = { "insert", "update",  "delete", "create",   "merge",
                                         "upsert", "replace", "drop",   "alter",    "truncate",
                                         "call",   "exec",    "set",    "mutation", "execute",
                                         "into",   "nextval", NULL };
    /* SQL can write by selecting a stored function, so any call but these counts. */
    static const char *const before_bracket[] = {
        "select", "from", "join",  "on",    "where",    "and",    "or",         "not",
        "in",     "as",   "any",   "over",  "exists",   "count",  "sum",        "min",
        "max",    "avg",  "round", "lower", "upper",    "length", "cast",       "coalesce",
        "now",    "date", "abs",   "using", "distinct", "concat", "date_trunc", NULL
    };
    bool selects = false;
    for (const char *word = statement; *word;) {
        size_t len = 0;
        while (isalnum((unsigned char)word[len]) || word[len] == '_')
            len++;
        bool is_call = selects && len && word[len + strspn(word + len, " ")] == '(' &&
                       !is_among(before_bracket, word, len);
        if (is_call || is_among(verbs, word, len))
            return true;
        selects |= is_among((const char *const[]){ "select", NULL }, word, len);
        word += len ? len : 1;
    }
    return false;
}
