/* `retrytrap init`: finds out what kind of source it was given, and prints the draft. */
#include "cli/commands.h"
#include "cli/output.h"
#include "commands/init/sketch.h"
#include "commands/probe/mcp_client.h"
#include "support/file.h"
#include "support/json.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OR_SAVE_IT "\nIf it serves an OpenAPI description, save that to a file, and name the file."

struct init {
    const struct arguments *arguments;
    struct event_base *base;
    struct message *headers;
    int64_t timeout;
    struct sketch sketch;
};

static bool list_shipped(struct buffer *out, struct error *err)
{
    bool ok = true;
    for (const struct embedded *file = shipped_contracts; ok && file->name; file++) {
        struct contracts *contracts = contracts_new();
        ok = contracts_parse(contracts, file->name, file->data, file->len, err);
        const struct contract *contract = ok ? contracts_at(contracts, 0) : NULL;
        if (contract)
            buffer_printf(out, "%-12s %3zu tools  %s%s\n", file->name, contract->tool_count,
                          contract->host_count ? contract->hosts[0] : "any host",
                          contract->host_count > 1 ? " and others" : "");
        contracts_free(contracts);
    }
    return ok;
}

static bool names_document(const char *name)
{
    static const char *const endings[] = { ".json", ".yaml", ".yml", NULL };
    const char *dot = strrchr(name, '.');
    return dot && word_index(endings, dot) >= 0;
}

static bool read_server(struct init *job, struct mcp_client *client, struct error *err)
{
    json_t *tools = client ? mcp_client_tools_new(client, err) : NULL;
    bool ok = tools;
    if (ok) {
        /* Its command line or URL may hold a credential. */
        job->sketch.source = "the MCP server's list of tools";
        job->sketch.title = sketch_keep(&job->sketch, mcp_client_server_name(client));
        sketch_mcp(&job->sketch, tools);
    }
    json_decref(tools);
    mcp_client_free(client);
    return ok;
}

/* Frameworks serve their descriptions at such addresses as /v3/api-docs and /api/schema/. */
static bool serves_document(const struct peer *peer)
{
    static const char *const names[] = { "openapi",  "swagger", "api-docs",
                                         "api-json", "schema",  NULL };
    const char *last = strrchr(peer_url(peer), '/') + 1;
    return !text_equal(peer_mcp_target(peer), "/mcp") &&
           (names_document(last) || word_index(names, last) >= 0);
}

static bool download(struct init *job, struct peer *peer, const char *query, struct error *err)
{
    struct message *reply = NULL;
    char *target = xformat("%s%.*s", peer_mcp_target(peer), (int)strcspn(query, "#"), query);
    job->headers->target = message_keep(job->headers, target, strlen(target));
    free(target);
    bool ok = peer_send(peer, &job->headers, 1, &reply, err) &&
              (reply->status == 200 ||
               error_set(err, "%s answered with HTTP %d", peer_url(peer), reply->status)) &&
              sketch_text(&job->sketch, peer_url(peer), &reply->body, err);
    message_free(reply);
    return ok;
}

static bool read_url(struct init *job, const char *url, struct error *err)
{
    const char *query = url + strcspn(url, "?#");
    char *base = xmemdup(url, (size_t)(query - url));
    struct peer *peer = peer_new(job->base, base, job->timeout, err);
    bool ok = peer;
    if (ok && serves_document(peer))
        ok = download(job, peer, query, err);
    else if (ok && *query)
        ok = error_set(err, "an MCP server's URL cannot have a query or a fragment" OR_SAVE_IT);
    else if (ok && !read_server(job, mcp_client_http_new(peer, job->headers, err), err))
        ok = error_set(err, "%s" OR_SAVE_IT, err->message);
    free(base);
    peer_free(peer);
    return ok;
}

static bool read_file(struct init *job, const char *path, struct error *err)
{
    struct buffer text = { 0 };
    bool ok =
        file_read(path, SOURCE_CAP, &text, err) && sketch_text(&job->sketch, path, &text, err);
    buffer_release(&text);
    return ok;
}

static bool is_program(const char *path)
{
    struct stat info;
    return !names_document(path) && stat(path, &info) == 0 && S_ISREG(info.st_mode) &&
           access(path, X_OK) == 0;
}

static bool is_on_path(const char *name)
{
    bool found = false;
    for (const char *folder = getenv("PATH"); !found && folder && *folder;
         folder += *folder == ':') {
        size_t len = strcspn(folder, ":");
        char *path = xformat("%.*s/%s", (int)len, folder, name);
        found = is_program(path);
        free(path);
        folder += len;
    }
    return found;
}

static bool is_run(const char *folder)
{
    char *store = xformat("%s/" STORE_FILE, folder);
    bool found = access(store, F_OK) == 0;
    free(store);
    return found;
}

/* After --, a program's name means the program, whatever else has that name. */
static bool names_server(const struct arguments *arguments)
{
    const char *name = arguments->operands[0];
    return arguments->operands_follow_dashes &&
           (arguments->operands[1] || (strchr(name, '/') ? is_program(name) : is_on_path(name)));
}

static bool make_contract(struct init *job, struct buffer *out, struct error *err)
{
    const char *const *words = job->arguments->operands, *source = words[0];
    const char *run = argument(job->arguments, "from");
    struct stat info;
    struct error unshipped;
    bool is_server = names_server(job->arguments);
    bool exists = stat(source, &info) == 0, is_folder = exists && S_ISDIR(info.st_mode);
    const struct embedded *shipped = shipped_contract_find(source, &unshipped);
    bool ok;
    if (words[1] && (names_document(source) || (is_folder && !is_server)))
        return error_set(err, "init takes one source; only a server's command has several words, "
                              "and it follows --");
    /* A project may well have a folder named after the service that it calls. */
    if (!words[1] && !is_server && shipped && (!exists || (is_folder && !is_run(source)))) {
        buffer_add(out, shipped->data, shipped->len);
        return !run || error_set(err, "a shipped contract is printed whole; leave out --from");
    }
    if (is_server || words[1] ||
        (exists ? is_program(source) : !strchr(source, '/') && is_on_path(source)))
        ok = read_server(job, mcp_client_stdio_new(job->base, words, job->timeout, err), err);
    else if (strstr(source, "://"))
        ok = read_url(job, source, err);
    else if (is_folder)
        ok = sketch_run(&job->sketch, source, err);
    else if (!exists && source[strcspn(source, ":/")] == ':')
        ok = error_set(err, "no such file; if it is a URL, start it with http:// or https://");
    else if (exists || strpbrk(source, "./"))
        ok = read_file(job, source, err);
    else
        ok = error_set(err, "%s: no such file or program, and %s", source, unshipped.message);
    return ok && (!run || sketch_keep_used(&job->sketch, run, err)) &&
           draft_write(&job->sketch, out, err);
}

static bool deliver(const struct buffer *text, const char *path, struct error *err)
{
    FILE *file = path ? file_create(path, err) : stdout;
    if (!file)
        return false;
    fwrite(buffer_text(text), 1, text->len, file);
    return !path || file_finish(file, path, err);
}

int init_command(const struct arguments *arguments, struct error *err)
{
    bool lists = argument(arguments, "list");
    if (lists == (arguments->operand_count > 0)) {
        error_format(err, "give either --list or one source: retrytrap init %s",
                     arguments->command->operands);
        return STATUS_UNKNOWN;
    }
    struct init job = { .arguments = arguments,
                        .base = allocated(event_base_new()),
                        .headers = request_new("GET", ""),
                        .timeout = 30 * SECOND };
    struct buffer text = { 0 };
    char **headers = argument_words(arguments, "header");
    bool ok = headers_parse(job.headers, headers, err) &&
              argument_duration(arguments, "timeout", &job.timeout, err) &&
              (lists ? list_shipped(&text, err) : make_contract(&job, &text, err)) &&
              deliver(&text, argument(arguments, "out"), err);
    words_free(headers);
    buffer_release(&text);
    sketch_release(&job.sketch);
    message_free(job.headers);
    event_base_free(job.base);
    return ok ? STATUS_PASSED : STATUS_UNKNOWN;
}
