/* Walks the single values of a request or a reply, whatever holds them: headers, a query, JSON, a
 * form, an event stream, JSON lines, XML or a short text. It builds no tree, and stops at a cap. */
#pragma once

#include "contracts/call.h"

/* All of it is lent for the visit. */
struct scalar {
    const char *selector; /* as a contract has it: "body.items.0.id", "header.X-Request-Id" */
    const char *name;     /* its last part that is no index: "id" */
    const char *parent;   /* the one before that: "items" */
    const char *text;     /* the value; a long one is cut */
    uint64_t name_hash;   /* of the selector less its indexes */
    uint64_t value_hash;  /* of the whole value */
    bool in_header, in_list;
};

typedef void scalar_visitor(void *context, const struct scalar *scalar);

/* Each is false if it left values out. */
bool request_scalars(struct call *call, scalar_visitor *visit, void *context);
bool reply_scalars(const struct message *reply, scalar_visitor *visit, void *context);
