/* GraphQL requests, read far enough to tell what they do and to shape an answer. Values are exact
 * (see exact.h). */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* The operation that a body {query, operationName, variables} runs, for the caller to release:
 *     {"type": "mutation", "fields": [FIELD...]}
 *     FIELD = {"name", "key" (its alias, else its name), "arguments": {...}, "fields": [FIELD...]}
 * Variables and fragments are filled in, and a leaf has no "fields". A root __typename is left out.
 * NULL if the body has other members, or its document is broken, names no one operation, is nested
 * more than 64 deep or selects more than 20,000 fields. */
json_t *graphql_operation(json_t *body);

bool graphql_is_query(const json_t *operation);
/* The operation's first field, lent; or NULL. */
json_t *graphql_field(const json_t *operation);
/* A field's arguments, with the members of an input object among them beside the rest. The caller
 * releases it. */
json_t *graphql_arguments(const json_t *field);
