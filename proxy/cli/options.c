#include "proxy/cli/options.h"

#include "proxy/cli/commands.h"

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
    { "run", "-- AGENT...", "sweep an agent's writes through every hidden world, and judge it",
      run_command, 1, SIZE_MAX, true },
    { "demo", "", "sweep the five reference agents against the built-in mock", demo_command, 0, 0,
      false },
    { "report", "DIR...", "judge a stored run again, or show one episode step by step",
      report_command, 1, SIZE_MAX, false },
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
    { "run", "shard", 0, "I/N", 0, "run only slice I of N; `retrytrap report` merges the slices" },
    { "run", "dry-run", 0, NULL, 0, "make the clean run, print the plan and stop" },
    { "run,demo,serve,detect,probe", "out", 0, "DIR", 0,
      "the result folder (default: a new one under .retrytrap)" },
    { "run,detect,probe", "json", 0, NULL, 0, "print the report as JSON" },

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
    fprintf(file, "  %-16s %s", word, is_group ? "" : command->summary);
    for (const struct command *other = command; other->name; other++)
        if (subcommand_name(other, word))
            fprintf(file, "%s%s", other == command ? "" : ", ", subcommand_name(other, word));
    fputc('\n', file);
    free(word);
}

void print_group_help(FILE *file, const char *group)
{
    fprintf(file, "usage: retrytrap %s COMMAND [OPTIONS]\n\n", group);
    for (const struct command *command = commands; command->name; command++)
        if (subcommand_name(command, group))
            fprintf(file, "  %-16s %s\n", subcommand_name(command, group), command->summary);
    fprintf(file, "\n`retrytrap %s COMMAND --help` lists a command's options.\n", group);
}

static void print_commands(FILE *file)
{
    fputs("retrytrap finds out whether an agent duplicates or loses work when a reply goes "
          "missing.\n\nusage: retrytrap COMMAND [OPTIONS]\n\n",
          file);
    for (const struct command *command = commands; command->name; command++)
        if (command_is_first_of_name(command))
            print_command(file, command);
    fputs("\nTry:  retrytrap run -- curl -fsS -m 1 --retry 2 -d title=Hello {url}/issues\n"
          "`retrytrap COMMAND --help` lists a command's options; `retrytrap --version` prints the "
          "version.\nExit status: 0 passed, 1 findings, 2 could not judge or bad usage.\n",
          file);
}

void print_help(FILE *file, const struct command *command)
{
    enum { HELP_COLUMN = 25 };
    if (!command) {
        print_commands(file);
        return;
    }
    fprintf(file, "usage: retrytrap %s [OPTIONS] %s\n\n%s\n\n", command->name, command->operands,
            command->summary);
    for (const struct option_row *row = option_rows; row->name; row++) {
        if (!option_applies(row, command))
            continue;
        int used = row->letter ? fprintf(file, "  -%c, ", row->letter) : fprintf(file, "  ");
        used += fprintf(file, "--%s %s", row->name, row->value ? row->value : "");
        fprintf(file, "%*s %s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 0, "", row->help);
    }
}
