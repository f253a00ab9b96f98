/* Where a run's calls go: its upstreams. It lasts for the run and is shared by its episodes. */
#pragma once

#include "wire/client.h"

struct network {
    struct origin *upstream; /* NULL: the mock answers */
};

/* Whether no real tool stands behind any HTTP call. */
bool network_is_mock(const struct network *network);
/* Closes idle connections, as after the upstreams were restarted. */
void network_flush(struct network *network);
void network_release(struct network *network);
