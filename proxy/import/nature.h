/* Calls that look like writes and are none, known by their form. A contract outranks all this. */
#pragma once

#include "support/message.h"

/* Why an HTTP request is taken to change nothing that matters, as "analytics"; or NULL. */
const char *harmless_request(const struct message *request);
/* Whether a tool's name says that it only reads, as get_weather and listIssues do. */
bool name_says_read(const char *name);
