/* The items of a write. Each item of a batch is seen as a call of its own: the batch's request,
 * with the item's fields in place of the list. Any other write is its own only item. */
#pragma once

#include "contracts/call.h"

enum { BATCH_ITEM_CAP = 10000 };

struct write_item {
    struct call *call;
    /* Of its own key; or of the batch's key and this item, since that key guards each item only
     * against itself. Absent with neither. */
    struct digest key;
};

struct write_items {
    struct call *write; /* borrowed */
    struct write_item *at;
    size_t count;
    bool is_batch;
    /* Of a batch with one key for all of it: that key, and all the items in their order. */
    struct digest key, payload;
    char *problem; /* why a batch could not be taken apart, and so is one item; or NULL */
};

/* They are worked out once, and last as long as the call. */
const struct write_items *call_items(struct call *write);
struct write_items write_items_of(struct call *write);
/* Accepts a zeroed one. */
void write_items_release(struct write_items *items);

/* Whether the contract says how this batch's reply would report one item as failed. */
bool batch_can_fail_in_part(const struct write_items *items);
/* The batch's request, less one item. */
NEVER_NULL struct message *batch_request_without(const struct write_items *items, size_t index);

/* What one reply says of each item. */
struct item_results {
    struct item_result {
        enum answer answer; /* never ANSWER_CUT */
        char *effect_id;    /* or NULL */
    } * at;
    size_t count;
    char *problem; /* where a success differs from the contract's shape; all is then unclear */
};

/* With a NULL reply, all is unclear. */
struct item_results item_results_of(const struct write_items *items, const struct message *reply);
/* Accepts a zeroed one. */
void item_results_release(struct item_results *results);

/* These three build the body of a batch's reply, as an exact tree, in the order of the items. */
json_t *batch_reply_new(const struct write_items *items);
/* Takes the reference to result. */
void batch_reply_add(const struct write_items *items, json_t *body, size_t index, json_t *result);
/* Takes the reference to `error`, which stands for the failure if the contract gives none. */
void batch_reply_fail(const struct write_items *items, json_t *body, size_t index, json_t *error);

/* The reply to the whole batch, with one item failed, from the reply to batch_request_without; or
 * from NULL, if there is no other item. NULL unless that reply is a success with a list in it. */
struct message *batch_reply_with_failure(const struct write_items *items,
                                         const struct message *reply, size_t index);
