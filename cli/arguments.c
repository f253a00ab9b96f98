#include "cli/arguments.h"

#include "judge/words.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool unknown_option(const struct command *command, const char *word, struct error *err)
{
    const char **names = NULL;
    size_t count = 0;
    for (const struct option_row *row = option_rows; row->name; row++)
        if (option_applies(row, command))
            *ARRAY_PUSH(names, count) = row->name;
    (void)ARRAY_PUSH(names, count);
    const char *start = word + strspn(word, "-");
    char *name = xmemdup(start, strcspn(start, "="));
    const char *nearest = word_nearest(names, name);
    int shown = (int)strcspn(word, "=");
    if (nearest)
        error_format(err, "unknown option %.*s; did you mean --%s?", shown, word, nearest);
    else
        error_format(err, "unknown option %.*s; `retrytrap %s --help` lists the options", shown,
                     word, command->name);
    free(name);
    free(names);
    return false;
}

bool arguments_add(struct arguments *arguments, const struct option_row *row, const char *value,
                   struct error *err)
{
    if (row->value && !(row->flags & (OPTION_REPEATS | OPTION_LIST)) &&
        argument_is_given(arguments, row->name))
        return error_set(err, "--%s is given twice; keep one", row->name);
    *ARRAY_PUSH(arguments->given, arguments->given_count) = (struct given_option){ row, value };
    return true;
}

/* Moves *words to the option's last word. */
static bool take_option(struct arguments *arguments, char *const **words, struct error *err)
{
    const char *value = NULL;
    const struct option_row *row = option_find(arguments->command, **words, &value);
    if (!row)
        return unknown_option(arguments->command, **words, err);
    if (!row->value && value)
        return error_set(err, "--%s takes no value", row->name);
    if (row->value && !value && (!(value = *++*words) || text_equal(value, "--")))
        return error_set(err, "--%s needs a value: %s", row->name, row->value);
    return arguments_add(arguments, row, value ? value : "", err);
}

bool arguments_parse(struct arguments *arguments, char *const *words, struct error *err)
{
    const struct command *command = arguments->command;
    bool options_ended = false;
    for (; *words; words++) {
        const char *word = *words;
        if (options_ended || word[0] != '-' || !word[1]) {
            *ARRAY_PUSH(arguments->operands, arguments->operand_count) = word;
            options_ended |= command->takes_program;
        } else if (text_equal(word, "--")) {
            options_ended = true;
            arguments->operands_follow_dashes = !arguments->operand_count;
        } else if (text_equal(word, "--help") || text_equal(word, "-h")) {
            arguments->wants_help = true;
        } else if (!take_option(arguments, &words, err)) {
            return false;
        }
    }
    size_t count = arguments->operand_count;
    (void)ARRAY_PUSH(arguments->operands, count);
    count = arguments->operand_count;
    if (!arguments->wants_help &&
        (count < command->least_operands || count > command->most_operands))
        return error_set(err, "%s; usage: retrytrap %s [OPTIONS] %s",
                         count < command->least_operands ? "something is missing"
                                                         : "too many arguments",
                         command->name, command->operands);
    return true;
}

void arguments_release(struct arguments *arguments)
{
    free(arguments->given);
    free(arguments->operands);
}

static const char *given_value(const struct arguments *arguments, const char *name)
{
    for (size_t i = 0; i < arguments->given_count; i++)
        if (text_equal(arguments->given[i].row->name, name))
            return arguments->given[i].value;
    return NULL;
}

const char *arguments_program(const struct arguments *arguments)
{
    struct stat self, first;
    bool found = false;
    for (const char *folder = getenv("PATH"); !found && folder && *folder;
         folder += *folder == ':') {
        size_t len = strcspn(folder, ":");
        char *path = xformat("%.*s/retrytrap", (int)len, folder);
        found = stat(path, &first) == 0 && S_ISREG(first.st_mode);
        free(path);
        folder += len;
    }
    bool same = found && stat(arguments->program, &self) == 0 && self.st_dev == first.st_dev &&
                self.st_ino == first.st_ino;
    return same ? "retrytrap" : arguments->program;
}

bool argument_is_given(const struct arguments *arguments, const char *name)
{
    return given_value(arguments, name);
}

const char *argument(const struct arguments *arguments, const char *name)
{
    const char *value = given_value(arguments, name);
    return value ? value : option_default(arguments->command, name);
}

static void add_list(char ***words, size_t *count, const char *list)
{
    do {
        list += strspn(list, " ");
        size_t span = strcspn(list, ","), len = span;
        while (len && list[len - 1] == ' ')
            len--;
        *ARRAY_PUSH(*words, *count) = xmemdup(list, len);
        list += span;
    } while (*list++);
}

char **argument_words(const struct arguments *arguments, const char *name)
{
    char **words = NULL;
    size_t count = 0;
    for (size_t i = 0; i < arguments->given_count; i++) {
        const struct given_option *given = &arguments->given[i];
        if (!text_equal(given->row->name, name))
            continue;
        if (given->row->flags & OPTION_LIST)
            add_list(&words, &count, given->value);
        else
            *ARRAY_PUSH(words, count) = xstrdup(given->value);
    }
    if (!count && option_default(arguments->command, name))
        add_list(&words, &count, option_default(arguments->command, name));
    if (count)
        (void)ARRAY_PUSH(words, count);
    return words;
}

char **arguments_flagged(const struct arguments *arguments, unsigned flag)
{
    char **words = NULL;
    size_t count = 0;
    for (size_t i = 0; i < arguments->given_count; i++) {
        const struct given_option *given = &arguments->given[i];
        if (!(given->row->flags & flag))
            continue;
        *ARRAY_PUSH(words, count) = xformat("--%s", given->row->name);
        if (given->row->value)
            *ARRAY_PUSH(words, count) = xstrdup(given->value);
    }
    (void)ARRAY_PUSH(words, count);
    return words;
}

static bool blame(const char *name, struct error *err)
{
    return error_set(err, "--%s: %s", name, err->message);
}

bool argument_number(const struct arguments *arguments, const char *name, unsigned least,
                     unsigned most, unsigned *out, struct error *err)
{
    const char *value = argument(arguments, name);
    int64_t number = *out;
    if (value && !number_parse(value, least, most, &number, err))
        return blame(name, err);
    *out = (unsigned)number;
    return true;
}

bool argument_duration(const struct arguments *arguments, const char *name, int64_t *out,
                       struct error *err)
{
    const char *value = argument(arguments, name);
    return !value || duration_parse(value, out, err) || blame(name, err);
}

bool argument_choice(const struct arguments *arguments, const char *name, const char *const *names,
                     int *out, struct error *err)
{
    const char *value = argument(arguments, name);
    return !value || (*out = word_parse(names, value, name, err)) >= 0 || blame(name, err);
}

bool argument_mask(const struct arguments *arguments, const char *name, const char *const *names,
                   const char *const *aliases, unsigned *out, struct error *err)
{
    char **words = argument_words(arguments, name);
    int index = 0;
    if (words)
        *out = 0;
    for (char **word = words; word && *word && index >= 0; word++) {
        index = aliases ? word_index(aliases, *word) : -1;
        if (index >= 0 || (index = word_parse(names, *word, name, err)) >= 0)
            *out |= BIT(index);
    }
    words_free(words);
    return index >= 0 || blame(name, err);
}
