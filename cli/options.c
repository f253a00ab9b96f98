#include "cli/options.h"

#include "support/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { HELP_WIDTH = 80, COMMAND_COLUMN = 19, OPTION_COLUMN = 26 };

/* Ends a line of which `used` columns are taken with text that keeps to the right of `column`. */
static void print_wrapped(FILE *file, int used, int column, const char *text)
{
    for (int gap = 0; *text; gap = 1) {
        int len = (int)strcspn(text, " ");
        if (used > column && (!gap || used + gap + len > HELP_WIDTH)) {
            fputc('\n', file);
            used = gap = 0;
        }
        used += fprintf(file, "%*s%.*s", used < column ? column - used : gap, "", len, text);
        text += len + strspn(text + len, " ");
    }
    fputc('\n', file);
}

const struct command *command_named(const char *name)
{
    for (const struct command *command = commands; command->name; command++)
        if (text_equal(command->name, name))
            return command;
    return NULL;
}

const struct option_row *option_find(const struct command *command, const char *word,
                                     const char **value)
{
    for (const struct option_row *row = option_rows; row->name; row++) {
        size_t end = 2 + strlen(row->name);
        if (!option_applies(row, command))
            continue;
        if (row->letter && word[1] == row->letter) {
            *value = word[2] ? word + 2 : NULL;
            return row;
        }
        if (word[1] == '-' && text_starts(word + 2, row->name) && strchr("=", word[end])) {
            *value = word[end] ? word + end + 1 : NULL;
            return row;
        }
    }
    return NULL;
}

bool command_sweeps(const struct command *command)
{
    return text_equal(command->name, "run") || text_equal(command->name, "check");
}

const char *option_default(const struct command *command, const char *name)
{
    for (const struct option_default *row = check_defaults; row->name; row++)
        if (text_equal(row->name, name) && text_equal(command->name, "check"))
            return row->value;
    return NULL;
}

bool option_applies(const struct option_row *row, const struct command *command)
{
    const char *wanted = command_sweeps(command) ? "run" : command->name;
    size_t len = strlen(wanted);
    for (const char *name = row->commands; *name; name += *name == ',') {
        size_t span = strcspn(name, ",");
        if (span == len && memcmp(name, wanted, len) == 0)
            return true;
        name += span;
    }
    return false;
}

const char *subcommand_name(const struct command *command, const char *group)
{
    size_t len = strlen(group);
    bool within = strncmp(command->name, group, len) == 0 && command->name[len] == ' ';
    return within ? command->name + len + 1 : NULL;
}

bool command_is_first_of_name(const struct command *command)
{
    const struct command *first = commands;
    while (strncmp(first->name, command->name, strcspn(command->name, " ") + 1) != 0)
        first++;
    return first == command;
}

static const char *title_before(const struct heading *heading, const char *name)
{
    while (heading->first && !text_equal(heading->first, name))
        heading++;
    return heading->title;
}

const char *option_heading(const struct command *command, const struct option_row *row)
{
    return command_sweeps(command) ? title_before(sweep_headings, row->name) : NULL;
}

static void print_heading(FILE *file, const char *title)
{
    if (title)
        fprintf(file, "\n%s:\n", title);
}

/* A group takes one line, which names its subcommands. */
static void print_command(FILE *file, const struct command *command)
{
    char *word = xmemdup(command->name, strcspn(command->name, " "));
    bool is_group = subcommand_name(command, word);
    struct buffer text = { 0 };
    buffer_add_text(&text, is_group ? "" : command->summary);
    for (const struct command *other = command; other->name; other++)
        if (subcommand_name(other, word))
            buffer_printf(&text, "%s%s", text.len ? ", " : "", subcommand_name(other, word));
    print_wrapped(file, fprintf(file, "  %s ", word), COMMAND_COLUMN, buffer_text(&text));
    buffer_release(&text);
    free(word);
}

void print_group_help(FILE *file, const char *group)
{
    fprintf(file, "usage: retrytrap %s COMMAND [OPTIONS]\n\n", group);
    for (const struct command *command = commands; command->name; command++)
        if (subcommand_name(command, group))
            print_wrapped(file, fprintf(file, "  %s ", subcommand_name(command, group)),
                          COMMAND_COLUMN, command->summary);
    fprintf(file, "\n`retrytrap %s COMMAND --help` lists a command's options.\n", group);
}

static void print_commands(FILE *file)
{
    fputs("retrytrap finds out whether an agent duplicates or loses work when a call\n"
          "fails, or its job is run again.\n\nusage: retrytrap COMMAND [OPTIONS]\n",
          file);
    for (const struct command *command = commands; command->name; command++) {
        print_heading(file, title_before(command_headings, command->name));
        if (command_is_first_of_name(command))
            print_command(file, command);
    }
    fputs(
        "\nTry:  retrytrap check -- curl -fsS -m 1 --retry 2 -d title=Hello {url}/issues\n"
        "`retrytrap COMMAND --help` lists a command's options; `retrytrap --version`\n"
        "prints the version.\nExit status: 0 passed, 1 findings, 2 could not judge or bad usage.\n",
        file);
}

char *command_usage(const struct command *command)
{
    const struct option_row *row = option_rows;
    while (row->name && !option_applies(row, command))
        row++;
    return xformat("retrytrap %s%s%s%s", command->name, row->name ? " [OPTIONS]" : "",
                   *command->operands ? " " : "", command->operands);
}

char *command_sentence(const struct command *command)
{
    return xformat("%c%s.", toupper((unsigned char)*command->summary), command->summary + 1);
}

char *option_label(const struct option_row *row)
{
    const char letter[] = { '-', row->letter, ',', ' ', '\0' };
    return xformat("%s--%s%s%s", row->letter ? letter : "", row->name, row->value ? " " : "",
                   row->value ? row->value : "");
}

void print_help(FILE *file, const struct command *command)
{
    if (!command) {
        print_commands(file);
        return;
    }
    char *usage = command_usage(command), *sentence = command_sentence(command);
    fprintf(file, "usage: %s\n\n", usage);
    print_wrapped(file, 0, 0, sentence);
    fputc('\n', file);
    if (command_sweeps(command))
        fprintf(file,
                "No option is required. Have the agent call its tools at $RETRYTRAP_URL, where a\n"
                "built-in mock answers:\n\n    retrytrap %s -- python3 agent.py\n",
                command->name);
    free(usage);
    free(sentence);
    for (const struct option_row *row = option_rows; row->name; row++) {
        if (!option_applies(row, command))
            continue;
        print_heading(file, option_heading(command, row));
        char *label = option_label(row);
        print_wrapped(file, fprintf(file, "  %s ", label), OPTION_COLUMN, row->help);
        free(label);
    }
}
