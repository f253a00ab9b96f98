/* A process that retrytrap started, with all that it has started in turn, wherever they have moved.
 * They are read from Linux's /proc; elsewhere every family looks empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* An orphan belongs to it if it is in the leader's group, or has its mark. */
struct family {
    pid_t leader;
    uint64_t mark; /* or 0 */
    /* Whether retrytrap started this child itself, so that it is no orphan. */
    bool (*was_started)(const void *context, pid_t child);
    const void *context;
};

/* A mark is a limit on file locks, which Linux hands down to every descendant and does not enforce.
 * Unlike a variable, it outlasts a cleared environment. The first of these gives a new mark, or 0,
 * to the programs that are started until the second is called with its result. */
struct marking {
    uint64_t mark, limit_before;
};
struct marking marking_begin(void);
void marking_end(struct marking marking);

struct relatives {
    struct relative {
        pid_t process;
        /* A `retrytrap mcp` whose client has gone, or a program that only waits for one. */
        bool spent;
    } * items; /* the caller frees them */
    size_t count;
    bool changing; /* an orphan was starting or ending, so another look may find more */
};

struct relatives family_list(const struct family *family);

/* Whether a thread of theirs is running, or could be. */
bool relatives_work(const struct relatives *relatives);
/* A process's arguments, for words_free; NULL if it has gone. */
char **relative_command(const struct relative *relative);

enum caller { CALLER_UNSEEN, CALLER_INSIDE, CALLER_OUTSIDE };
/* Who has a TCP connection open to one of the ports that `is_port` accepts: any of these processes,
 * or else some other. */
enum caller relatives_call(const struct relatives *relatives,
                           bool (*is_port)(void *context, uint16_t port), void *context);
