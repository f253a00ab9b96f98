/* Reads the single fields of a write and its reply for the judge, and names them again for a
 * report. */
#pragma once

#include "contracts/call.h"

/* The request's side. NULL where a contract says all that the judge would observe. */
struct write_reading *reading_new(struct call *write);
/* Adds a real tool's reply. `effect_id` is the id that the usual places gave, or NULL; then the
 * result is the id that stands elsewhere, as in a list or a stream, for the caller to free. */
char *reading_add_reply(struct write_reading *reading, struct call *write,
                        const struct message *reply, const char *effect_id);

/* The selector of the field with this name hash, such as "body.client_token", for the caller to
 * free; or NULL. */
char *field_selector_new(struct call *write, uint64_t name);
char *reply_selector_new(const struct message *reply, uint64_t name);
/* A list of the selectors of the query and body fields in which two writes differ. */
json_t *changed_selectors_new(struct call *first, struct call *retry);
