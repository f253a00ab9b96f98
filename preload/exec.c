/* Keeps the library in every program that the agent starts, also one that is given an environment
 * of its own, as MCP clients give their servers. Where connections are captured, the
 * variables that make it trust retrytrap's CA are kept too. */
#include "preload/capture_shared.h"
#include "preload/clock.h"
#include "preload/library.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="

/* One way to start a program. A spawn has `process`; `search` looks in PATH. */
struct start {
    const char *path;
    char *const *argv;
    bool search;
    pid_t *process;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

/* Looked up as the library starts, since that is not safe between fork and exec. */
static __typeof__(&execve) real_exec(bool search)
{
    return search ? NEXT(execvpe) : NEXT(execve);
}

static char *kept_variables[CAPTURE_VARIABLES_COUNT];
static size_t kept_count;

static void read_kept_variables(void)
{
    static char text[CAPTURE_VARIABLES_SIZE + 1];
    char path[256];
    int fd = library_sibling(CAPTURE_VARIABLES_FILE, path, sizeof(path))
                 ? open(path, O_RDONLY | O_CLOEXEC)
                 : -1;
    if (fd < 0)
        return;
    ssize_t len = read(fd, text, CAPTURE_VARIABLES_SIZE);
    close(fd);
    for (ssize_t at = 0; at < len && kept_count < CAPTURE_VARIABLES_COUNT;
         at += (ssize_t)strlen(text + at) + 1)
        kept_variables[kept_count++] = text + at;
}

__attribute__((constructor)) static void prepare(void)
{
    int saved = errno;
    read_kept_variables();
    errno = saved;
    real_exec(false);
    real_exec(true);
}

static int start_with(const struct start *start, char *const *environment)
{
    if (start->process) {
        int code = (start->search ? NEXT(posix_spawnp)
                                  : NEXT(posix_spawn))(start->process, start->path, start->actions,
                                                       start->attributes, start->argv, environment);
        if (code == 0)
            clock_note_program(NOTE_SPAWNED, *start->process, start->path);
        return code;
    }
    clock_note_program(NOTE_LEAVING, getpid(), start->path);
    real_exec(start->search)(start->path, start->argv, environment);
    clock_note_program(NOTE_JOINED, getpid(), program_invocation_short_name);
    return -1;
}

static bool is_preload(const char *entry)
{
    return strncmp(entry, PRELOAD, strlen(PRELOAD)) == 0;
}

static bool has_name_of(char *const *entries, size_t count, const char *entry)
{
    for (size_t i = 0; i < count; i++)
        if (strncmp(entries[i], entry, strcspn(entry, "=") + 1) == 0)
            return true;
    return false;
}

static int start_preloaded(const struct start *start, char *const *environment)
{
    const char *own = library_path(), *others = "";
    size_t count = 0, kept = 0;
    for (; environment && environment[count]; count++)
        if (is_preload(environment[count]))
            others = environment[count] + strlen(PRELOAD);
    /* Once the episode is over its folder is gone, and the loader would complain. */
    if (access(own, R_OK) != 0)
        return start_with(start, environment);
    char **entries = alloca((count + kept_count + 2) * sizeof(*entries));
    char *preload = alloca(sizeof(PRELOAD ":") + strlen(others) + strlen(own));
    char *end = stpcpy(stpcpy(preload, PRELOAD), others);
    if (!strstr(others, own))
        stpcpy(stpcpy(end, *others ? ":" : ""), own);
    for (size_t i = 0; i < count; i++)
        if (!is_preload(environment[i]))
            entries[kept++] = environment[i];
    for (size_t i = 0; i < kept_count; i++)
        if (!has_name_of(environment, count, kept_variables[i]))
            entries[kept++] = kept_variables[i];
    entries[kept++] = preload;
    entries[kept] = NULL;
    return start_with(start, entries);
}

EXPORTED int execve(const char *path, char *const argv[], char *const environment[])
{
    return start_preloaded(&(struct start){ .path = path, .argv = argv }, environment);
}

EXPORTED int execvpe(const char *name, char *const argv[], char *const environment[])
{
    return start_preloaded(&(struct start){ .path = name, .argv = argv, .search = true },
                           environment);
}

EXPORTED int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

EXPORTED int execvp(const char *name, char *const argv[])
{
    return execvpe(name, argv, environ);
}

/* `rest` holds the words after the first, a NULL, and with `has_environment` that too. */
static int exec_words(struct start start, const char *first, va_list rest, bool has_environment)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char **argv = alloca(count * sizeof(*argv));
    argv[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        argv[i] = va_arg(rest, char *);
    start.argv = argv;
    return start_preloaded(&start, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_WITH_WORDS(name, searches, has_environment) \
    EXPORTED int name(const char *path, const char *first, ...) \
    { \
        va_list rest; \
        va_start(rest, first); \
        int result = exec_words((struct start){ .path = path, .search = searches }, first, rest, \
                                has_environment); \
        va_end(rest); \
        return result; \
    }
DEFINE_EXEC_WITH_WORDS(execl, false, false)
DEFINE_EXEC_WITH_WORDS(execlp, true, false)
DEFINE_EXEC_WITH_WORDS(execle, false, true)

#define DEFINE_SPAWN(name, searches) \
    EXPORTED int name(pid_t *process, const char *path, const posix_spawn_file_actions_t *actions, \
                      const posix_spawnattr_t *attributes, char *const argv[], \
                      char *const environment[]) \
    { \
        pid_t unasked; \
        const struct start start = { path,    argv,      searches, process ? process : &unasked, \
                                     actions, attributes }; \
        return start_preloaded(&start, environment); \
    }
DEFINE_SPAWN(posix_spawn, false)
DEFINE_SPAWN(posix_spawnp, true)
