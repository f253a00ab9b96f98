#include "proxy/cli/arguments.h"
#include "proxy/cli/output.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* How many words of the command line spell this command's name; 0 if they do not. */
static int words_of_name(const struct command *command, char **words)
{
    size_t first = strcspn(command->name, " ");
    if (strlen(words[0]) != first || strncmp(words[0], command->name, first) != 0)
        return 0;
    if (!command->name[first])
        return 1;
    return text_equal(words[1], command->name + first + 1) ? 2 : 0;
}

static int unknown_command(const char *word, struct error *err)
{
    const char **names = NULL;
    size_t count = 0;
    for (const struct command *command = commands; command->name; command++)
        *ARRAY_PUSH(names, count) = command->name;
    (void)ARRAY_PUSH(names, count);
    if (word_parse(names, word, "command", err) >= 0)
        error_format(err, "commands are written in lower case");
    free(names);
    return STATUS_UNKNOWN;
}

static int dispatch(char **argv, struct error *err)
{
    char **words = argv + 1;
    if (!*words || text_equal(*words, "--help") || text_equal(*words, "-h") ||
        text_equal(*words, "help")) {
        print_help(*words ? stdout : stderr, NULL);
        return *words ? STATUS_PASSED : STATUS_UNKNOWN;
    }
    if (text_equal(*words, "--version")) {
        puts("retrytrap " RETRYTRAP_VERSION);
        return STATUS_PASSED;
    }
    struct arguments arguments = { .program = argv[0], .command = commands };
    while (arguments.command->name && !words_of_name(arguments.command, words))
        arguments.command++;
    if (!arguments.command->name)
        return unknown_command(*words, err);
    int status = STATUS_UNKNOWN;
    if (arguments_parse(&arguments, words + words_of_name(arguments.command, words), err)) {
        if (arguments.wants_help)
            print_help(stdout, arguments.command);
        status = arguments.wants_help ? STATUS_PASSED : arguments.command->run(&arguments, err);
    }
    arguments_release(&arguments);
    return status;
}

int main(int argc, char **argv)
{
    struct error err = { "" };
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    int status = argc ? dispatch(argv, &err) : STATUS_UNKNOWN;
    /* A reader that has seen enough, as `head` has, is no failure. */
    if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE && !*err.message) {
        error_format(&err, "cannot write the output: %s", strerror(errno));
        status = status == STATUS_PASSED ? STATUS_UNKNOWN : status;
    }
    if (*err.message)
        print_error(err.message);
    libevent_global_shutdown();
    return status;
}
