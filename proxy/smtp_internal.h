/* What smtp.c (the listener), smtp_session.c (one connection's commands) and smtp_call.c (one
 * message) share. */
#pragma once

#include "contracts/mail.h"
#include "fixtures/smtp_mock.h"
#include "proxy/smtp.h"
#include "wire/smtp.h"
#include "wire/smtp_client.h"

struct smtp_listener {
    struct relay *relay;
    const struct network *network;
    const struct mail_upstream *upstream;
    struct acceptor *acceptor;     /* NULL once closed */
    struct mail_upstream captured; /* the upstream of one with no port; it has no variable */
    int port;
    char *url;
    bool called;
    bool left_after_handshake; /* some client hung up with no command over TLS */
    TAILQ_HEAD(, smtp_session) sessions;
};

enum smtp_state {
    AWAITS_GREETING,
    AWAITS_COMMAND,
    AWAITS_LOGIN_LINE, /* the server has sent an AUTH challenge */
    AWAITS_REPLY,
    AWAITS_SERVER_TLS,
    AWAITS_AGENT_TLS,
    AWAITS_CONTENT,
    AWAITS_CALL,
    AWAITS_RESET, /* the reply to an RSET of our own */
};

enum smtp_security { SMTP_PLAIN, SMTP_TLS_UNUSED, SMTP_TLS_USED };

struct smtp_session {
    struct smtp_listener *listener;
    enum smtp_state state;
    enum smtp_security security;
    SSL_CTX *tls;               /* NULL if no client trusts us */
    struct stream *agent;       /* NULL once that side has ended */
    struct smtp_client *server; /* NULL on the mock */
    bool server_ended, server_busy;
    struct smtp_mock mock;
    struct smtp_reader input;
    struct buffer line;  /* the last from the agent */
    enum smtp_verb verb; /* of the last command */
    unsigned login_lines;
    struct envelope envelope;
    bool has_recipient;      /* that the server accepted */
    bool server_in_sequence; /* it has accepted a MAIL, and has had no final dot since */
    struct smtp_call *call;  /* in AWAITS_CALL, until that is destroyed */
    struct event *wake;
    TAILQ_ENTRY(smtp_session) link;
};

/* Owns stream, and joins the listener's list. Borrows tls. */
void smtp_session_open(struct smtp_listener *listener, struct stream *stream,
                       const struct buffer *early, SSL_CTX *tls);
/* Has the session looked at again, once the present callback is over. Only then is it freed. */
void smtp_session_wake(struct smtp_session *session);
/* Does nothing once the agent's side has ended. */
void smtp_session_tell(struct smtp_session *session, const char *reply);
/* Ends the agent's side, in good order or with a TCP reset. */
void smtp_session_hang_up(struct smtp_session *session, bool reset);
/* Ends it as if the agent had gone. */
void smtp_session_abandon(struct smtp_session *session);
/* Leaves the relay alone, which may have been freed. */
void smtp_session_free(struct smtp_session *session);
/* Notes that a client would not use our TLS, so that what it meant to send is unknown. */
void smtp_report_distrust(struct smtp_listener *listener, const char *cause);

/* Makes the session's call, from its envelope and this content, which it takes. */
void smtp_call_offer(struct smtp_session *session, struct buffer *content);
void smtp_call_server_replied(struct smtp_call *call, const char *reply);
void smtp_call_server_ended(struct smtp_call *call);
void smtp_call_agent_left(struct smtp_call *call);
/* Parts the call from its session, and is true, if it needs that no more. */
bool smtp_call_leave_session(struct smtp_call *call);
