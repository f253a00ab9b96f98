/* The parts of a contract that say how its service answers: a tool's `mock`, and `errors`. */
#pragma once

#include "contracts/contract.h"
#include "contracts/reader.h"

/* `tool` has its address and role. */
bool read_mock(struct reader *reader, const struct node *node, struct tool *tool);
/* Reads `needs` and `updates` from the same node, once every tool of the contract is known. */
bool read_mock_references(struct reader *reader, const struct node *node, struct tool *tool);
bool read_errors(struct reader *reader, const struct node *node,
                 struct error_reply out[REFUSAL_COUNT]);
/* The write of the contract that a node names. */
bool read_write_name(struct reader *reader, const struct node *node, const char *field,
                     const struct contract *contract, const struct tool **out);
/* A value whose placeholders (template.h) are all known. */
bool read_template(struct reader *reader, const struct node *node, json_t **out);
