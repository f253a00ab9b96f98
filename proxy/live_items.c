/* What the relay does with the items of a write: one by one for a batch, else as a single one. */
#include "proxy/relay_internal.h"

#include "contracts/lookup.h"
#include "review/attempt.h"

#include <stdlib.h>

void live_items_offer(struct live_call *live, struct call *stored)
{
    struct injector *injector = live->relay->injector;
    const struct write_items *items = call_items(stored);
    live->items = *call_items(live->call);
    /* A list that is redacted whole cannot be taken apart, and the judge will say so. */
    if (items->count && items->count == live->items.count) {
        struct attempt *attempts = xcalloc(items->count, sizeof(*attempts));
        for (size_t i = 0; i < items->count; i++) {
            attempts[i] = attempt_of(items->at[i].call, live->arrived);
            attempt_set_item(&attempts[i], items, i);
        }
        const struct offered_write offered = { attempts, items->count,
                                               batch_can_fail_in_part(&live->items), live->mocked };
        live->treatment = injector_write(injector, &offered, &live->write);
        free(attempts);
    }
    if (live->treatment != TREAT_PARTIAL)
        return;
    live->left_out = injector_left_out(injector, live->write);
    if (live->items.count > 1)
        live->shortened = batch_request_without(&live->items, live->left_out);
}

void live_items_answered(struct live_call *live, const struct message *reply, bool cut,
                         struct moment when)
{
    struct injector *injector = live->relay->injector;
    if (!live->items.is_batch) {
        injector_answered(injector, live->write, call_answer_received(live->call, reply, cut),
                          when);
        return;
    }
    struct item_results results = item_results_of(&live->items, cut ? NULL : reply);
    for (size_t i = 0; i < results.count; i++)
        injector_answered(injector, live->write + i, results.at[i].answer, when);
    item_results_release(&results);
}

bool live_items_asked_about(const struct live_call *write, struct call *lookup)
{
    for (size_t i = 0; i < write->items.count; i++)
        if (lookup_matches(lookup, write->items.at[i].call))
            return true;
    return false;
}

struct message *live_items_add_failure(struct live_call *live, struct message *reply)
{
    struct message *whole = batch_reply_with_failure(&live->items, reply, live->left_out);
    if (!whole && reply) {
        char *problem = xformat("%s gave no list of results for a batch with one item left out, "
                                "as when a signature covers the body; try partial on the mock, or "
                                "leave it out of --faults",
                                live->call->tool->name);
        relay_problem(live->relay, problem);
        free(problem);
        return reply;
    }
    message_free(reply);
    return whole;
}
