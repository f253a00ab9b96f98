/* One message as a call. Its reply is the one to its final dot, whose loss leaves a sender unable
 * to tell whether the server has the message (RFC 1047). */
#include "proxy/smtp_internal.h"

#include "contracts/exact.h"
#include "contracts/value.h"
#include "proxy/live_call.h"

#include <stdlib.h>

enum progress { NOT_SENT, ASKED_TO_SEND, SENT, OVER };

struct smtp_call {
    struct live_call live;
    struct smtp_session *session; /* NULL once both sides have ended */
    struct buffer content;
    enum progress progress;
    bool direct;
    bool answered; /* or the agent has gone */
};

static struct smtp_call *smtp_of(struct live_call *live)
{
    return (struct smtp_call *)live;
}

static void end_agent_side(struct smtp_call *call)
{
    call->answered = true;
    smtp_session_wake(call->session);
}

static void forward(struct live_call *live, bool direct)
{
    struct smtp_call *call = smtp_of(live);
    call->direct = direct;
    call->progress = ASKED_TO_SEND;
    smtp_client_send(call->session->server, "DATA\r\n", strlen("DATA\r\n"));
    /* The server may have hung up while the message was held. */
    smtp_session_wake(call->session);
}

static void break_off(struct smtp_call *call, const char *cause)
{
    struct smtp_session *session = call->session;
    enum delivery delivery = call->progress == SENT ? DELIVERY_BROKEN : DELIVERY_UNSENT;
    struct error problem;
    error_format(&problem, "the mail server %s %s %s a message",
                 session->listener->upstream->url.text, cause,
                 call->progress == SENT ? "after it was sent" : "before it could be sent");
    call->progress = OVER;
    /* Any code would tell the agent that the message was refused. */
    smtp_session_hang_up(session, false);
    live_call_failed(&call->live, delivery, NULL, problem.message);
}

static bool awaits_server(const struct smtp_call *call)
{
    return call->progress == ASKED_TO_SEND || call->progress == SENT;
}

void smtp_call_server_ended(struct smtp_call *call)
{
    if (awaits_server(call))
        break_off(call, "hung up");
}

void smtp_call_server_replied(struct smtp_call *call, const char *reply)
{
    struct smtp_session *session = call->session;
    int code = smtp_reply_code(reply);
    if (!awaits_server(call))
        return;
    if (call->progress == ASKED_TO_SEND && code / 100 == 3) {
        call->progress = SENT;
        session->server_in_sequence = false;
        smtp_client_send(session->server, call->content.data, call->content.len);
        buffer_release(&call->content);
        return;
    }
    if (code < 400 && !(call->progress == SENT && code / 100 == 2)) {
        break_off(call, "gave a reply that SMTP does not allow");
        return;
    }
    call->progress = OVER;
    if (call->direct && !call->answered) {
        smtp_session_tell(session, reply);
        end_agent_side(call);
    }
    struct buffer text = { 0 };
    smtp_add_reply_text(&text, reply);
    struct message *message = mail_reply_new(code, buffer_text(&text));
    buffer_release(&text);
    live_call_replied(&call->live, message);
}

/* A reply of the server's, the mock's or a fault's, as SMTP gives it. */
static void answer(struct live_call *live, const struct message *reply)
{
    struct smtp_call *call = smtp_of(live);
    bool from_server = call->progress == OVER;
    int code = from_server ? reply->status : mail_code(reply->status);
    json_t *body = exact_parse(reply->body.data, reply->body.len);
    json_t *detail = value_at(body, from_server ? "text" : code < 400 ? "id" : "error.message");
    char *text = detail ? value_text(detail) : xstrdup("");
    char *shown = text_printable(text, strnlen(text, 100 + 300 * from_server));
    char *line = from_server  ? xformat("%d %s\r\n", code, shown)
                 : code < 400 ? xformat("%d 2.0.0 Ok: queued as %s\r\n", code, shown)
                              : xformat("%d %d.3.0 %s\r\n", code, code / 100, shown);
    smtp_session_tell(call->session, line);
    end_agent_side(call);
    free(line);
    free(shown);
    free(text);
    json_decref(body);
}

static void fail(struct live_call *live, enum symptom symptom, const struct message *reply)
{
    struct smtp_call *call = smtp_of(live);
    if (reply) {
        answer(live, reply);
        return;
    }
    smtp_session_hang_up(call->session, symptom == SYMPTOM_RESET);
    end_agent_side(call);
}

static void part(struct smtp_call *call)
{
    if (call->session) {
        call->session->call = NULL;
        smtp_session_wake(call->session);
    }
    call->session = NULL;
    buffer_release(&call->content);
}

static void destroy(struct live_call *live)
{
    part(smtp_of(live));
    free(live);
}

bool smtp_call_leave_session(struct smtp_call *call)
{
    bool over = call->answered && (call->live.mocked || call->live.tool_side == TOOL_DONE);
    if (over)
        part(call);
    return over;
}

void smtp_call_agent_left(struct smtp_call *call)
{
    if (call->answered)
        return;
    end_agent_side(call);
    live_call_abandoned(&call->live, NULL);
}

void smtp_call_offer(struct smtp_session *session, struct buffer *content)
{
    static const struct transport transport = {
        .forward = forward, .answer = answer, .fail = fail, .destroy = destroy
    };
    struct smtp_listener *listener = session->listener;
    struct buffer message = { 0 };
    smtp_add_message(&message, content);
    struct smtp_call *call = session->call = xmalloc(sizeof(*call));
    *call = (struct smtp_call){
        .live = { .transport = &transport,
                  .request =
                      mail_request_new(listener->upstream->name, &session->envelope, &message),
                  .mocked = !session->server },
        .session = session,
        .content = *content,
    };
    *content = (struct buffer){ 0 };
    buffer_release(&message);
    listener->called = true;
    if (call->live.mocked && (!listener->port || !network_is_mock(listener->network)))
        relay_remark(listener->relay, "mail was taken by the built-in mock, not by an upstream");
    relay_offer(listener->relay, &call->live);
}
