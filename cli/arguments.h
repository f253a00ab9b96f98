/* A command line, parsed by the option table. Options are named without their dashes. The typed
 * getters leave *out alone when the option is absent, and name it in their errors. */
#pragma once

#include "cli/options.h"

struct given_option {
    const struct option_row *row;
    const char *value; /* "" for a switch */
};

struct arguments {
    const char *program; /* argv[0] */
    const struct command *command;
    struct given_option *given;
    size_t given_count;
    const char **operands; /* NULL-terminated */
    size_t operand_count;
    bool operands_follow_dashes; /* a -- came before the first of them */
    bool wants_help;
};

/* Parses the words after the command's name, and borrows them. */
bool arguments_parse(struct arguments *arguments, char *const *words, struct error *err);
/* Adds one option as if it had been typed, and borrows its value. */
bool arguments_add(struct arguments *arguments, const struct option_row *row, const char *value,
                   struct error *err);
void arguments_release(struct arguments *arguments);

/* What to type to start retrytrap again: its bare name, if that finds this very program. */
const char *arguments_program(const struct arguments *arguments);

bool argument_is_given(const struct arguments *arguments, const char *name);
/* The value, else the command's default from the table, else NULL. */
const char *argument(const struct arguments *arguments, const char *name);
/* Every value, with comma lists split; NULL if there is none. Free it with words_free. */
char **argument_words(const struct arguments *arguments, const char *name);
/* The words of the options that have this flag, never NULL. Free it with words_free. */
char **arguments_flagged(const struct arguments *arguments, unsigned flag);

bool argument_number(const struct arguments *arguments, const char *name, unsigned least,
                     unsigned most, unsigned *out, struct error *err);
bool argument_duration(const struct arguments *arguments, const char *name, int64_t *out,
                       struct error *err);
/* The index of the value among `names`. */
bool argument_choice(const struct arguments *arguments, const char *name, const char *const *names,
                     int *out, struct error *err);
/* A mask of the values among `names`, or among `aliases`, which may be NULL. */
bool argument_mask(const struct arguments *arguments, const char *name, const char *const *names,
                   const char *const *aliases, unsigned *out, struct error *err);
