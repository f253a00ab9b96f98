#include "store/journal.h"

#include "contracts/shipped.h"
#include "support/json.h"

#include <stdlib.h>

void journal_describe(struct store *store, json_t *members)
{
    store_note(store, JOURNAL, RECORD_NOTE, json_pack("{s:o}", "run", members));
}

static json_t *list_contracts(const struct contracts *contracts, size_t start, size_t end)
{
    json_t *list = json_array();
    for (size_t i = start; i < end; i++) {
        const struct contract *contract = contracts_at(contracts, i);
        json_array_append_new(list,
                              json_pack("{s:o,s:o}", "origin", jstring(contract->origin), "text",
                                        jstring_bytes(contract->text, contract->text_len)));
    }
    return list;
}

json_t *journal_contracts(const struct contracts *contracts)
{
    return list_contracts(contracts, 0, contracts_named_count(contracts));
}

void journal_unnamed_contracts(struct store *store, const struct contracts *contracts)
{
    size_t named = contracts_named_count(contracts), all = contracts_count(contracts);
    if (named < all)
        journal_describe(
            store, json_pack("{s:o}", "unnamed_contracts", list_contracts(contracts, named, all)));
}

void journal_plan(struct store *store, const struct planned *episode)
{
    const struct fault *fault = &episode->fault;
    store_note(store, JOURNAL, RECORD_NOTE,
               json_pack("{s:{s:I,s:o,s:i,s:s,s:s?,s:s,s:i,s:i,s:b,s:I,s:b,s:I,s:s*}}", "plan",
                         "target", fault->target == NOWHERE ? -1 : (json_int_t)fault->target,
                         "tool", jstring(fault->tool), "nth", (int)fault->nth, "fault",
                         fault_kind_names[fault->kind], "world", world_names[fault->world],
                         "symptom", symptom_names[fault->symptom], "failures", (int)fault->failures,
                         "lag", (int)fault->lag, "follow_up", episode->follow_up, "follows",
                         (json_int_t)episode->follows, "is_clean", episode->is_clean, "guide",
                         (json_int_t)episode->clean_run, "label", episode->label));
}

void journal_ran(struct store *store, size_t index, const struct planned *episode)
{
    store_note(store, JOURNAL, RECORD_NOTE,
               json_pack("{s:{s:I,s:I,s:b}}", "ran", "episode", (json_int_t)index, "trace",
                         (json_int_t)episode->trace, "replayed", episode->replayed));
}

void journal_end(struct store *store, bool complete, const char *problem)
{
    store_note(store, JOURNAL, RECORD_END,
               json_pack("{s:b,s:o}", "complete", complete, "problem", jstring(problem)));
}

struct loader {
    struct journal *journal;
    bool damaged;
};

static int index_of(const char *const *names, const json_t *note, const char *member)
{
    const char *name = jget_text(note, member);
    return name ? word_index(names, name) : -1;
}

static bool read_plan(struct journal *journal, const json_t *note)
{
    int world = json_is_null(json_object_get(note, "world")) ? WORLD_NONE
                                                             : index_of(world_names, note, "world");
    int symptom = index_of(symptom_names, note, "symptom");
    if (world < 0 || symptom < 0)
        return false;
    /* Only a side call's kind does not follow from its symptom. */
    int kind = index_of(fault_kind_names, note, "fault");
    if (kind < 0 || !(BIT(kind) & SIDE_FAULTS))
        kind = symptom_kind(symptom);
    json_array_append(journal->tools, json_object_get(note, "tool"));
    json_array_append(journal->tools, json_object_get(note, "label"));
    *ARRAY_PUSH(journal->episodes, journal->episode_count) = (struct planned){
        .fault = { (size_t)jget_int(note, "target"), world, symptom,
                   (unsigned)jget_int(note, "failures"), (unsigned)jget_int(note, "lag"),
                   jget_text(note, "tool"), (unsigned)jget_int(note, "nth"), kind },
        .label = jget_text(note, "label"),
        .is_clean = jget_bool(note, "is_clean"),
        .clean_run = (uint32_t)jget_int(note, "guide"),
        .follow_up = jget_bool(note, "follow_up"),
        .follows = (size_t)jget_int(note, "follows"),
    };
    return true;
}

static bool read_ran(struct journal *journal, const json_t *note)
{
    size_t index = (size_t)jget_int(note, "episode");
    if (index >= journal->episode_count)
        return false;
    journal->episodes[index].trace = (uint32_t)jget_int(note, "trace");
    journal->episodes[index].replayed = jget_bool(note, "replayed");
    return true;
}

static void read_note(void *context, struct record *record)
{
    struct loader *loader = context;
    struct journal *journal = loader->journal;
    json_t *member;
    if (record->kind == RECORD_END && !journal->end)
        journal->end = json_incref((json_t *)record->note);
    else if ((member = json_object_get(record->note, "run")))
        json_object_update(journal->run, member);
    else if ((member = json_object_get(record->note, "plan")))
        loader->damaged |= !read_plan(journal, member);
    else if ((member = json_object_get(record->note, "ran")))
        loader->damaged |= !read_ran(journal, member);
}

bool journal_load(struct store *store, struct journal *journal, struct error *err)
{
    *journal = (struct journal){ .run = json_object(), .tools = json_array() };
    struct loader loader = { journal, false };
    bool ok = store_scan(store, JOURNAL, read_note, &loader, err);
    if (ok && loader.damaged)
        ok = error_set(err, "the trace's plan is damaged, or was written by a newer retrytrap");
    if (!ok)
        journal_release(journal);
    return ok;
}

void journal_release(struct journal *journal)
{
    json_decref(journal->run);
    json_decref(journal->end);
    json_decref(journal->tools);
    free(journal->episodes);
    *journal = (struct journal){ 0 };
}

bool journal_is_own(const json_t *run, size_t index, const struct planned *episode)
{
    size_t shards = (size_t)jget_int(run, "shards");
    return !shards || episode->follow_up || index % shards + 1 == (size_t)jget_int(run, "shard");
}

static bool has_unnamed(const struct contracts *contracts, const char *origin)
{
    for (size_t i = contracts_named_count(contracts); i < contracts_count(contracts); i++)
        if (text_equal(contracts_at(contracts, i)->origin, origin))
            return true;
    return false;
}

static bool add_contracts(const json_t *list, bool unnamed, struct contracts *contracts,
                          struct error *err)
{
    size_t index;
    json_t *entry;
    json_array_foreach (list, index, entry) {
        const json_t *text = json_object_get(entry, "text");
        const char *origin = jget_text(entry, "origin");
        if (!has_unnamed(contracts, origin) &&
            !(unnamed ? contracts_parse_unnamed : contracts_parse)(
                contracts, origin ? origin : "contract",
                json_is_string(text) ? json_string_value(text) : "", json_string_length(text), err))
            return false;
    }
    return true;
}

bool journal_add_unnamed(const json_t *run, struct contracts *contracts, struct error *err)
{
    return add_contracts(json_object_get(run, "unnamed_contracts"), true, contracts, err);
}

struct contracts *journal_contracts_new(const json_t *run, struct error *err)
{
    struct contracts *contracts = contracts_new();
    if (add_contracts(json_object_get(run, "contracts"), false, contracts, err) &&
        journal_add_unnamed(run, contracts, err))
        return contracts;
    contracts_free(contracts);
    return NULL;
}
