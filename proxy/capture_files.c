#include "proxy/capture_files.h"

#include "proxy/client_env.h"
#include "proxy/trust.h"
#include "support/file.h"
#include "support/map.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct capture_files {
    int names;
    off_t names_read;
    struct name_note *latest; /* one for each address */
    size_t count;
    struct map by_address;
};

static void add_variable(void *context, const char *name, const char *value)
{
    struct buffer *entries = context;
    char *entry = xformat("%s=%s", name, value);
    buffer_add_capped(entries, entry, strlen(entry) + 1, CAPTURE_VARIABLES_SIZE);
    free(entry);
}

static bool write_variables(const char *folder, const struct network *network, struct error *err)
{
    struct buffer entries = { 0 };
    char *path = xformat("%s/" CAPTURE_VARIABLES_FILE, folder);
    client_env_trust_all(network, add_variable, &entries);
    FILE *file = file_create(path, err);
    if (file)
        fwrite(buffer_text(&entries), 1, entries.len, file);
    bool ok = file && file_finish(file, path, err);
    buffer_release(&entries);
    free(path);
    return ok;
}

struct capture_files *capture_files_new(const char *folder, const struct network *network,
                                        struct error *err)
{
    if (!write_variables(folder, network, err))
        return NULL;
    char *ca = xformat("%s/" TRUST_EXTRA, network->folder.path);
    char *link = xformat("%s/" CAPTURE_CA_FILE, folder);
    char *path = xformat("%s/" CAPTURE_NAMES_FILE, folder);
    int names =
        symlink(ca, link) == 0 ? open(path, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    struct capture_files *files = NULL;
    if (names >= 0) {
        files = xmalloc(sizeof(*files));
        *files = (struct capture_files){ .names = names };
    } else {
        error_format(err, "cannot make files in %s: %s", folder, strerror(errno));
    }
    free(ca);
    free(link);
    free(path);
    return files;
}

void capture_files_free(struct capture_files *files)
{
    if (!files)
        return;
    close(files->names);
    free(files->latest);
    map_release(&files->by_address);
    free(files);
}

static struct digest key_of(const struct in6_addr *address)
{
    return digest_of(address, sizeof(*address));
}

/* False if it is no plain host name. An address, however it is written, names nothing. */
static bool tidy_name(char *name)
{
    size_t len = strlen(name);
    for (size_t i = 0; i < len; i++)
        name[i] = (char)tolower((unsigned char)name[i]);
    if (len && name[len - 1] == '.')
        name[--len] = '\0';
    return strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_") == len &&
           strspn(name, "0123456789.") != len;
}

static void take_note(struct capture_files *files, struct name_note *note)
{
    note->name[sizeof(note->name) - 1] = '\0';
    /* asyncio and others resolve a name, and then its address once more. */
    if (!tidy_name(note->name))
        return;
    size_t index = map_get(&files->by_address, key_of(&note->address));
    if (index == NOWHERE) {
        index = files->count;
        (void)ARRAY_PUSH(files->latest, files->count);
        map_put(&files->by_address, key_of(&note->address), index);
    }
    files->latest[index] = *note;
}

const struct name_note *capture_files_name(struct capture_files *files,
                                           const struct in6_addr *address)
{
    struct name_note note;
    while (pread(files->names, &note, sizeof(note), files->names_read) == sizeof(note)) {
        files->names_read += sizeof(note);
        take_note(files, &note);
    }
    size_t index = map_get(&files->by_address, key_of(address));
    return index == NOWHERE ? NULL : &files->latest[index];
}
