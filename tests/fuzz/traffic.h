#pragma once

#include "tests/fuzz/fuzz.h"

#include "fixtures/seed.h"

/* Takes the parts of `rest` as traffic, by HTTP or MCP. The mock answers each request, and a reply
 * is read as another answer to the request before it. The seed may be NULL. */
void traffic_play(struct contracts *contracts, const struct seed *seed, struct bytes rest);
