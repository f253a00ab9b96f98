/* The one table of commands and options. The parser, retrytrap.yaml, --help, the manual and the
 * shells' completions all read it. */
#pragma once

#include "support/error.h"

#include <stdint.h>
#include <stdio.h>

struct arguments;

struct command {
    const char *name; /* one word, or two for a subcommand */
    const char *operands;
    const char *summary;
    /* Gives the exit status. If it sets err, that is printed. */
    int (*run)(const struct arguments *arguments, struct error *err);
    size_t least_operands, most_operands;
    bool takes_program; /* the first operand ends the options */
};

enum option_flags {
    OPTION_REPEATS = 1,      /* may be given more than once */
    OPTION_LIST = 2,         /* its value is a comma list, and it may repeat */
    OPTION_RERUN = 4,        /* a command that runs one episode again must keep it */
    OPTION_COMMAND_LINE = 8, /* retrytrap.yaml cannot set it */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is that of the help text */
struct option_row {
    const char *commands; /* their names, separated by commas */
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* what --help calls its value; NULL for a switch */
    unsigned flags;
    const char *help;
};

/* Each ends in a row whose name is NULL. */
extern const struct command commands[];
extern const struct option_row option_rows[];

/* A heading stands over the rows from the one named `first` to the next heading. The commands have
 * them, and so do the options of `run` and `check`. Each list ends in a row whose first is NULL. */
struct heading {
    const char *first, *title;
};
extern const struct heading command_headings[], sweep_headings[];

/* `check` is `run` with these defaults. It ends in a row whose name is NULL. */
extern const struct option_default {
    const char *name, *value;
} check_defaults[];

/* Whether it is `run` or `check`, which take the same options. */
bool command_sweeps(const struct command *command);
/* NULL unless the command gives the option a default of its own. */
const char *option_default(const struct command *command, const char *name);
/* NULL if there is none. */
const struct command *command_named(const char *name);
bool option_applies(const struct option_row *row, const struct command *command);
/* Finds --name, --name=VALUE, -x or -xVALUE, and sets *value to any VALUE. NULL if it is none. */
const struct option_row *option_find(const struct command *command, const char *word,
                                     const char **value);

/* For people, and the caller's to free: "retrytrap keys [OPTIONS] DIR", the summary as a sentence,
 * and "-j, --jobs N". */
char *command_usage(const struct command *command);
char *command_sentence(const struct command *command);
char *option_label(const struct option_row *row);
/* The title that goes before this one of the command's options, or NULL. */
const char *option_heading(const struct command *command, const struct option_row *row);
/* For a command, or with NULL for the program. */
void print_help(FILE *file, const struct command *command);

/* Two-word commands form groups by their first word. The second word of a command in this group,
 * or NULL. */
const char *subcommand_name(const struct command *command, const char *group);
/* Whether no earlier command has the same first word. */
bool command_is_first_of_name(const struct command *command);
void print_group_help(FILE *file, const char *group);
