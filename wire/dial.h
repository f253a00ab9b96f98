/* Opens a stream to a URL's host: finds its addresses, tries each, and shakes hands if it is
 * https, all within 10 s. Looking a name up blocks, so the answer is kept until it fails. */
#pragma once

#include "wire/stream.h"
#include "wire/url.h"

/* What is known of a host, shared by its dials. Starts zeroed. */
struct addresses {
    struct address *list;
    size_t count;
    size_t best;   /* the one that worked last */
    bool outdated; /* none worked */
};
void addresses_release(struct addresses *addresses);

struct dial;

/* The dial has ended. The handler owns the stream and must watch it; if that is NULL, `problem`
 * says why. */
typedef void dial_handler(void *context, struct stream *stream, const char *problem);

/* Borrows url and addresses. The handler runs later, from the event loop. */
struct dial *dial_start(struct event_base *base, const struct url *url, struct addresses *addresses,
                        dial_handler *handler, void *context);
void dial_cancel(struct dial *dial);
