/* Tells retrytrap which name each address stands for. A name that cannot be found gets an address
 * all the same, so that the agent goes on to connect, and reaches the mock. */
#include "preload/capture_shared.h"
#include "preload/library.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdint.h>
#include <unistd.h>

/* 198.18.0.0/15, which RFC 2544 keeps off the internet. */
#define SPARE_NETWORK UINT32_C(0xc6120000)
#define SPARE_ADDRESSES (UINT32_C(1) << 17)

/* -1 unless connections are captured. */
static int open_notes(void)
{
    char path[256];
    return library_sibling(CAPTURE_NAMES_FILE, path, sizeof(path))
               ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC)
               : -1;
}

static void note_addresses(int notes, const char *name, const struct addrinfo *list, bool is_spare)
{
    struct name_note note = { .is_spare = is_spare };
    memcpy(note.name, name, strnlen(name, sizeof(note.name) - 1));
    for (; list; list = list->ai_next) {
        if (list->ai_family != AF_INET && list->ai_family != AF_INET6)
            continue;
        note.address = address_as_ipv6(list->ai_addr);
        (void)!write(notes, &note, sizeof(note));
    }
}

/* The same in every process, with no table to share. */
static struct in_addr spare_address(const char *name)
{
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619U;
    return (struct in_addr){ htonl(SPARE_NETWORK + hash % SPARE_ADDRESSES) };
}

static bool wants_spare_address(const char *name, const struct addrinfo *hints, int code)
{
    char own[256] = "";
    gethostname(own, sizeof(own) - 1);
    bool is_missing =
        code == EAI_NONAME || code == EAI_NODATA || code == EAI_AGAIN || code == EAI_FAIL;
    bool is_to_connect = !(hints->ai_flags & (AI_PASSIVE | AI_NUMERICHOST)) &&
                         hints->ai_socktype != SOCK_DGRAM && strcmp(name, own) != 0;
    return is_missing && is_to_connect && *name && !strchr(name, ':') &&
           hints->ai_family != AF_INET6;
}

static int find_spare_address(const char *name, const char *service, struct addrinfo hints,
                              struct addrinfo **list)
{
    char text[INET_ADDRSTRLEN];
    struct in_addr address = spare_address(name);
    inet_ntop(AF_INET, &address, text, sizeof(text));
    hints.ai_flags = (hints.ai_flags & ~AI_ADDRCONFIG) | AI_NUMERICHOST;
    return NEXT(getaddrinfo)(text, service, &hints, list);
}

EXPORTED int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                         struct addrinfo **list)
{
    const struct addrinfo given = hints ? *hints : (struct addrinfo){ 0 };
    int code = NEXT(getaddrinfo)(name, service, hints, list), saved = errno;
    int notes = name ? open_notes() : -1;
    if (notes >= 0) {
        bool is_spare = wants_spare_address(name, &given, code);
        if (is_spare)
            code = find_spare_address(name, service, given, list);
        if (code == 0)
            note_addresses(notes, name, *list, is_spare);
        close(notes);
    }
    errno = saved;
    return code;
}
