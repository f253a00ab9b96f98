/* Calls that look like writes and are none, known by their form. A contract outranks all this. */
#pragma once

#include "support/message.h"

/* Whether all that is sent to this host is traces, errors or usage figures. Accepts NULL. */
bool takes_only_telemetry(const char *host);
/* The same, or a service for traces that also takes real writes. */
bool is_telemetry_host(const char *host);
/* Why an HTTP request is taken to change nothing that matters, as "analytics"; or NULL. */
const char *harmless_request(const struct message *request);
/* Whether a tool's name says that it only reads, as get_weather and listIssues do. */
bool name_says_read(const char *name);
/* The same for a tool's name or route that asks after something, as /jobs/{id}/status does. */
bool name_says_poll(const char *name);
/* The same for one that changes something, as send_mail does. */
bool name_says_write(const char *name);
/* The same for one that takes something back, as cancel_order and /refunds do. */
bool name_says_undo(const char *name);
/* The same for one that looks things up and cannot take them away, as /orders/search does. */
bool name_says_search(const char *name);
/* Whether an AWS operation, such as DynamoDB_20120810.GetItem, is named as those that read are. */
bool action_says_read(const char *action);
/* Whether a field's name is that of an id, as job_id is; or of the request itself, as request_id.
 */
bool name_says_id(const char *name);
bool name_says_request(const char *name);
/* Whether a statement in SQL or the like may change something. */
bool statement_writes(const char *statement);
