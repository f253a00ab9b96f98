/* JSON with ${placeholders}, from which replies are made. docs/contracts.md lists them. */
#pragma once

#include "contracts/call.h"

/* What placeholders stand for. All of it is lent, and any of it may be missing. */
struct scope {
    struct call *call;
    json_int_t serial;
    int64_t time; /* seconds since 1970 */
    size_t count;
    const char *message;
    json_t *id, *record, *needed, *item;
    size_t index;
};

/* Whether a string's placeholders are all known. Any other value passes. */
bool template_check(const json_t *value, struct error *err);
/* Whether the text holds the serial number. */
bool template_counts(const char *text);
/* The filled-in copy, as an exact tree of the caller's. NULL for NULL. */
json_t *template_fill(json_t *template, const struct scope *scope);
