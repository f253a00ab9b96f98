/* `explore`: writes the explorer's page, or serves it on loopback. */
#include "cli/commands.h"

#include "commands/loop.h"
#include "review/result.h"
#include "simulator/bench/explore.h"
#include "support/file.h"
#include "wire/server.h"

#include <stdlib.h>
#include <string.h>

static void on_request(void *page, struct exchange *exchange, struct message *request)
{
    bool reads = text_equal(request->method, "GET") || text_equal(request->method, "HEAD");
    bool found = reads && (text_equal(request->target, "/") || text_starts(request->target, "/?"));
    struct message *reply = found ? reply_new(200) : reply_new_error(404, "the only page is GET /");
    if (found) {
        message_add_header(reply, "Content-Type", "text/html; charset=utf-8");
        message_set_body(reply, page, strlen(page));
    }
    exchange_reply(exchange, reply);
    message_free(reply);
    message_free(request);
}

static bool serve(char *page, int port, struct error *err)
{
    struct loop loop;
    struct server *server = NULL;
    bool ok = loop_open(&loop, err) &&
              (server = server_new(loop.base, "127.0.0.1", port, on_request, page, err));
    if (ok) {
        printf("The explorer is at http://127.0.0.1:%d/ until you press Ctrl-C.\n",
               server_port(server));
        fflush(stdout);
        loop_run(&loop, loop_stop, &loop);
    }
    server_free(server);
    loop_close(&loop);
    return ok;
}

static bool save(const char *page, const char *path, struct error *err)
{
    FILE *file = file_create(path, err);
    if (!file)
        return false;
    fputs(page, file);
    return file_finish(file, path, err);
}

int explore_command(const struct arguments *arguments, struct error *err)
{
    const char *path = argument(arguments, "output");
    unsigned port = 0;
    if (!argument_number(arguments, "port", 0, UINT16_MAX, &port, err))
        return STATUS_UNKNOWN;
    if (path && argument(arguments, "port")) {
        error_format(err, "--output writes the page and --port serves it; leave one of them out");
        return STATUS_UNKNOWN;
    }
    char *page = explore_page(arguments_program(arguments));
    bool ok = path ? save(page, path, err) : serve(page, port, err);
    free(page);
    return ok ? STATUS_PASSED : STATUS_UNKNOWN;
}
