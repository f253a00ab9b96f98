/* Shipped contracts that apply although nobody named them. Each is added to a set only once a call
 * needs it, and speaks for its own hosts, or its own MCP server, alone. */
#pragma once

#include "contracts/contract.h"

/* Lends the contract that lists this host: one that the set has, or else a shipped one, which is
 * added. NULL if there is none, and then err is set if one could not be added, or else empty. */
const struct contract *contract_for_host(struct contracts *contracts, const char *host,
                                         struct error *err);
/* The same for an MCP server, by the name that it gives itself and the tools that it lists, which
 * are the members of `tools` that are not null. A call has that contract if its `server` fact is
 * the name. */
const struct contract *contract_for_server(struct contracts *contracts, const char *name,
                                           json_t *tools, struct error *err);
/* Adds the shipped contract that has a tool of this name, if its hosts are not yet described. */
void contracts_add_for_tool(struct contracts *contracts, const char *name);
/* As contracts_parse, for such a contract. */
bool contracts_parse_unnamed(struct contracts *contracts, const char *origin, const char *text,
                             size_t len, struct error *err);
/* How many the user named. These come first. */
size_t contracts_named_count(const struct contracts *contracts);
