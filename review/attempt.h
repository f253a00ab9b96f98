/* What a request alone tells the injector and the judge. */
#pragma once

#include "contracts/batch.h"
#include "judge/fault.h"

/* The agent's side of a write that has just been sent: as much as the injector links it by. */
struct attempt attempt_of(struct call *write, struct moment sent);
/* The same, with what only the judge reads. The history that takes it frees its field hashes. */
struct attempt attempt_in_full(struct call *write, struct moment sent);
/* Adds what an item's attempt has from the write that it travels in. */
void attempt_set_item(struct attempt *attempt, const struct write_items *items, size_t index);
/* Adds what is read only after a batch or a fault: `values`, `phrases`, and what it acts on. */
void attempt_add_values(struct attempt *attempt, struct call *write);
/* What a write to this path made under this id, as a write that undoes it would name it. */
struct digest thing_at(const char *collection, const char *id);
