/* A PUT to a name that is new in each run, and that does not look like an id, is a new tool each
 * time. Such a write is given the tool that stood in its place in the clean run. */
#pragma once

#include "judge/link.h"

struct addresses;
struct lessons;

/* Borrows intents. */
struct addresses *addresses_new(const struct intents *intents);
void addresses_free(struct addresses *addresses);
/* For live traffic, in which the judge checks the guess afterwards. Give each write in turn. */
void addresses_guess(struct addresses *addresses, struct attempt *write);

/* Does the same for a whole episode. After the fault, a new address may be the agent's reaction, so
 * it stands only for one that is known to change by itself. True if further lessons could matter.
 */
bool addresses_settle(struct history *history, const struct intents *intents,
                      const struct lessons *lessons);
