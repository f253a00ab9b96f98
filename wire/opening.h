/* What a client's first bytes say of the protocol that it speaks. */
#pragma once

#include <stddef.h>

enum opening_kind {
    OPENING_UNFINISHED, /* more bytes will tell */
    OPENING_HTTP,       /* HTTP/1, plain or among the protocols that a TLS client offers */
    OPENING_BARE_TLS,   /* it names no protocol */
    OPENING_OTHER,
};

struct opening {
    enum opening_kind kind;
    char host[256]; /* that a TLS client asks for, or "" */
};

struct opening opening_of(const char *data, size_t len);
