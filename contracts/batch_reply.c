/* Reads and writes the reply to a batch. */
#include "contracts/batch.h"

#include "contracts/call_internal.h"
#include "contracts/template.h"
#include "contracts/value.h"

#include <stdlib.h>

/* The entries of a reply's lists, as they are paired with the items. */
struct pairing {
    const struct write_items *items;
    const struct batch_form *form;
    struct map by_id;
    struct entry {
        json_t *value;
        bool listed_as_failed;
    } * entries; /* per item */
    char *problem;
};

static json_t *item_id(const struct write_items *items, size_t index)
{
    const char *name = items->write->tool->batch.id;
    return name ? call_exact(items->at[index].call, (struct selector){ SOURCE_BODY, name }) : NULL;
}

/* The same for 7 and "7". */
static struct digest id_digest(const json_t *id)
{
    char *text = value_text(id);
    struct digest digest = value_is_name(id) ? digest_text(text) : (struct digest){ 0 };
    free(text);
    return digest;
}

/* Takes `what`. Always false. */
static bool misfit(struct pairing *pairing, struct selector list, char *what, const char *field)
{
    pairing->problem =
        xformat("the reply to %s has another shape than its contract gives: "
                "reply%s%s %s; correct batch.%s",
                pairing->items->write->tool->name, *list.name ? "." : "", list.name, what, field);
    free(what);
    return false;
}

static size_t item_named_by(const struct pairing *pairing, json_t *entry)
{
    if (pairing->form->id)
        return map_get(&pairing->by_id, id_digest(value_at(entry, pairing->form->id)));
    json_t *index = value_at(entry, pairing->form->index);
    return json_is_integer(index) ? (size_t)json_integer_value(index) : NOWHERE;
}

static bool pair_by_name(struct pairing *pairing, json_t *list, bool failed)
{
    const struct batch_form *form = pairing->form;
    for (size_t i = 0; i < json_array_size(list); i++) {
        size_t item = item_named_by(pairing, json_array_get(list, i));
        if (item >= pairing->items->count || pairing->entries[item].value)
            return misfit(pairing, failed ? form->failures : form->results,
                          xformat("has an entry whose %s names no item, or one that has an entry",
                                  form->id ? form->id : form->index),
                          form->id ? "id" : "index");
        pairing->entries[item] = (struct entry){ json_array_get(list, i), failed };
    }
    return true;
}

static bool pair_failures(struct pairing *pairing, json_t *body)
{
    struct selector at = pairing->form->failures;
    json_t *list = value_at(body, at.name);
    /* Services leave an empty list out. */
    if (!json_is_array(list) && (!json_is_object(body) || (list && !json_is_null(list))))
        return misfit(pairing, at, xstrdup("is no list"), "failures");
    return pair_by_name(pairing, list, true);
}

static bool pair_results(struct pairing *pairing, json_t *body)
{
    struct selector at = pairing->form->results;
    json_t *list = value_at(body, at.name);
    size_t open = 0;
    for (size_t i = 0; i < pairing->items->count; i++)
        open += !pairing->entries[i].value;
    if (open && !json_is_array(list))
        return misfit(pairing, at, xstrdup("is no list"), "results");
    if (json_array_size(list) != open)
        return misfit(pairing, at,
                      xformat("has a length of %zu, not %zu", json_array_size(list), open),
                      "results");
    if (pairing->form->id)
        return pair_by_name(pairing, list, false);
    for (size_t i = 0, next = 0; i < pairing->items->count; i++)
        if (!pairing->entries[i].value)
            pairing->entries[i].value = json_array_get(list, next++);
    return true;
}

static json_t *failure_new(const struct write_items *items, size_t index)
{
    return template_fill(items->write->tool->batch.failure,
                         &(struct scope){ .call = items->at[index].call, .index = index });
}

static bool is_the_failure(const struct write_items *items, size_t index, json_t *result)
{
    json_t *failure = failure_new(items, index), *value;
    bool same = json_is_object(failure) || value_matches(failure, result);
    const char *name;
    json_object_foreach (failure, name, value)
        same = same && value_matches(value, json_object_get(result, name));
    json_decref(failure);
    return same;
}

static bool has_error(const json_t *result)
{
    const json_t *error = json_object_get(result, "error");
    return json_is_null(result) || json_is_false(result) || json_is_true(error) ||
           json_string_length(error) || json_object_size(error) ||
           json_array_size(json_object_get(result, "errors"));
}

/* Sets *has_id if the result holds an id, even one that the request supplied. */
static struct item_result read_entry(const struct pairing *pairing, size_t index, bool *has_id)
{
    struct entry entry = pairing->entries[index];
    struct call *call = pairing->items->at[index].call;
    if (entry.listed_as_failed ||
        (!pairing->form->failures.name && is_the_failure(pairing->items, index, entry.value)))
        return (struct item_result){ ANSWER_REFUSED, NULL };
    if (!entry.value)
        return (struct item_result){ ANSWER_SUCCESS, NULL };
    struct message *reply = reply_new(200);
    exact_dump(&reply->body, entry.value);
    bool failed = has_error(entry.value) || reply_admits_failure(call, reply);
    char *id = failed ? NULL : call_effect_id(call, reply);
    reply_forget(call);
    message_free(reply);
    *has_id = id || value_is_name(json_object_get(entry.value, "id"));
    json_t *named = id ? json_string_nocheck(id) : NULL;
    if (named && call_mentions(call, named)) {
        free(id);
        id = NULL;
    }
    json_decref(named);
    return (struct item_result){ failed ? ANSWER_FAILED : ANSWER_SUCCESS, id };
}

static bool read_entries(struct pairing *pairing, struct item_results *results)
{
    bool ids_due = pairing->form->results.name && pairing->items->write->tool->effect_id.name;
    bool id_lacking = false;
    for (size_t i = 0; i < results->count; i++) {
        bool has_id = false;
        results->at[i] = read_entry(pairing, i, &has_id);
        ids_due |= has_id && results->at[i].answer == ANSWER_SUCCESS;
        id_lacking |= !has_id && results->at[i].answer == ANSWER_SUCCESS;
    }
    /* It may be a failure in words that the contract lacks. */
    return !(ids_due && id_lacking) ||
           misfit(pairing, pairing->form->results,
                  xstrdup("has an entry that is no failure and lacks an effect id"),
                  "failure, effect_id or failed_when");
}

static void set_all(struct item_results *results, enum answer answer)
{
    for (size_t i = 0; i < results->count; i++) {
        free(results->at[i].effect_id);
        results->at[i] = (struct item_result){ answer, NULL };
    }
}

static void read_batch(const struct write_items *items, const struct message *reply,
                       struct item_results *results)
{
    const struct batch_form *form = &items->write->tool->batch;
    struct pairing pairing = { .items = items,
                               .form = form,
                               .entries = xcalloc(items->count + 1, sizeof(struct entry)) };
    for (size_t i = 0; i < items->count; i++)
        map_put(&pairing.by_id, id_digest(item_id(items, i)), i);
    enum answer whole = call_answer(items->write, reply);
    json_t *body = reply_value(items->write, reply, exact_value);
    /* Under an error too, a result for each item tells which of them ran. */
    bool read = (whole == ANSWER_SUCCESS || form->results.name) &&
                (!form->failures.name || pair_failures(&pairing, body)) &&
                (!form->results.name || pair_results(&pairing, body)) &&
                read_entries(&pairing, results);
    if (!read)
        set_all(results, whole == ANSWER_SUCCESS ? ANSWER_UNCLEAR : whole);
    if (whole == ANSWER_SUCCESS)
        results->problem = pairing.problem;
    else
        free(pairing.problem);
    map_release(&pairing.by_id);
    free(pairing.entries);
}

struct item_results item_results_of(const struct write_items *items, const struct message *reply)
{
    struct item_results results = { xcalloc(items->count + 1, sizeof(*results.at)), items->count,
                                    NULL };
    if (reply && items->is_batch)
        read_batch(items, reply, &results);
    else if (reply)
        *results.at = (struct item_result){ call_answer(items->write, reply),
                                            call_effect_id(items->write, reply) };
    reply_forget(items->write);
    call_trim(items->write);
    return results;
}

void item_results_release(struct item_results *results)
{
    set_all(results, ANSWER_UNCLEAR);
    free(results->at);
    free(results->problem);
    *results = (struct item_results){ 0 };
}

/* Makes it if it is absent. */
static json_t *list_at(json_t *body, struct selector at)
{
    if (*at.name && !json_is_array(value_at(body, at.name)))
        value_put(body, at.name, json_array());
    return value_at(body, at.name);
}

json_t *batch_reply_new(const struct write_items *items)
{
    const struct batch_form *form = &items->write->tool->batch;
    struct selector lists[] = { form->results, form->failures };
    if (text_equal(lists[0].name, "") || text_equal(lists[1].name, ""))
        return json_array();
    json_t *body = form->reply ? template_fill(form->reply, &(struct scope){ .call = items->write })
                               : json_object();
    for (size_t i = 0; i < COUNT(lists); i++)
        if (lists[i].name)
            list_at(body, lists[i]);
    return body;
}

static void insert(const struct write_items *items, json_t *list, size_t index, json_t *entry)
{
    json_t *id = item_id(items, index);
    if (id && json_is_object(entry))
        value_put(entry, items->write->tool->batch.id, json_deep_copy(id));
    json_array_insert_new(list, index < json_array_size(list) ? index : json_array_size(list),
                          entry);
}

void batch_reply_add(const struct write_items *items, json_t *body, size_t index, json_t *result)
{
    struct selector at = items->write->tool->batch.results;
    insert(items, at.name ? list_at(body, at) : NULL, index, result);
}

void batch_reply_fail(const struct write_items *items, json_t *body, size_t index, json_t *error)
{
    const struct batch_form *form = &items->write->tool->batch;
    json_t *failure = form->failure ? failure_new(items, index) : json_incref(error);
    json_decref(error);
    if (form->index && json_is_object(failure))
        value_put(failure, form->index, json_integer((json_int_t)index));
    insert(items, list_at(body, form->failures.name ? form->failures : form->results), index,
           failure);
    json_t *marks = template_fill(form->failed_reply, &(struct scope){ .call = items->write });
    json_object_update_recursive(body, marks);
    json_decref(marks);
}

/* The tool counted the items without the one that was left out. */
static void renumber(json_t *list, const char *field, size_t left_out)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *index = value_at(json_array_get(list, i), field);
        if (json_integer_value(index) >= (json_int_t)left_out &&
            json_integer_value(index) < BATCH_ITEM_CAP)
            json_integer_set(index, json_integer_value(index) + 1);
    }
}

struct message *batch_reply_with_failure(const struct write_items *items,
                                         const struct message *reply, size_t index)
{
    const struct tool *tool = items->write->tool;
    const struct batch_form *form = &tool->batch;
    json_t *body = reply ? exact_parse(reply->body.data, reply->body.len) : batch_reply_new(items);
    struct selector lists[] = { form->results, form->failures };
    bool fits = !lists[0].name && json_is_object(body);
    for (size_t i = 0; i < COUNT(lists); i++) {
        json_t *list = lists[i].name ? value_at(body, lists[i].name) : NULL;
        fits |= json_is_array(list);
        if (form->index)
            renumber(list, form->index, index);
    }
    struct message *whole = NULL;
    if (fits && (!reply || reply->status / 100 == 2)) {
        batch_reply_fail(items, body, index, NULL);
        whole =
            reply ? message_copy(reply) : reply_new(tool->mock.status ? tool->mock.status : 200);
        if (!reply)
            message_add_header(whole, "Content-Type", "application/json");
        message_remove_checksums(whole);
        buffer_clear(&whole->body);
        exact_dump(&whole->body, body);
    }
    json_decref(body);
    return whole;
}
