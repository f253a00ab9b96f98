#include "proxy/family.h"

#include "support/digest.h"
#include "support/file.h"
#include "support/text.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROC_FILE_CAP ((size_t)64 << 20)

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum { STAT_NAME = 2, STAT_STATE = 3 };

/* Empty if it cannot be read. */
static struct buffer proc_file(pid_t process, const char *name)
{
    struct buffer text = { 0 };
    struct error ignored;
    char *path = xformat("/proc/%ld/%s", (long)process, name);
    file_read(path, PROC_FILE_CAP, &text, &ignored);
    free(path);
    return text;
}

/* The names in a folder of /proc/PID, each with that folder before it and `suffix` behind. */
static char **proc_names(pid_t process, const char *folder, const char *suffix)
{
    char *path = xformat("/proc/%ld/%s", (long)process, folder), **names = NULL;
    size_t count = 0;
    DIR *entries = opendir(path);
    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        if (*entry->d_name != '.')
            *ARRAY_PUSH(names, count) = xformat("%s/%s%s", folder, entry->d_name, suffix);
    (void)ARRAY_PUSH(names, count);
    if (entries)
        closedir(entries);
    free(path);
    return names;
}

static const char *stat_field(const struct buffer *stat, int field)
{
    /* The name is in parentheses, and may hold anything. */
    const char *at = strrchr(buffer_text(stat), ')');
    for (int i = STAT_NAME; at && i < field; i++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

static pid_t *children_of(pid_t process, size_t *count)
{
    pid_t *children = NULL;
    char **files = proc_names(process, "task", "/children");
    *count = 0;
    for (char **file = files; *file; file++) {
        struct buffer text = proc_file(process, *file);
        char *at = text.data;
        for (pid_t child; text.len && (child = (pid_t)strtol(at, &at, 10)) > 0;)
            *ARRAY_PUSH(children, *count) = child;
        buffer_release(&text);
    }
    words_free(files);
    return children;
}

static char **proc_words(pid_t process, const char *name)
{
    struct buffer text = proc_file(process, name);
    char **words = NULL;
    size_t count = 0;
    for (size_t at = 0; at < text.len; at += strlen(text.data + at) + 1)
        *ARRAY_PUSH(words, count) = xstrdup(text.data + at);
    if (count)
        (void)ARRAY_PUSH(words, count);
    buffer_release(&text);
    return words;
}

char **relative_command(const struct relative *relative)
{
    return proc_words(relative->process, "cmdline");
}

/* It closes its standard error when its input ends. */
static bool is_spent_shim(pid_t process)
{
    char **words = proc_words(process, "cmdline");
    char *errors = xformat("/proc/%ld/fd/2", (long)process);
    struct stat info;
    bool spent = words && text_equal(words[1], "mcp") && lstat(errors, &info) != 0;
    free(errors);
    words_free(words);
    return spent;
}

/* Adds a process and its descendants. True if it is spent. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree of processes */
static bool add_tree(struct relatives *relatives, pid_t process)
{
    size_t count;
    pid_t *children = children_of(process, &count);
    bool spent = count || is_spent_shim(process);
    for (size_t i = 0; i < count; i++)
        spent &= add_tree(relatives, children[i]);
    free(children);
    *ARRAY_PUSH(relatives->items, relatives->count) = (struct relative){ process, spent };
    return spent;
}

#ifdef RLIMIT_LOCKS

struct marking marking_begin(void)
{
    struct rlimit limit = { 0 };
    char digits[16];
    random_hex(digits, sizeof(digits) - 1);
    if (getrlimit(RLIMIT_LOCKS, &limit) != 0 || !limit.rlim_max)
        return (struct marking){ 0 };
    struct marking marking = { strtoull(digits, NULL, 16) % limit.rlim_max, limit.rlim_cur };
    limit.rlim_cur = marking.mark;
    return marking.mark && setrlimit(RLIMIT_LOCKS, &limit) == 0 ? marking : (struct marking){ 0 };
}

void marking_end(struct marking marking)
{
    struct rlimit limit;
    if (!marking.mark || getrlimit(RLIMIT_LOCKS, &limit) != 0)
        return;
    limit.rlim_cur = marking.limit_before;
    setrlimit(RLIMIT_LOCKS, &limit);
}

#else

struct marking marking_begin(void)
{
    return (struct marking){ 0 };
}

void marking_end(struct marking marking)
{
    (void)marking;
}

#endif

static bool has_mark(pid_t process, uint64_t mark)
{
    static const char label[] = "\nMax file locks";
    struct buffer limits = proc_file(process, "limits");
    const char *line = strstr(buffer_text(&limits), label);
    bool has = mark && line && strtoull(line + strlen(label), NULL, 10) == mark;
    buffer_release(&limits);
    return has;
}

static bool is_orphan_of(const struct family *family, pid_t child)
{
    return !family->was_started(family->context, child) &&
           (getpgid(child) == family->leader || has_mark(child, family->mark));
}

struct relatives family_list(const struct family *family)
{
    struct relatives relatives = { 0 };
    size_t count, count_after;
    pid_t *children = children_of(getpid(), &count);
    for (size_t i = 0; i < count; i++)
        if (children[i] == family->leader || is_orphan_of(family, children[i]))
            add_tree(&relatives, children[i]);
    free(children);
    free(children_of(getpid(), &count_after));
    relatives.changing = count_after != count;
    return relatives;
}

bool relatives_work(const struct relatives *relatives)
{
    bool works = false;
    for (size_t i = 0; i < relatives->count && !works; i++) {
        char **files = proc_names(relatives->items[i].process, "task", "/stat");
        for (char **file = files; *file && !works; file++) {
            struct buffer stat = proc_file(relatives->items[i].process, *file);
            char state = *stat_field(&stat, STAT_STATE);
            works = state == 'R' || state == 'D';
            buffer_release(&stat);
        }
        words_free(files);
    }
    return works;
}

struct sockets {
    unsigned long long *inodes;
    size_t count;
};

/* From a table such as /proc/net/tcp. */
static void add_callers(struct sockets *sockets, const char *table,
                        bool (*is_port)(void *context, uint16_t port), void *context)
{
    enum { REMOTE = 2, STATE = 3, INODE = 9 };
    struct buffer text = proc_file(getpid(), table);
    char *lines = NULL, *rest = NULL;
    for (char *line = text.len ? strtok_r(text.data, "\n", &lines) : NULL; line;
         line = strtok_r(NULL, "\n", &lines)) {
        const char *fields[INODE + 1] = { strtok_r(line, " ", &rest) };
        for (size_t i = 1; i < COUNT(fields) && fields[i - 1]; i++)
            fields[i] = strtok_r(NULL, " ", &rest);
        const char *port = fields[INODE] ? strchr(fields[REMOTE], ':') : NULL;
        bool established = text_equal(fields[STATE], "01");
        if (port && established && is_port(context, (uint16_t)strtoul(port + 1, NULL, 16)))
            *ARRAY_PUSH(sockets->inodes, sockets->count) = strtoull(fields[INODE], NULL, 10);
    }
    buffer_release(&text);
}

static bool holds_any(pid_t process, const struct sockets *sockets)
{
    bool holds = false;
    char **names = proc_names(process, "fd", "");
    for (char **name = names; *name && !holds; name++) {
        char *path = xformat("/proc/%ld/%s", (long)process, *name), target[64] = "";
        bool is_socket =
            readlink(path, target, sizeof(target) - 1) > 0 && text_starts(target, "socket:[");
        for (size_t i = 0; is_socket && i < sockets->count; i++)
            holds |= sockets->inodes[i] == strtoull(target + strlen("socket:["), NULL, 10);
        free(path);
    }
    words_free(names);
    return holds;
}

enum caller relatives_call(const struct relatives *relatives,
                           bool (*is_port)(void *context, uint16_t port), void *context)
{
    struct sockets sockets = { 0 };
    add_callers(&sockets, "net/tcp", is_port, context);
    add_callers(&sockets, "net/tcp6", is_port, context);
    enum caller caller = sockets.count && relatives->count ? CALLER_OUTSIDE : CALLER_UNSEEN;
    for (size_t i = 0; caller == CALLER_OUTSIDE && i < relatives->count; i++)
        if (holds_any(relatives->items[i].process, &sockets))
            caller = CALLER_INSIDE;
    free(sockets.inodes);
    return caller;
}
