#include "proxy/relay/network.h"

bool network_is_mock(const struct network *network)
{
    return !network->upstream;
}

void network_flush(struct network *network)
{
    if (network->upstream)
        origin_flush(network->upstream);
}

void network_release(struct network *network)
{
    if (network->upstream)
        origin_free(network->upstream);
    *network = (struct network){ 0 };
}
