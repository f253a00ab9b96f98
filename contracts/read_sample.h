/* A tool's `sample`: the request that `retrytrap probe` sends. */
#pragma once

#include "contracts/contract.h"
#include "contracts/reader.h"

/* After the tool's address and key have been read. */
bool read_sample(struct reader *reader, const struct node *node, struct tool *tool);
