/* The loader's way into `struct contracts`. Nothing else adds contracts. */
#pragma once

#include "contracts/contract.h"
#include "contracts/pool.h"

/* Adds a contract that has been checked, and takes the pool that holds it. */
void contracts_adopt(struct contracts *contracts, struct contract *contract, struct pool pool);
