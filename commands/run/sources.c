#include "commands/run/sources.h"

#include "support/file.h"
#include "support/text.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The nearest folders come first, so the cap leaves out only the depths of a large tree. */
enum { ENTRY_CAP = 4000, FILE_CAP = 1 << 20 };

struct walk {
    struct digest digest;
    char **folders;
    size_t folder_count, entries;
};

/* Not JSON, YAML or text, in which an agent may keep its state. */
static bool is_source(const char *path)
{
    static const char *const endings[] = { ".py",  ".js", ".mjs", ".cjs", ".ts", ".mts",
                                           ".tsx", ".go", ".rb",  ".sh",  ".rs", ".java",
                                           ".kt",  ".cs", ".php", ".jar", NULL };
    const char *ending = strrchr(path, '.');
    return ending && word_index(endings, ending) >= 0;
}

static void add_file(struct walk *walk, const char *path)
{
    struct buffer text = { 0 };
    struct error unread;
    struct stat info;
    if (is_source(path) && stat(path, &info) == 0 && S_ISREG(info.st_mode) &&
        file_read(path, FILE_CAP, &text, &unread))
        walk->digest = digest_pair(walk->digest, digest_of(buffer_text(&text), text.len));
    buffer_release(&text);
}

static int is_own_code(const struct dirent *entry)
{
    static const char *const installed[] = { "node_modules", "venv", "site-packages", "__pycache__",
                                             NULL };
    return entry->d_name[0] != '.' && word_index(installed, entry->d_name) < 0;
}

static void add_folder(struct walk *walk, const char *folder)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_own_code, alphasort);
    for (int i = 0; i < count; i++) {
        char *path = xformat("%s/%s", folder, entries[i]->d_name);
        struct stat info;
        if (walk->entries++ < ENTRY_CAP && lstat(path, &info) == 0) {
            if (S_ISDIR(info.st_mode))
                *ARRAY_PUSH(walk->folders, walk->folder_count) = xstrdup(path);
            else
                add_file(walk, path);
        }
        free(path);
        free(entries[i]);
    }
    free(entries);
}

struct digest sources_digest(const char *const *command)
{
    struct walk walk = { 0 };
    for (; command && *command; command++)
        add_file(&walk, *command);
    *ARRAY_PUSH(walk.folders, walk.folder_count) = xstrdup(".");
    for (size_t i = 0; i < walk.folder_count; i++) {
        if (walk.entries < ENTRY_CAP)
            add_folder(&walk, walk.folders[i]);
        free(walk.folders[i]);
    }
    free(walk.folders);
    return walk.digest;
}
