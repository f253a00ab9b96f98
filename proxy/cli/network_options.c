#include "proxy/cli/network_options.h"

#include "support/text.h"

struct origin *upstream_new(const struct arguments *arguments, struct event_base *base,
                            const char *url, struct error *err)
{
    struct origin *origin = origin_new(base, url, err);
    if (!origin) {
        error_format(err, "--upstream: %s", err->message);
        return NULL;
    }
    char **allowed = argument_words(arguments, "allow-remote");
    const char *host = origin_host(origin);
    if (!origin_is_loopback(origin) &&
        (!allowed || word_index((const char *const *)allowed, host) < 0)) {
        error_format(err,
                     "%s is not on this machine, and a sweep makes real duplicates there; if "
                     "it is a test system, add --allow-remote %s",
                     host, host);
        origin_free(origin);
        origin = NULL;
    }
    words_free(allowed);
    return origin;
}

bool read_network(const struct arguments *arguments, struct event_base *base,
                  const struct contracts *contracts, struct network *network, struct error *err)
{
    (void)contracts;
    const char *url = argument(arguments, "upstream");
    return !url || (network->upstream = upstream_new(arguments, base, url, err));
}
