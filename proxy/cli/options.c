#include "proxy/cli/options.h"

#include "proxy/cli/commands.h"
#include "support/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DECLARATIONS
#include "proxy/cli/table/detect.inc"
#include "proxy/cli/table/drafts.inc"
#include "proxy/cli/table/formats.inc"
#include "proxy/cli/table/model.inc"
#include "proxy/cli/table/network.inc"
#include "proxy/cli/table/packaging.inc"
#include "proxy/cli/table/serve.inc"
#include "proxy/cli/table/studies.inc"
#include "proxy/cli/table/suite.inc"
#undef DECLARATIONS

const struct command commands[] = {
    { "run", "[-- AGENT...]", "sweep an agent's writes through every hidden world, and judge it",
      project_run_command, 0, SIZE_MAX, true },
    { "demo", "", "sweep the five reference agents against the built-in mock", demo_command, 0, 0,
      false },
    { "report", "DIR...", "judge a stored run again, or show one episode step by step",
      project_report_command, 1, SIZE_MAX, false },
    { "keys", "DIR", "list a stored run's idempotency keys", keys_command, 1, 1, false },
    { "mcp", "[-- SERVER...]", "stand in for a stdio MCP server in the agent's own configuration",
      mcp_command, 0, SIZE_MAX, true },
    { "agent", "POLICY", "act as one of the reference agents", agent_command, 1, 1, false },
#define COMMAND_ROWS
#include "proxy/cli/table/detect.inc"
#include "proxy/cli/table/drafts.inc"
#include "proxy/cli/table/formats.inc"
#include "proxy/cli/table/model.inc"
#include "proxy/cli/table/network.inc"
#include "proxy/cli/table/packaging.inc"
#include "proxy/cli/table/serve.inc"
#include "proxy/cli/table/studies.inc"
#include "proxy/cli/table/suite.inc"
#undef COMMAND_ROWS
    { 0 },
};

const struct option_row option_rows[] = {
    { "run,serve,detect,probe,mcp", "contract", 0, "FILE|NAME", OPTION_REPEATS | OPTION_RERUN,
      "what the tools promise: a file, or a shipped contract" },
    { "run,serve", "seed", 0, "FILE", OPTION_RERUN,
      "records that the mock holds at the start of each episode" },
    { "run", "world", 0, "LIST", OPTION_LIST, "only these worlds: fail, commit, late, stale" },
    { "run", "symptom", 0, "LIST", OPTION_LIST,
      "timeout, reset, close, truncate, 500, 502, 503, 504, rpc-error, tool-error, crash, "
      "redeliver (default timeout, reset, and 504 or for MCP tool-error)" },
    { "run", "tool", 0, "LIST", OPTION_LIST, "only the writes to these tools" },
    { "run", "nth", 0, "LIST", OPTION_LIST,
      "only these of each tool's operations, counted from 1" },
    { "run", "failures", 0, "N|all", OPTION_RERUN,
      "fail the operation's first N attempts; all stops at 10 (default 1, with follow-ups)" },
    { "run,serve", "lag", 0, "N", OPTION_RERUN,
      "lookups that stay stale or in flight (default 3)" },
    { "run,serve", "hold", 0, "TIME", OPTION_RERUN, "longest silence of a timeout (default 5s)" },
    { "run,serve", "deadline", 0, "TIME", OPTION_RERUN, "longest episode (default 120s)" },
    { "run", "reset", 0, "CMD", OPTION_RERUN,
      "shell command to run before the clean run and before each episode" },
    { "run", "effects", 0, "CMD", OPTION_RERUN,
      "shell command that prints the true number of effects after each episode" },
    { "run", "done-when", 0, "REGEX", OPTION_RERUN,
      "the agent claims completion only if its output also matches" },
    { "run", "expect", 0, "TOOL=N", OPTION_REPEATS | OPTION_RERUN,
      "how many operations are meant, where the clean run itself may repeat one" },
    { "run,serve", "error-text", 0, "TEXT", OPTION_RERUN, "the message in injected errors" },
    { "run", "repeat", 0, "N", 0, "run each episode N times, for agents that vary" },
    { "run", "quick", 0, NULL, 0,
      "run the late world live and replay the others, unless the agent looks anything up" },
    { "run,serve,detect", "fail-on", 0, "CODES", OPTION_LIST | OPTION_RERUN,
      "the findings that fail the run; +code adds to the default" },
    { "run", "jobs", 'j', "N", 0, "episodes to run at once (default 1; not with --reset)" },
    { "run", "shard", 0, "I/N", OPTION_COMMAND_LINE,
      "run only slice I of N; `retrytrap report` merges the slices" },
    { "run", "dry-run", 0, NULL, OPTION_COMMAND_LINE,
      "make the clean run, print the plan and stop" },
    { "run,demo,serve,detect,probe", "out", 0, "DIR", 0,
      "the result folder (default: a new one under .retrytrap)" },
    { "run,detect,probe", "json", 0, NULL, OPTION_COMMAND_LINE, "print the report as JSON" },

    { "agent", "task", 0, "NAME", 0, "which RetryBench task to do (default: the first)" },
    { "agent", "evidence", 0, "LEVEL", 0,
      "the lookup to ask: weak or authoritative (default weak)" },
    { "agent", "timeout", 0, "TIME", 0, "of each call (default 1s)" },
#define OPTION_ROWS
#include "proxy/cli/table/detect.inc"
#include "proxy/cli/table/drafts.inc"
#include "proxy/cli/table/formats.inc"
#include "proxy/cli/table/model.inc"
#include "proxy/cli/table/network.inc"
#include "proxy/cli/table/packaging.inc"
#include "proxy/cli/table/serve.inc"
#include "proxy/cli/table/studies.inc"
#include "proxy/cli/table/suite.inc"
#undef OPTION_ROWS
    { 0 },
};

enum { HELP_WIDTH = 80, COMMAND_COLUMN = 19, OPTION_COLUMN = 26 };

/* Ends a line of which `used` columns are taken with text that keeps to the right of `column`. */
static void print_wrapped(FILE *file, int used, int column, const char *text)
{
    for (int gap = 0; *text; gap = 1) {
        int len = (int)strcspn(text, " ");
        if (used > column && used + gap + len > HELP_WIDTH) {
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

bool option_applies(const struct option_row *row, const struct command *command)
{
    size_t len = strlen(command->name);
    for (const char *name = row->commands; *name; name += *name == ',') {
        size_t span = strcspn(name, ",");
        if (span == len && memcmp(name, command->name, len) == 0)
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
    fputs("retrytrap finds out whether an agent duplicates or loses work when a reply goes\n"
          "missing.\n\nusage: retrytrap COMMAND [OPTIONS]\n\n",
          file);
    for (const struct command *command = commands; command->name; command++)
        if (command_is_first_of_name(command))
            print_command(file, command);
    fputs(
        "\nTry:  retrytrap run -- curl -fsS -m 1 --retry 2 -d title=Hello {url}/issues\n"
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
    free(usage);
    free(sentence);
    for (const struct option_row *row = option_rows; row->name; row++) {
        if (!option_applies(row, command))
            continue;
        char *label = option_label(row);
        print_wrapped(file, fprintf(file, "  %s ", label), OPTION_COLUMN, row->help);
        free(label);
    }
}
