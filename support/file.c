#include "support/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_read(const char *path, size_t cap, struct buffer *out, struct error *err)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return error_set(err, "%s: %s", path, strerror(errno));
    bool ok = true;
    char block[16384];
    for (size_t len; ok && (len = fread(block, 1, sizeof(block), file)) > 0;)
        if (!buffer_add_capped(out, block, len, cap))
            ok = error_set(err, "%s: larger than the limit of %zu bytes", path, cap);
    if (ok && ferror(file))
        ok = error_set(err, "%s: %s", path, strerror(errno));
    fclose(file);
    return ok;
}

FILE *file_create(const char *path, struct error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0)
        return allocated(fdopen(fd, "w"));
    if (errno == EEXIST)
        error_format(err, "%s exists, and nothing is overwritten; choose another name", path);
    else
        error_format(err, "cannot create %s: %s", path, strerror(errno));
    return NULL;
}

bool file_finish(FILE *file, const char *path, struct error *err)
{
    bool failed = ferror(file);
    if (fclose(file) == 0 && !failed)
        return true;
    error_format(err, "cannot write %s: %s", path, strerror(errno));
    unlink(path);
    return false;
}

/* Stops at the first that cannot be made, whose errno is the cause: the rest would be ENOENT. */
static bool create_parents(const char *path, struct error *err)
{
    char *parent = xstrdup(path);
    bool ok = true;
    for (char *slash = parent; ok && *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        ok = access(parent, F_OK) == 0 || mkdir(parent, 0777) == 0 || errno == EEXIST ||
             error_set(err, "cannot create the folder %s: %s", path, strerror(errno));
        *slash = '/';
    }
    free(parent);
    return ok;
}

bool folder_create(const char *path, struct error *err)
{
    if (!create_parents(path, err))
        return false;
    if (mkdir(path, 0777) == 0)
        return true;
    DIR *folder = errno == EEXIST ? opendir(path) : NULL;
    if (!folder)
        return error_set(err, "cannot create the folder %s: %s", path, strerror(errno));
    bool empty = true;
    for (const struct dirent *entry; empty && (entry = readdir(folder));)
        empty = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
    closedir(folder);
    return empty ||
           error_set(err, "%s is not empty, and nothing is overwritten; name a new folder", path);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
