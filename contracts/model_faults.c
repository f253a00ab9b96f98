#include "contracts/model_faults.h"

#include "support/json.h"

#include <ctype.h>
#include <string.h>

/* Clients tell a full context by these words, so they are the providers' own. */
#define OPENAI_500 \
    "{\"error\":{\"message\":\"The server had an error while processing your request. Sorry " \
    "about that!\",\"type\":\"server_error\",\"param\":null,\"code\":null}}"
#define RESPONSES_FULL \
    "\"code\":\"context_length_exceeded\",\"message\":\"Your input exceeds the context window of " \
    "this model. Please adjust your input and try again.\""
#define RESPONSES_ERROR \
    "{\"type\":\"invalid_request_error\"," RESPONSES_FULL ",\"param\":\"input\"}"
#define RESPONSE(status, error) \
    "\"response\":{\"id\":\"resp_0\",\"object\":\"response\",\"created_at\":0,\"model\":\"\"," \
    "\"status\":\"" status "\",\"output\":[],\"error\":" error "}"
#define EVENT(type, number, members) \
    "event: " type "\ndata: {\"type\":\"" type "\",\"sequence_number\":" number "," members "}\n" \
    "\n"

/* A streamed response has begun before its input is counted, so its status is 200. */
static const char responses_full_stream[] =
    EVENT("response.created", "0", RESPONSE("in_progress", "null"))     //
    EVENT("response.in_progress", "1", RESPONSE("in_progress", "null")) //
    EVENT("error", "2", "\"error\":" RESPONSES_ERROR)                   //
    EVENT("response.failed", "3", RESPONSE("failed", "{" RESPONSES_FULL "}"));

enum api { API_CHAT, API_RESPONSES, API_ANTHROPIC, API_GEMINI, API_BEDROCK, API_OLLAMA };

static const struct {
    const char *server_error, *context_full;
} bodies[] = {
    [API_CHAT] = {
        OPENAI_500,
        /* Its older and its newer first sentence: some clients know only one of them. */
        "{\"error\":{\"message\":\"This model's maximum context length is 128000 tokens. Input "
        "tokens exceed the configured limit of 128000 tokens. Your messages resulted in 131072 "
        "tokens. Please reduce the length of the messages.\","
        "\"type\":\"invalid_request_error\",\"param\":\"messages\","
        "\"code\":\"context_length_exceeded\"}}",
    },
    [API_RESPONSES] = { OPENAI_500, "{\"error\":" RESPONSES_ERROR "}" },
    [API_ANTHROPIC] = {
        "{\"type\":\"error\",\"error\":{\"type\":\"api_error\","
        "\"message\":\"Internal server error\"}}",
        "{\"type\":\"error\",\"error\":{\"type\":\"invalid_request_error\","
        "\"message\":\"prompt is too long: 204800 tokens > 200000 maximum\"}}",
    },
    [API_GEMINI] = {
        "{\"error\":{\"code\":500,\"message\":\"An internal error has occurred.\","
        "\"status\":\"INTERNAL\"}}",
        "{\"error\":{\"code\":400,\"message\":\"The input token count (1100000) exceeds the "
        "maximum number of tokens allowed (1048576).\",\"status\":\"INVALID_ARGUMENT\"}}",
    },
    [API_BEDROCK] = {
        "{\"message\":\"The system encountered an unexpected error during processing.\"}",
        "{\"message\":\"Input is too long for requested model.\"}",
    },
    /* It drops the start of a conversation that is too long. */
    [API_OLLAMA] = { "{\"error\":\"model runner has unexpectedly stopped\"}", NULL },
};

static bool ends_with(const char *path, const char *end)
{
    size_t len = strlen(path);
    len -= len && path[len - 1] == '/';
    return len >= strlen(end) && strncmp(path + len - strlen(end), end, strlen(end)) == 0;
}

/* The first row whose `end` the path has. A call in no row, such as one for embeddings, holds no
 * conversation. */
static const struct endpoint {
    const char *end;
    enum api api;
    bool streams; /* unless the body says otherwise */
} endpoints[] = {
    { "/completions", API_CHAT, false },
    { "/responses", API_RESPONSES, false },
    { "/messages", API_ANTHROPIC, false },
    { ":rawPredict", API_ANTHROPIC, false },
    { ":streamRawPredict", API_ANTHROPIC, true },
    { ":generateContent", API_GEMINI, false },
    { ":streamGenerateContent", API_GEMINI, true },
    { "/converse", API_BEDROCK, false },
    { "/converse-stream", API_BEDROCK, true },
    { "/invoke", API_BEDROCK, false },
    { "/invoke-with-response-stream", API_BEDROCK, true },
    { "/api/chat", API_OLLAMA, true },
    { "/api/generate", API_OLLAMA, true },
};

static const struct endpoint *endpoint_of(struct call *call)
{
    for (size_t i = 0; i < COUNT(endpoints); i++)
        if (ends_with(call_path(call), endpoints[i].end))
            return &endpoints[i];
    return NULL;
}

static enum api api_of(struct call *call)
{
    const char *path = call_path(call);
    if (endpoint_of(call))
        return endpoint_of(call)->api;
    if (message_header(call->request, "anthropic-version"))
        return API_ANTHROPIC;
    return text_starts(path, "/api/embed") ? API_OLLAMA : strchr(path, ':') ? API_GEMINI : API_CHAT;
}

static bool streams(struct call *call)
{
    const json_t *asked = json_object_get(call_part(call, SOURCE_BODY), "stream");
    return json_is_boolean(asked) ? json_is_true(asked) : endpoint_of(call)->streams;
}

unsigned model_symptoms(struct call *call)
{
    if (!endpoint_of(call))
        return BIT(SYMPTOM_500);
    return BIT(SYMPTOM_500) | (bodies[api_of(call)].context_full ? BIT(SYMPTOM_CONTEXT_FULL) : 0) |
           (streams(call) ? BIT(SYMPTOM_TRUNCATE) : 0);
}

struct message *model_error_new(struct call *call, enum symptom symptom)
{
    enum api api = api_of(call);
    /* An agent that varies may have come to another kind of call than the clean run did. */
    bool full = symptom == SYMPTOM_CONTEXT_FULL && bodies[api].context_full;
    bool in_stream = full && api == API_RESPONSES && streams(call);
    const char *body = in_stream ? responses_full_stream
                       : full    ? bodies[api].context_full
                                 : bodies[api].server_error;
    struct message *reply = reply_new(in_stream ? 200 : full ? 400 : 500);
    message_set_header(reply, "Content-Type", in_stream ? "text/event-stream" : "application/json");
    if (api == API_BEDROCK)
        message_set_header(reply, "x-amzn-ErrorType",
                           full ? "ValidationException" : "InternalServerException");
    message_set_body(reply, body, strlen(body));
    return reply;
}

/* Each frame of Amazon's streams starts with its length, in four bytes. */
static size_t last_frame(const struct buffer *stream)
{
    size_t at = 0;
    while (stream->len - at >= 4) {
        size_t len = 0;
        for (size_t i = 0; i < 4; i++)
            len = len << 8 | (unsigned char)stream->data[at + i];
        if (!len || len >= stream->len - at)
            break;
        at += len;
    }
    return at;
}

size_t model_stream_cut(const struct message *reply)
{
    const struct buffer *stream = &reply->body;
    if (message_has_type(reply, "application/vnd.amazon.eventstream"))
        return last_frame(stream);
    size_t len = stream->len, line = 0, event = 0;
    while (len && isspace((unsigned char)stream->data[len - 1]))
        len--;
    for (size_t at = 0; at < len; at++) {
        if (stream->data[at] != '\n')
            continue;
        if (at == line || (at == line + 1 && stream->data[line] == '\r'))
            event = at + 1;
        line = at + 1;
    }
    /* With no blank line, as in JSON Lines, each line is an event. */
    return event || message_has_type(reply, "text/event-stream") ? event : line;
}
