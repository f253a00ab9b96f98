#include "cli/commands.h"

#include "review/result.h"

#include <stdlib.h>
#include <string.h>

/* Text is plain, but for `code` in backticks. */
struct style {
    const char *opening, *closing;
    void (*heading)(const char *title, bool minor);
    void (*paragraph)(const char *text);
    void (*example)(const char *line);
    void (*list)(const char *what); /* starts a list of terms */
    void (*term)(const char *term, const char *meaning);
};

struct term {
    const char *term, *meaning;
};

static const struct term statuses[] = {
    { "0", "passed" },
    { "1", "a finding failed the run; this outranks anything that could not be judged" },
    { "2", "could not judge, or bad usage. A run that saw no write, whose clean run failed, or in "
           "which a planned fault never fired does not pass" },
    { 0 },
};

static const struct term variables[] = {
    { "RETRYTRAP_URL", "where to send HTTP calls; `{url}` in the agent's arguments becomes this" },
    { "RETRYTRAP_URL_NAME", "the same for each `--upstream NAME=URL`" },
    { "RETRYTRAP_URL_MAIL", "where to send mail by SMTP, unless an HTTP upstream has that name" },
    { "RETRYTRAP_MCP_URL", "where to reach the tools by MCP over HTTP" },
    { "RETRYTRAP_MODEL_URL", "with `http/127.0.0.1:PORT` added, the way through the proxy to a "
                             "model that the agent starts; not with `--model-calls direct`" },
    { "RETRYTRAP_RUN_ID", "an opaque id, new for each episode and kept across a restart" },
    { "RETRYTRAP_SCRATCH", "an empty folder, new for each episode and kept across a restart" },
    { "RETRYTRAP_CLAIM", "a file to which the agent may write `done` or `unresolved`" },
    { 0 },
};

static const struct term files[] = {
    { "retrytrap.yaml", "a project's agents and options, read by `run` when it is given no agent" },
    { ".retrytrap/", "one result folder for each run without `--out`" },
    { 0 },
};

static void roff_text(const char *text)
{
    bool in_code = false;
    for (; *text; text++) {
        if (*text == '`')
            fputs((in_code = !in_code) ? "\\fB" : "\\fR", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else
            printf(*text == '-' ? "\\%c" : "%c", *text);
    }
}

/* \& keeps a leading dot from being read as a request. */
static void roff_block(const char *before, const char *text, const char *after)
{
    printf("%s%s", before, *text == '.' ? "\\&" : "");
    roff_text(text);
    puts(after);
}

static void roff_heading(const char *title, bool minor)
{
    fputs(minor ? ".SS " : ".SH ", stdout);
    for (; *title; title++)
        putchar(!minor && *title >= 'a' && *title <= 'z' ? *title - 'a' + 'A' : *title);
    putchar('\n');
}

static void roff_paragraph(const char *text)
{
    roff_block(".PP\n", text, "");
}

static void roff_example(const char *line)
{
    roff_block(".IP\n\\fB", line, "\\fR");
}

static void roff_list(const char *what)
{
    (void)what;
}

static void roff_term(const char *term, const char *meaning)
{
    roff_block(".TP\n\\fB", term, "\\fR");
    roff_block("", meaning, "");
}

static void markdown_text(const char *text, bool in_code)
{
    for (; *text; text++) {
        in_code ^= *text == '`';
        printf(*text == '|' || (!in_code && strchr("<*[\\", *text)) ? "\\%c" : "%c", *text);
    }
}

static void markdown_heading(const char *title, bool minor)
{
    printf("\n%s %s\n", minor ? "###" : "##", title);
}

static void markdown_paragraph(const char *text)
{
    putchar('\n');
    markdown_text(text, false);
    putchar('\n');
}

static void markdown_example(const char *line)
{
    printf("\n```\n%s\n```\n", line);
}

static void markdown_list(const char *what)
{
    printf("\n| %s | Meaning |\n|---|---|\n", what);
}

static void markdown_term(const char *term, const char *meaning)
{
    fputs("| `", stdout);
    markdown_text(term, true);
    fputs("` | ", stdout);
    markdown_text(meaning, false);
    puts(" |");
}

static const char *const style_names[] = { "man", "markdown", NULL };
static const struct style styles[] = {
    { ".TH RETRYTRAP 1 \"\" \"retrytrap " RETRYTRAP_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
      ".SH NAME\nretrytrap \\- find out whether an agent duplicates or loses work when a reply "
      "goes missing\n",
      ".SH SEE ALSO\nThe guides in share/doc/retrytrap, under the prefix of the installation.\n",
      roff_heading, roff_paragraph, roff_example, roff_list, roff_term },
    { "<!-- Made by `retrytrap manual markdown`; its text is in cli/. -->\n# Commands\n",
      "\n[ci.md](ci.md) describes `retrytrap.yaml`, and [judge.md](judge.md) the findings.\n",
      markdown_heading, markdown_paragraph, markdown_example, markdown_list, markdown_term },
};

static void put_terms(const struct style *style, const char *what, const struct term *terms)
{
    style->list(what);
    for (; terms->term; terms++)
        style->term(terms->term, terms->meaning);
}

static void put_command(const struct style *style, const struct command *command)
{
    char *usage = command_usage(command), *summary = command_sentence(command);
    style->heading(command->name, true);
    style->paragraph(summary);
    style->example(usage);
    free(usage);
    free(summary);
    size_t count = 0;
    for (const struct option_row *row = option_rows; row->name; row++) {
        if (!option_applies(row, command))
            continue;
        const char *heading = option_heading(command, row);
        if (heading) {
            char *line = xformat("%s:", heading);
            style->paragraph(line);
            free(line);
        }
        if (!count++ || heading)
            style->list("Option");
        char *label = option_label(row),
             *help = xformat("%s%s", row->help, row->flags & OPTION_REPEATS ? "; may repeat" : "");
        style->term(label, help);
        free(label);
        free(help);
    }
}

int manual_command(const struct arguments *arguments, struct error *err)
{
    int index = word_parse(style_names, arguments->operands[0], "format", err);
    if (index < 0)
        return STATUS_UNKNOWN;
    const struct style *style = &styles[index];
    fputs(style->opening, stdout);
    style->heading("Synopsis", false);
    style->example("retrytrap COMMAND [OPTIONS]");
    style->paragraph("`retrytrap COMMAND --help` lists a command's options, and "
                     "`retrytrap --version` prints the version. A LIST has commas between its "
                     "items. A TIME has a unit: ms, s, m, h or d.");
    style->heading("Description", false);
    style->paragraph("A call that timed out may never have run, may have committed, or may commit "
                     "a moment from now. retrytrap stands between an unmodified agent and its "
                     "tools, puts each write into each of those hidden worlds, and judges whether "
                     "the agent's retry was permitted and what happened in the end:");
    style->example("retrytrap run -- curl -fsS -m 1 --retry 2 -d title=Hello {url}/issues");
    style->heading("Commands and options", false);
    for (const struct command *command = commands; command->name; command++)
        put_command(style, command);
    style->heading("Environment", false);
    style->paragraph("The agent gets these variables. None of them reveals the world.");
    put_terms(style, "Variable", variables);
    style->paragraph("The agent claims completion by exiting with 0, and matching any "
                     "`--done-when`. What it writes to the claim file outranks that.");
    style->heading("Files", false);
    put_terms(style, "File", files);
    style->heading("Exit status", false);
    put_terms(style, "Status", statuses);
    fputs(style->closing, stdout);
    return STATUS_PASSED;
}
