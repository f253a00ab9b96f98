#include "support/scratch.h"

#include "support/file.h"
#include "support/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "retrytrap-"
/* Made only once the folder is locked. One without it may be a moment old, or somebody's result. */
#define MARK ".remove-when-unlocked"

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void remove_if_abandoned(const char *path)
{
    struct stat mark;
    int fd = open_folder(path);
    if (fd < 0)
        return;
    if (!fstatat(fd, MARK, &mark, AT_SYMLINK_NOFOLLOW) && mark.st_uid == geteuid() &&
        !flock(fd, LOCK_EX | LOCK_NB))
        folder_remove(path);
    close(fd);
}

static void remove_abandoned(const char *parent)
{
    DIR *folder = opendir(parent);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!text_starts(entry->d_name, PREFIX))
            continue;
        char *path = xformat("%s/%s", parent, entry->d_name);
        remove_if_abandoned(path);
        free(path);
    }
    closedir(folder);
}

/* A folder that cannot be locked or marked serves as well, but is never found abandoned. */
static int lock_and_mark(const char *path)
{
    int lock = open_folder(path);
    if (lock >= 0 && !flock(lock, LOCK_EX | LOCK_NB)) {
        int mark = openat(lock, MARK, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (mark >= 0)
            close(mark);
    }
    return lock;
}

bool scratch_create(struct scratch *scratch, bool (*suits)(const char *parent), struct error *err)
{
    /* Each episode has a folder, and reading all of /tmp for each would be slow. */
    static const char *tidied;
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent || (suits && !suits(parent)))
        parent = "/tmp";
    if (parent != tidied)
        remove_abandoned(parent);
    tidied = parent;

    char *path = xformat("%s/" PREFIX "XXXXXX", parent);
    if (mkdtemp(path)) {
        *scratch = (struct scratch){ path, lock_and_mark(path) };
        return true;
    }
    error_format(err, "cannot make a scratch folder in %s: %s; set TMPDIR", parent,
                 strerror(errno));
    free(path);
    return false;
}

void scratch_remove(struct scratch *scratch)
{
    if (!scratch->path)
        return;
    folder_remove(scratch->path);
    if (scratch->lock >= 0)
        close(scratch->lock);
    free(scratch->path);
    scratch->path = NULL;
}
