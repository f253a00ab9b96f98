/* HTTP calls to a host that the user has said nothing of. Only GET, HEAD and model calls reach it,
 * and the mock answers the rest. */
#include "proxy/gateway_internal.h"

#include "contracts/model_api.h"
#include "contracts/shipped.h"
#include "fixtures/mock.h"
#include "store/journal.h"
#include "wire/head.h"
#include "wire/mcp.h"

#include <stdlib.h>

void gateway_apply_contract(struct gateway *gateway, const char *host)
{
    const struct relay_settings *settings = relay_settings(gateway->relay);
    size_t before = contracts_count(settings->contracts);
    struct error err;
    const struct contract *contract = contract_for_host(settings->contracts, host, &err);
    if (contracts_count(settings->contracts) > before)
        journal_unnamed_contracts(recorder_store(settings->recorder), settings->contracts);
    if (contract && contract->unnamed)
        error_format(&err, "the shipped contract %s describes %s", contract->origin, host);
    else if (*err.message)
        error_format(&err, "the shipped contract for %s is not used: %s", host, err.message);
    if (*err.message)
        relay_remark(gateway->relay, err.message);
}

/* One that describes only writes leaves the host's reads as they would be without it. */
static bool describes_reads(const struct contract *contract)
{
    for (size_t i = 0; contract && i < contract->tool_count; i++)
        if (text_equal(contract->tools[i]->method, "GET") && contract->tools[i]->role != ROLE_WRITE)
            return true;
    return contract && contract->unnamed;
}

static bool only_fetches(const struct call *call)
{
    const struct message *request = call->request;
    return (text_equal(request->method, "GET") || text_equal(request->method, "HEAD")) &&
           call->tool->role != ROLE_WRITE && !request_is_websocket(request) &&
           !message_header(request, MCP_SESSION_HEADER) &&
           !message_header(request, MCP_VERSION_HEADER);
}

static bool calls_mcp_method(const struct message *request, const char *quoted)
{
    const struct buffer *body = &request->body;
    return text_find(buffer_text(body), body->len, "\"jsonrpc\"", strlen("\"jsonrpc\"")) &&
           text_find(buffer_text(body), body->len, quoted, strlen(quoted));
}

static bool has_mcp_tools(const struct contracts *contracts)
{
    for (size_t i = 0; i < contracts_named_count(contracts); i++)
        for (size_t j = 0; j < contracts_at(contracts, i)->tool_count; j++)
            if (text_equal(contracts_at(contracts, i)->tools[j]->method, MCP_METHOD))
                return true;
    return false;
}

/* An agent that picks its tools from the mock's list does not do its real job. */
static void check_mcp(struct gateway *gateway, const struct message *request, const char *host)
{
    gateway->mcp_called |= calls_mcp_method(request, "\"" MCP_METHOD "\"");
    if (gateway->mcp_called || !calls_mcp_method(request, "\"tools/list\"") ||
        has_mcp_tools(relay_settings(gateway->relay)->contracts))
        return;
    struct error text;
    error_format(&text,
                 "the agent asked the MCP server at %s for its tools, which the mock cannot know; "
                 "draft a contract for them with `retrytrap init`, or if that is a test system, "
                 "add --allow-remote %s",
                 host, host);
    relay_problem(gateway->relay, text.message);
}

static void note_mocked(struct gateway *gateway, struct call *call, const char *host, bool guesses)
{
    struct error text;
    if (call->tool->role == ROLE_READ && side_call_of(call) == SIDE_TELEMETRY) {
        error_format(&text, "telemetry for %s was answered, and neither sent nor judged", host);
    } else if (mock_gives_token(call)) {
        free(gateway->token_host);
        gateway->token_host = xstrdup(host);
        error_format(&text,
                     "the mock gave the OAuth token that %s was asked for, and answers every call "
                     "that uses it; for a real one, add --allow-remote %s",
                     host, host);
    } else {
        error_format(
            &text,
            "the mock stood in for %s; if its replies do not suit the agent, %s, or give "
            "--upstream %s=URL, or for a test system --allow-remote %s",
            host,
            guesses
                ? "copy a real one into a contract, as `mock: {reply: {...}}`, or "
                  "`mock: {text: ...}` if it is not JSON, under that call's `http: METHOD /path`"
                : "give it records with --seed FILE",
            host, host);
    }
    relay_remark(gateway->relay, text.message);
}

bool gateway_place_captured(struct gateway *gateway, struct call *call, const struct url *to)
{
    struct error ignored;
    const struct contract *contract =
        contract_for_host(relay_settings(gateway->relay)->contracts, to->host, &ignored);
    if (only_fetches(call) && !describes_reads(contract) && !relay_mock_has(gateway->relay, call))
        return true;
    check_mcp(gateway, call->request, to->host);
    if (!request_is_websocket(call->request) && (!contract || contract->unnamed))
        note_mocked(gateway, call, to->host, !contract);
    return false;
}

void gateway_check_token(struct gateway *gateway, const struct message *request,
                         const struct url *to)
{
    if (!gateway->token_host || !has_mock_token(request))
        return;
    struct error text;
    error_format(&text,
                 "the real %s was sent a token that the mock gave in place of %s; add "
                 "--allow-remote %s",
                 to->host, gateway->token_host, gateway->token_host);
    relay_problem(gateway->relay, text.message);
}
