/* One connection from the agent. The server sees DATA only once the whole message is here and the
 * relay forwards it, so a message that is dropped leaves the connection fit for the next. */
#include "proxy/smtp_internal.h"

#include "contracts/mime.h"
#include "wire/stream.h"
#include "wire/tls.h"

#include <event2/event.h>
#include <stdlib.h>

enum { RECIPIENTS_CAP = 10000 };

void smtp_session_wake(struct smtp_session *session)
{
    event_active(session->wake, EV_TIMEOUT, 0);
}

/* While a real server is at work, the agent's clock must not jump. */
static void enter(struct smtp_session *session, enum smtp_state state)
{
    bool busy = session->server && session->agent &&
                (state == AWAITS_GREETING || state == AWAITS_REPLY || state == AWAITS_SERVER_TLS ||
                 state == AWAITS_RESET);
    if (busy != session->server_busy)
        relay_server_busy(session->listener->relay, busy);
    session->server_busy = busy;
    session->state = state;
}

void smtp_session_tell(struct smtp_session *session, const char *reply)
{
    if (session->agent && session->state != AWAITS_AGENT_TLS)
        stream_send(session->agent, reply, strlen(reply));
}

void smtp_session_hang_up(struct smtp_session *session, bool reset)
{
    if (!session->agent)
        return;
    if (!reset && session->state != AWAITS_AGENT_TLS)
        stream_shut(session->agent);
    (reset ? stream_reset : stream_free)(session->agent);
    session->agent = NULL;
    enter(session, session->state);
    smtp_session_wake(session);
}

void smtp_session_abandon(struct smtp_session *session)
{
    if (!session->agent)
        return;
    if (smtp_holds_content(&session->input))
        relay_problem(session->listener->relay,
                      "the agent sent a message ahead of the reply to DATA and hung up, so it was "
                      "not passed on; have it wait for that reply (RFC 2920)");
    smtp_session_hang_up(session, false);
    if (session->call)
        smtp_call_agent_left(session->call);
}

/* Ends a session that cannot be followed any further. What it held may have been a write. */
static void refuse(struct smtp_session *session, const char *reason)
{
    char *reply = xformat("554 5.5.0 retrytrap: %s\r\n", reason);
    char *problem = xformat("the proxy could not take the agent's mail: %s", reason);
    relay_problem(session->listener->relay, problem);
    relay_refused(session->listener->relay, reason);
    smtp_session_tell(session, reply);
    smtp_reader_release(&session->input);
    smtp_session_abandon(session);
    free(problem);
    free(reply);
}

static void forget_envelope(struct smtp_session *session)
{
    envelope_release(&session->envelope);
    session->has_recipient = session->server_in_sequence = false;
}

static void secure_agent(struct smtp_session *session, const struct buffer *early)
{
    /* All that came before the handshake is forgotten (RFC 3207, section 4.2). */
    smtp_reader_release(&session->input);
    forget_envelope(session);
    enter(session, AWAITS_AGENT_TLS);
    stream_secure(session->agent, tls_server_new(session->tls, buffer_text(early), early->len));
}

static void on_server_secured(void *context)
{
    struct smtp_session *session = context;
    if (!session->agent)
        return;
    smtp_session_tell(session, "220 2.0.0 Ready to start TLS\r\n");
    secure_agent(session, &(struct buffer){ 0 });
}

static char *address_of(const char *command)
{
    char *address = smtp_address_new(command);
    return address ? address : xstrdup(smtp_argument(command));
}

static void note_envelope(struct smtp_session *session, bool accepted)
{
    struct envelope *envelope = &session->envelope;
    enum smtp_verb verb = session->verb;
    if (accepted &&
        (verb == SMTP_MAIL || verb == SMTP_RSET || verb == SMTP_EHLO || verb == SMTP_HELO))
        forget_envelope(session);
    if (verb == SMTP_MAIL && accepted) {
        envelope->from = address_of(session->line.data);
        session->server_in_sequence = session->server;
    } else if (verb == SMTP_RCPT && envelope->from) {
        *ARRAY_PUSH(envelope->to, envelope->to_count) = address_of(session->line.data);
        session->has_recipient |= accepted;
    }
    if (!accepted && (verb == SMTP_MAIL || verb == SMTP_RCPT))
        relay_remark(session->listener->relay,
                     "the mail server refused a sender or recipient; a message counts as sent if "
                     "it was accepted for any recipient");
}

/* The server's or the mock's reply to the agent's last line. */
static void pass_reply(struct smtp_session *session, const char *reply)
{
    enum { READY = 220, CLOSING = 221, CHALLENGE = 334, SHUTTING_DOWN = 421 };
    int code = smtp_reply_code(reply);
    if (session->verb == SMTP_STARTTLS && code == READY) {
        enter(session, AWAITS_SERVER_TLS);
        if (session->server)
            smtp_client_secure(session->server);
        else
            on_server_secured(session);
        return;
    }
    struct buffer offer = { 0 };
    if (session->verb == SMTP_EHLO && code / 100 == 2)
        smtp_add_carried_extensions(&offer, reply, session->tls);
    smtp_session_tell(session, offer.len ? offer.data : reply);
    buffer_release(&offer);
    note_envelope(session, code / 100 == 2);
    enter(session,
          session->verb == SMTP_AUTH && code == CHALLENGE ? AWAITS_LOGIN_LINE : AWAITS_COMMAND);
    if (code == CLOSING || code == SHUTTING_DOWN)
        smtp_session_hang_up(session, false);
}

static void pass_line(struct smtp_session *session)
{
    if (!session->server) {
        pass_reply(session,
                   smtp_mock_reply(&session->mock, session->line.data, session->envelope.from));
        return;
    }
    char *line = xformat("%s\r\n", session->line.data);
    smtp_client_send(session->server, line, strlen(line));
    free(line);
    enter(session, AWAITS_REPLY);
}

/* No command is stored, but the agent's output is, and its debug log may show a login. */
static void remember_login(struct smtp_session *session, const char *answer)
{
    struct secrets *secrets = recorder_secrets(relay_settings(session->listener->relay)->recorder);
    struct buffer plain = { 0 };
    if (!*answer)
        return;
    secrets_remember(secrets, answer, strlen(answer));
    base64_add_decoded(&plain, answer, strlen(answer));
    /* PLAIN has the password after a last NUL, LOGIN in its second answer, and OAuth a token. */
    const char *text = buffer_text(&plain), *secret = text + plain.len;
    while (secret > text && secret[-1])
        secret--;
    const char *bearer = strstr(secret, "auth=Bearer ");
    secret = bearer ? bearer + strlen("auth=Bearer ") : secret;
    if (session->login_lines++ || secret > text)
        secrets_remember(secrets, secret, strcspn(secret, "\x01"));
    buffer_release(&plain);
}

/* Our own reply to a command that the server must not see; else NULL. */
static const char *own_reply(const struct smtp_session *session)
{
    switch (session->verb) {
    case SMTP_UNKNOWN:
        return "500 5.5.1 Command not recognized\r\n";
    case SMTP_STARTTLS:
        return session->security != SMTP_PLAIN ? "503 5.5.1 TLS is already in use\r\n"
               : !session->tls                 ? "454 4.7.0 TLS not available\r\n"
                                               : NULL;
    case SMTP_DATA:
        return !session->envelope.from   ? "503 5.5.1 Bad sequence of commands\r\n"
               : !session->has_recipient ? "554 5.5.1 No valid recipients\r\n"
                                         : NULL;
    default:
        return NULL;
    }
}

static void take_command(struct smtp_session *session)
{
    const char *line = session->line.data;
    session->verb = smtp_verb_of(line);
    if (session->security == SMTP_TLS_UNUSED)
        session->security = SMTP_TLS_USED;
    if (session->verb == SMTP_AUTH) {
        session->login_lines = 0;
        remember_login(session, smtp_argument(smtp_argument(line)));
    }
    if (session->verb == SMTP_BDAT) {
        refuse(session, "it used BDAT, which was not offered; send the message with DATA");
    } else if (session->verb == SMTP_RCPT && session->envelope.to_count == RECIPIENTS_CAP) {
        refuse(session, "a message has over 10,000 recipients");
    } else if (own_reply(session)) {
        smtp_session_tell(session, own_reply(session));
    } else if (session->verb == SMTP_DATA) {
        smtp_session_tell(session, "354 End data with <CR><LF>.<CR><LF>\r\n");
        enter(session, AWAITS_CONTENT);
    } else {
        pass_line(session);
    }
}

/* Acts on the next piece of input. False if it is not yet its turn, or it is not all there. */
static bool take_input(struct smtp_session *session)
{
    enum smtp_state state = session->state;
    bool reads_line = state == AWAITS_COMMAND || state == AWAITS_LOGIN_LINE;
    if (!session->agent || session->server_ended ||
        (reads_line ? stream_full(session->agent) : state != AWAITS_CONTENT))
        return false;
    enum smtp_step step =
        (reads_line ? smtp_take_command : smtp_take_content)(&session->input, &session->line);
    if (step == SMTP_BAD)
        refuse(session, session->input.problem);
    if (step != SMTP_TAKEN)
        return false;
    if (state == AWAITS_COMMAND) {
        take_command(session);
    } else if (state == AWAITS_LOGIN_LINE) {
        remember_login(session, session->line.data);
        pass_line(session);
    } else {
        enter(session, AWAITS_CALL);
        smtp_call_offer(session, &session->line);
    }
    return true;
}

/* For the agent, the final dot has ended the transaction. The server may not have had one. */
static void finish_message(struct smtp_session *session)
{
    bool resets = session->server_in_sequence && session->agent;
    forget_envelope(session);
    if (resets)
        smtp_client_send(session->server, "RSET\r\n", strlen("RSET\r\n"));
    enter(session, resets ? AWAITS_RESET : AWAITS_COMMAND);
}

static void on_wake(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct smtp_session *session = context;
    if (session->call && session->server_ended)
        smtp_call_server_ended(session->call);
    if (session->call && !smtp_call_leave_session(session->call))
        return;
    if (session->state == AWAITS_CALL)
        finish_message(session);
    if (session->server_ended)
        smtp_session_hang_up(session, false);
    while (take_input(session))
        continue;
    if (!session->agent && !session->call)
        smtp_session_free(session);
}

static void on_server_reply(void *context, const char *reply)
{
    struct smtp_session *session = context;
    if (session->call) {
        smtp_call_server_replied(session->call, reply);
    } else if (session->state == AWAITS_REPLY) {
        pass_reply(session, reply);
    } else if (session->state == AWAITS_RESET) {
        enter(session, AWAITS_COMMAND);
    } else {
        /* The greeting, or the 421 of a server that is about to hang up. */
        smtp_session_tell(session, reply);
        if (session->state == AWAITS_GREETING)
            enter(session, AWAITS_COMMAND);
    }
    smtp_session_wake(session);
}

static void on_server_ended(void *context, const char *problem)
{
    struct smtp_session *session = context;
    session->server_ended = true;
    if (problem)
        relay_problem(session->listener->relay, problem);
    if (problem && !session->call)
        smtp_session_tell(session, "421 4.4.1 retrytrap cannot use the mail server\r\n");
    smtp_session_wake(session);
}

static void greet(struct smtp_session *session)
{
    static const struct smtp_watcher watcher = { on_server_reply, on_server_secured,
                                                 on_server_ended };
    const struct smtp_listener *listener = session->listener;
    if (listener->upstream->url.host)
        session->server = smtp_client_new(relay_settings(listener->relay)->base,
                                          &listener->upstream->url, &watcher, session);
    else
        smtp_session_tell(session, SMTP_MOCK_GREETING);
    enter(session, session->server ? AWAITS_GREETING : AWAITS_COMMAND);
}

static void on_agent_secured(void *context)
{
    struct smtp_session *session = context;
    session->security = SMTP_TLS_UNUSED;
    enter(session, AWAITS_COMMAND);
    if (session->listener->upstream->url.secure)
        greet(session);
}

static void on_agent_data(void *context, const char *data, size_t len)
{
    struct smtp_session *session = context;
    bool is_first = session->verb == SMTP_UNKNOWN && !session->input.input.len;
    if (is_first && session->security == SMTP_PLAIN && *data == TLS_HANDSHAKE_RECORD)
        refuse(session, "the client started with TLS; for that, name the upstream as smtps://");
    else if (!smtp_feed(&session->input, data, len))
        refuse(session, "over 64 MiB came ahead of a reply");
    while (take_input(session))
        continue;
}

static void on_agent_drained(void *session)
{
    smtp_session_wake(session);
}

static void on_agent_ended(void *context, const char *problem)
{
    struct smtp_session *session = context;
    if (session->state == AWAITS_AGENT_TLS)
        smtp_report_distrust(session->listener, problem ? problem : "it hung up");
    session->listener->left_after_handshake |= session->security == SMTP_TLS_UNUSED;
    smtp_session_abandon(session);
}

void smtp_session_open(struct smtp_listener *listener, struct stream *stream,
                       const struct buffer *early, SSL_CTX *tls)
{
    static const struct stream_watcher watcher = { on_agent_secured, on_agent_data,
                                                   on_agent_drained, on_agent_ended };
    struct event_base *base = relay_settings(listener->relay)->base;
    struct smtp_session *session = xmalloc(sizeof(*session));
    *session = (struct smtp_session){
        .listener = listener,
        .tls = tls,
        .agent = stream,
        .mock.secure = listener->upstream->url.secure,
        .verb = SMTP_UNKNOWN,
        .wake = allocated(evtimer_new(base, on_wake, session)),
    };
    TAILQ_INSERT_TAIL(&listener->sessions, session, link);
    stream_watch(stream, &watcher, session);
    if (listener->upstream->url.secure) {
        secure_agent(session, early);
        return;
    }
    greet(session);
    if (early->len)
        on_agent_data(session, early->data, early->len);
}

void smtp_session_free(struct smtp_session *session)
{
    TAILQ_REMOVE(&session->listener->sessions, session, link);
    stream_free(session->agent);
    smtp_client_free(session->server);
    smtp_reader_release(&session->input);
    buffer_release(&session->line);
    envelope_release(&session->envelope);
    event_free(session->wake);
    free(session);
}
