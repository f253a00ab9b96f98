/* A forked process that kills the process groups it was told of when this one ends, however it
 * ends: it waits for the end of a pipe that only this process can write to. */
#pragma once

#include "support/error.h"

#include <sys/types.h>

struct guardian;

struct guardian *guardian_new(struct error *err);
/* Has it kill the groups that it still watches, and waits for it. */
void guardian_free(struct guardian *guardian);

/* A group's id is known only once it has started, so a SIGKILL in that instant leaves it running.
 */
void guardian_watch(struct guardian *guardian, pid_t group);
/* Call this before the group's leader is reaped, after which its id may be another's. */
void guardian_forget(struct guardian *guardian, pid_t group);
