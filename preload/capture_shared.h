/* What retrytrap and the agent's processes share about captured connections: three files beside the
 * library. Where they are missing, the library leaves names and trust alone. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>

/* Every process appends one of these for each address that a name gave it. */
#define CAPTURE_NAMES_FILE "names"
struct name_note {
    struct in6_addr address; /* as address_as_ipv6 gives it */
    bool is_spare;           /* the name was not found, and nobody has this address */
    char name[256];
};

/* Certificates that are added to each list of roots that a process opens. */
#define CAPTURE_CA_FILE "ca.pem"

/* "NAME=value" entries, each ending in a zero byte, for programs that are started without them. */
#define CAPTURE_VARIABLES_FILE "variables"
enum { CAPTURE_VARIABLES_SIZE = 16384, CAPTURE_VARIABLES_COUNT = 16 };

/* Of an IPv4 or IPv6 address. The former becomes ::ffff:a.b.c.d. */
static inline struct in6_addr address_as_ipv6(const void *address)
{
    const struct sockaddr_in *four = address;
    struct in6_addr six = { .s6_addr = { [10] = 0xff, [11] = 0xff } };
    if (four->sin_family != AF_INET)
        return ((const struct sockaddr_in6 *)address)->sin6_addr;
    memcpy(&six.s6_addr[12], &four->sin_addr, sizeof(four->sin_addr));
    return six;
}
