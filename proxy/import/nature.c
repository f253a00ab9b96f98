#include "proxy/import/nature.h"

#include "contracts/call.h"
#include "proxy/store/notes.h"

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
    "nr-data.net",
    "browser-intake-datadoghq.com",
    "clarity.ms",
    "hotjar.io",
    "cloudflareinsights.com",
    NULL,
};
/* Whole paths only: POST /invoices/7/collect takes money. */
static const char *const analytics_paths[] = {
    "/v1/traces", "/v1/metrics", "/v1/logs",   "/collect",     "/g/collect",  "/j/collect",
    "/beacon",    "/analytics",  "/telemetry", "/cdn-cgi/rum", "/csp-report", NULL,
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

static bool is_analytics_host(const char *host)
{
    for (; host; host = strchr(host, '.')) {
        host += *host == '.';
        if (is_among(analytics_hosts, host, strcspn(host, ":")))
            return true;
    }
    return false;
}

/* contracts/model_api.h knows a model call by its body. With none, the address has to do. */
static bool is_model_address(const struct message *request, size_t len)
{
    static const char *const endings[] = { "/chat/completions", "/v1/completions",
                                           "/v1/responses",     "/v1/embeddings",
                                           ":generateContent",  ":streamGenerateContent",
                                           "/converse",         "/converse-stream" };
    for (size_t i = 0; i < COUNT(endings); i++)
        if (len >= strlen(endings[i]) &&
            text_starts(request->target + len - strlen(endings[i]), endings[i]))
            return true;
    return text_equal(message_header(request, SERVICE_HEADER), "api.anthropic.com") &&
           len == strlen("/v1/messages") && text_starts(request->target, "/v1/messages");
}

const char *harmless_request(const struct message *request)
{
    const char *path = request->target, *type = message_header(request, "Content-Type");
    size_t len = strcspn(path, "?"), last = len;
    while (last && path[last - 1] != '/')
        last--;
    if (is_analytics_host(message_header(request, SERVICE_HEADER)) ||
        is_among(analytics_paths, path, len) ||
        (type && is_among(analytics_types, type, strcspn(type, "; "))))
        return "analytics";
    if (message_header(request, UNKNOWN_NOTE) && is_model_address(request, len))
        return "a model call";
    return is_among(read_segments, path + last, len - last) ? "a search or poll" : NULL;
}

bool name_says_read(const char *name)
{
    static const char *const reads[] = { "get",      "list",   "search",   "read", "fetch", "find",
                                         "describe", "lookup", "retrieve", "view", NULL };
    /* These anywhere in a name, as in get_or_create and mark_read, say that it does more. */
    static const char *const writes[] = {
        "and",    "or",     "then",   "create", "add",  "set",   "mark",   "update",  "delete",
        "remove", "insert", "append", "write",  "send", "post",  "put",    "save",    "replace",
        "new",    "make",   "submit", "pay",    "run",  "claim", "upsert", "publish", NULL,
    };
    /* What comes before a namespace's mark is the server's name. */
    for (const char *at = name; *at; at++)
        if (strchr("./:", *at) || (at > name && text_starts(at - 1, "__")))
            name = at + 1;
    bool reads_first = false;
    for (const char *word = name; *word;) {
        size_t len = 1;
        while (islower((unsigned char)word[len]))
            len++;
        if (is_among(writes, word, len))
            return false;
        /* web_search ends in its verb. Other last words may be nouns, as in mailing_list. */
        reads_first |= word == name ? is_among(reads, word, len) : strcasecmp(word, "search") == 0;
        word += len + strspn(word + len, "_- ");
    }
    return reads_first;
}
