/* The events that a store holds, and their bytes. The numbers here are stored: never change one.
 *
 * A store is a set of traces. Trace JOURNAL holds notes on the run as a whole. Each other trace is
 * the traffic of one run of the agent: requests and what became of them, then an end. */
#pragma once

#include "judge/fault.h"
#include "support/message.h"

enum { JOURNAL = 0, CLEAN_TRACE = 1 };

enum record_kind {
    RECORD_NOTE = 0,    /* `note` */
    RECORD_REQUEST = 1, /* a write or lookup came: `message`, `treatment` */
    RECORD_RELEASE = 2, /* a held write went to the tool */
    RECORD_REPLY = 3,   /* the tool finished: `delivery`, any `message`, `effect`, and `view` */
    RECORD_SHOWN = 4,   /* the agent got something else, or at another time: `view` */
    RECORD_END = 5,     /* `note` says how the trace ended; without it the trace is incomplete */
};

enum delivery {
    DELIVERY_ANSWERED = 0,
    DELIVERY_MOCKED = 1, /* answered, and `effect` tells the truth */
    DELIVERY_UNSENT = 2,
    DELIVERY_BROKEN = 3, /* no whole reply; `message` is as much as came, if any */
};

struct record {
    uint32_t trace;
    uint64_t order; /* rises through a trace; set by the store */
    enum record_kind kind;
    uint64_t call; /* the tick at which the call arrived */
    int64_t time;  /* since the trace began */
    enum treatment treatment;
    enum delivery delivery;
    enum view view;
    enum symptom symptom;
    uint64_t effect; /* the mock's serial number for it; with TREAT_PARTIAL, the item left out */
    const struct message *message;
    const json_t *note;
};

/* Appends all but `trace` and `order`, under a checksum. */
void record_encode(const struct record *record, struct buffer *out);
/* The same, but for the message's body, which is lent, and has to follow. */
struct buffer record_encode_start(const struct record *record, struct buffer *out);
/* False if the bytes are damaged. The record then owns its message and note. */
bool record_decode(const void *data, size_t len, struct record *record);
/* For a decoded record. */
void record_release(struct record *record);
/* Takes a decoded record's message, or NULL, for the caller to free. */
struct message *record_take_message(struct record *record);
