/* Has a client that brings its own roots trust retrytrap's CA too. TLS libraries read such a file
 * with fopen, and here they get a copy in memory with that CA at its end. */
#include "preload/capture_shared.h"
#include "preload/library.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/memfd.h>

static bool is_list_of_roots(const char *path)
{
    static const char *const names[] = {
        "cacert.pem",          /* certifi, botocore, Excon */
        "ca-certificates.crt", /* Stripe's libraries; Debian's own */
        "ca-bundle.crt",       /* Red Hat's own */
        "cacerts.txt",         /* httplib2 */
    };
    const char *slash = strrchr(path, '/');
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
        if (strcmp(slash ? slash + 1 : path, names[i]) == 0)
            return true;
    return false;
}

static bool append_file(int to, const char *path)
{
    char block[4096];
    int from = open(path, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return false;
    ssize_t len = read(from, block, sizeof(block));
    while (len > 0 && write(to, block, (size_t)len) == len)
        len = read(from, block, sizeof(block));
    close(from);
    return len == 0;
}

/* NULL unless connections are captured and both files can be read. */
static FILE *open_with_our_ca(const char *path)
{
    char ours[256];
    if (!library_sibling(CAPTURE_CA_FILE, ours, sizeof(ours)) || access(ours, R_OK) != 0)
        return NULL;
    /* glibc has a function for this only since 2.27. */
    int copy = (int)syscall(SYS_memfd_create, "roots", MFD_CLOEXEC);
    if (copy < 0)
        return NULL;
    bool ok = append_file(copy, path) && write(copy, "\n", 1) == 1 && append_file(copy, ours) &&
              lseek(copy, 0, SEEK_SET) == 0;
    FILE *file = ok ? fdopen(copy, "r") : NULL;
    if (!file)
        close(copy);
    return file;
}

/* Under other names, since glibc's headers may turn the one into the other. */
EXPORTED FILE *trusting_fopen(const char *path, const char *mode) __asm__("fopen");
EXPORTED FILE *trusting_fopen64(const char *path, const char *mode) __asm__("fopen64");

FILE *trusting_fopen(const char *path, const char *mode)
{
    int saved = errno;
    bool only_reads = *mode == 'r' && !strchr(mode, '+');
    FILE *file = path && only_reads && is_list_of_roots(path) ? open_with_our_ca(path) : NULL;
    errno = saved;
    return file ? file : NEXT(fopen)(path, mode);
}

FILE *trusting_fopen64(const char *path, const char *mode)
{
    return trusting_fopen(path, mode);
}
