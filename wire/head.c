#include "wire/head.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool header_is_hop_by_hop(const char *name)
{
    static const char *const names[] = {
        "connection", "content-length",   "expect",  "http2-settings",    "keep-alive",
        "te",         "proxy-connection", "trailer", "transfer-encoding", "upgrade",
    };
    for (size_t i = 0; i < COUNT(names); i++)
        if ((name[0] | ('a' - 'A')) == names[i][0] && strcasecmp(name, names[i]) == 0)
            return true;
    return false;
}

bool status_allows_body(int status)
{
    return status >= 200 && status != 204 && status != 304;
}

bool request_is_websocket(const struct message *request)
{
    return message_header(request, "Sec-WebSocket-Key");
}

static void add_token(struct buffer *out, const char *token)
{
    size_t at = out->len;
    buffer_add_text(out, *token ? token : "_");
    for (; at < out->len; at++)
        if (!is_token_byte(out->data[at]))
            out->data[at] = '_';
}

static void add_target(struct buffer *out, const char *target)
{
    while (*target) {
        size_t plain = 0;
        while ((unsigned char)target[plain] > ' ')
            plain++;
        buffer_add(out, target, plain);
        target += plain;
        if (*target)
            buffer_printf(out, "%%%02X", (unsigned)*target++);
    }
}

void head_add_request_line(struct buffer *out, const char *method, const char *prefix,
                           const char *target)
{
    add_token(out, method);
    buffer_add_text(out, " ");
    if (!*target || *target == '/' || *target == '?') {
        add_target(out, prefix);
        if (!*prefix && *target != '/')
            buffer_add_text(out, "/");
    }
    add_target(out, target);
    buffer_add_text(out, " HTTP/1.1\r\n");
}

/* From IANA's registry of status codes. */
static const char *status_phrase(int status)
{
    static const char *const phrases[] = {
        [100] = "Continue",
        [101] = "Switching Protocols",
        [102] = "Processing",
        [200] = "OK",
        [201] = "Created",
        [202] = "Accepted",
        [203] = "Non-Authoritative Information",
        [204] = "No Content",
        [205] = "Reset Content",
        [206] = "Partial Content",
        [207] = "Multi-Status",
        [208] = "Already Reported",
        [226] = "IM Used",
        [300] = "Multiple Choices",
        [301] = "Moved Permanently",
        [302] = "Found",
        [303] = "See Other",
        [304] = "Not Modified",
        [305] = "Use Proxy",
        [307] = "Temporary Redirect",
        [308] = "Permanent Redirect",
        [400] = "Bad Request",
        [401] = "Unauthorized",
        [402] = "Payment Required",
        [403] = "Forbidden",
        [404] = "Not Found",
        [405] = "Method Not Allowed",
        [406] = "Not Acceptable",
        [407] = "Proxy Authentication Required",
        [408] = "Request Timeout",
        [409] = "Conflict",
        [410] = "Gone",
        [411] = "Length Required",
        [412] = "Precondition Failed",
        [413] = "Payload Too Large",
        [414] = "URI Too Long",
        [415] = "Unsupported Media Type",
        [416] = "Range Not Satisfiable",
        [417] = "Expectation Failed",
        [421] = "Misdirected Request",
        [422] = "Unprocessable Entity",
        [423] = "Locked",
        [424] = "Failed Dependency",
        [426] = "Upgrade Required",
        [428] = "Precondition Required",
        [429] = "Too Many Requests",
        [431] = "Request Header Fields Too Large",
        [451] = "Unavailable For Legal Reasons",
        [500] = "Internal Server Error",
        [501] = "Not Implemented",
        [502] = "Bad Gateway",
        [503] = "Service Unavailable",
        [504] = "Gateway Timeout",
        [505] = "HTTP Version Not Supported",
        [506] = "Variant Also Negotiates",
        [507] = "Insufficient Storage",
        [508] = "Loop Detected",
        [510] = "Not Extended",
        [511] = "Network Authentication Required",
    };
    return (size_t)status < COUNT(phrases) && phrases[status] ? phrases[status] : "";
}

void head_add_status_line(struct buffer *out, int status)
{
    buffer_add_text(out, "HTTP/1.1 ");
    buffer_add_text(out, status < 10 ? "00" : status < 100 ? "0" : "");
    buffer_add_number(out, (unsigned)status);
    buffer_add_text(out, " ");
    buffer_add_text(out, status_phrase(status));
    buffer_add_text(out, "\r\n");
}

void head_add_header(struct buffer *out, const char *name, const char *value)
{
    add_token(out, name);
    buffer_add_text(out, ": ");
    size_t at = out->len;
    buffer_add_text(out, value);
    for (char *end = out->data + at; (end = strpbrk(end, "\r\n"));)
        *end = ' ';
    buffer_add_text(out, "\r\n");
}

void head_add_headers(struct buffer *out, const struct message *message, const char *except)
{
    for (size_t i = 0; i < message->header_count; i++) {
        const struct header *header = &message->headers[i];
        if (!header_is_hop_by_hop(header->name) &&
            (!except || strcasecmp(header->name, except) != 0))
            head_add_header(out, header->name, header->value);
    }
}

void head_add_length(struct buffer *out, uint64_t length)
{
    buffer_add_text(out, "Content-Length: ");
    buffer_add_number(out, length);
    buffer_add_text(out, "\r\n");
}

void head_add_connect(struct buffer *out, const struct url *to, const struct url *via)
{
    char *target = xformat(strchr(to->host, ':') ? "[%s]:%d" : "%s:%d", to->host, to->port);
    head_add_request_line(out, "CONNECT", "", target);
    head_add_header(out, "Host", target);
    if (via->authorization)
        head_add_header(out, "Proxy-Authorization", via->authorization);
    buffer_add_text(out, "\r\n");
    free(target);
}
