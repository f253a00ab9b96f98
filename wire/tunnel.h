/* Copies bytes both ways between two streams, no faster than each takes them. A close or a reset
 * of one side is passed on to the other. */
#pragma once

#include "wire/stream.h"

struct tunnel;

/* Owns both streams. `ended` runs once nothing more can pass, and must free the tunnel. */
struct tunnel *tunnel_new(struct stream *one, struct stream *other, void (*ended)(void *context),
                          void *context);
void tunnel_free(struct tunnel *tunnel);
