/* Opens a stream to a URL's host: finds its addresses, tries each, and shakes hands if it is
 * https, all within 10 s. The addresses are kept until they fail. */
#pragma once

#include "wire/resolve.h"
#include "wire/stream.h"
#include "wire/url.h"

/* What is known of a host, shared by its dials. Starts zeroed. */
struct addresses {
    struct address_list list;
    size_t best;   /* the one that worked last */
    bool outdated; /* none worked */
};

struct dial;

/* The dial has ended. The handler owns the stream and must watch it; if that is NULL, `problem`
 * says why. */
typedef void dial_handler(void *context, struct stream *stream, const char *problem);

/* Borrows url, via and addresses. With a proxy `via`, the stream leads to that, and for https on
 * through a tunnel. The handler runs later, from the event loop. */
struct dial *dial_start(struct event_base *base, const struct url *url, const struct url *via,
                        struct addresses *addresses, dial_handler *handler, void *context);
void dial_cancel(struct dial *dial);
