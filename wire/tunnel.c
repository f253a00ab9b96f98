#include "wire/tunnel.h"

#include "support/memory.h"

#include <stdlib.h>

enum side_state { SIDE_OPEN, SIDE_CLOSED, SIDE_BROKEN };

struct side {
    struct tunnel *tunnel;
    struct side *opposite;
    struct stream *stream;
    enum side_state state;
};

struct tunnel {
    struct side sides[2];
    void (*ended)(void *context);
    void *context;
};

/* Ends the tunnel if all that can still be delivered has been. */
static void settle(struct tunnel *tunnel)
{
    bool over = true;
    for (struct side *side = tunnel->sides; side < tunnel->sides + 2; side++) {
        bool delivered = !stream_backlog(side->opposite->stream);
        if (side->state == SIDE_BROKEN && delivered) {
            stream_reset(side->opposite->stream);
            side->opposite->stream = NULL;
            over = true;
            break;
        }
        over &= side->state == SIDE_CLOSED && delivered;
    }
    if (over)
        tunnel->ended(tunnel->context);
}

static void on_data(void *context, const char *data, size_t len)
{
    struct side *side = context, *to = side->opposite;
    stream_send(to->stream, data, len);
    if (!stream_full(to->stream))
        return;
    if (stream_backlog(to->stream)) {
        stream_pause(side->stream);
    } else if (to->state == SIDE_CLOSED) {
        /* The write failed, and no `ended` is left to say so. */
        to->state = SIDE_BROKEN;
        settle(side->tunnel);
    }
}

static void on_drained(void *context)
{
    struct side *side = context;
    stream_resume(side->opposite->stream);
    settle(side->tunnel);
}

static void on_ended(void *context, const char *problem)
{
    struct side *side = context;
    side->state = problem ? SIDE_BROKEN : SIDE_CLOSED;
    if (!problem)
        stream_shut(side->opposite->stream);
    settle(side->tunnel);
}

struct tunnel *tunnel_new(struct stream *one, struct stream *other, void (*ended)(void *context),
                          void *context)
{
    static const struct stream_watcher watcher = { .data = on_data,
                                                   .drained = on_drained,
                                                   .ended = on_ended };
    struct tunnel *tunnel = xmalloc(sizeof(*tunnel));
    *tunnel = (struct tunnel){
        .sides = { { tunnel, &tunnel->sides[1], one, SIDE_OPEN },
                   { tunnel, &tunnel->sides[0], other, SIDE_OPEN } },
        .ended = ended,
        .context = context,
    };
    stream_watch(one, &watcher, &tunnel->sides[0]);
    stream_watch(other, &watcher, &tunnel->sides[1]);
    return tunnel;
}

void tunnel_free(struct tunnel *tunnel)
{
    if (!tunnel)
        return;
    stream_free(tunnel->sides[0].stream);
    stream_free(tunnel->sides[1].stream);
    free(tunnel);
}
