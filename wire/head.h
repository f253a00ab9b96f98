/* The head of an HTTP/1.1 message: its rules, and how it is written. Nothing in a message can
 * break out of its line, and any framing headers in it are left out. */
#pragma once

#include "support/message.h"
#include "wire/url.h"

#include <stdint.h>

#include <string.h>

/* Whether the byte may stand in a method or a header's name. */
static inline bool is_token_byte(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '-' ||
           (byte >= '0' && byte <= '9') || (byte && strchr("!#$%&'*+.^_`|~", byte));
}

/* Whether the header always belongs to one connection or to the framing. */
bool header_is_hop_by_hop(const char *name);
bool status_allows_body(int status);
bool request_is_websocket(const struct message *request);

void head_add_request_line(struct buffer *out, const char *method, const char *prefix,
                           const char *target);
void head_add_status_line(struct buffer *out, int status);
void head_add_header(struct buffer *out, const char *name, const char *value);
/* The message's headers, but for those named `except`, which may be NULL. */
void head_add_headers(struct buffer *out, const struct message *message, const char *except);
void head_add_length(struct buffer *out, uint64_t length);
/* The whole head that asks the proxy `via` for a tunnel. */
void head_add_connect(struct buffer *out, const struct url *to, const struct url *via);
