/* What has to be written in a contract so that a stored write's tool has further fields. */
#pragma once

#include "review/write_fields.h"

/* Takes the reference to `fields`. An `http` or `when` among them declares a tool that the run
 * lacks. `name` is NULL if no contract can declare the tool, as with a * in its route. */
struct tool_edit tool_edit_of(const struct part_source *source, struct stored_write write,
                              json_t *fields);
/* The selector of the key that the write carries, or NULL. The result keeps it. */
const char *key_selector(const struct part_source *source, struct stored_write write);
/* A field of the contract that describes the tool, as it was written; or NULL. The result keeps it.
 */
const json_t *declared_field(struct result *result, const struct tool *tool, const char *field);
