/* The run as a whole, kept in the store beside its traces: its settings and contracts, its plan,
 * which trace each episode has, and how it ended. With it a store can be judged alone. */
#pragma once

#include "contracts/contract.h"
#include "store/store.h"

/* One episode of a plan. */
struct planned {
    struct fault fault;
    bool follow_up;
    size_t follows;     /* the number, from 1, of the episode that a follow-up is for */
    bool is_clean;      /* of `serve`: it has no fault, and later episodes may go by it */
    uint32_t clean_run; /* the trace of the clean run that it goes by, or 0 for the first */
    const char *label;  /* of `serve`: the caller's name for it, or NULL */
    uint32_t trace;     /* 0 until it has run */
    bool replayed;      /* the trace is that of the same episode in the late world */
};

struct journal {
    json_t *run; /* all that journal_describe was given, merged */
    struct planned *episodes;
    size_t episode_count;
    json_t *tools; /* holds the names that the faults lend */
    json_t *end;   /* "complete" and "problem"; NULL if the run was killed */
};

/* Adds members to the run's description. docs/architecture.md lists them. Takes the reference. */
void journal_describe(struct store *store, json_t *members);
/* The contracts as the description's "contracts" member holds them. */
json_t *journal_contracts(const struct contracts *contracts);
/* Describes the shipped contracts that have come to apply unnamed, if there are any. */
void journal_unnamed_contracts(struct store *store, const struct contracts *contracts);
/* Adds an episode to the plan. They are numbered from 0. */
void journal_plan(struct store *store, const struct planned *episode);
/* Notes an episode's trace. */
void journal_ran(struct store *store, size_t index, const struct planned *episode);
/* `problem` is why the run as a whole cannot be judged, or NULL. */
void journal_end(struct store *store, bool complete, const char *problem);

bool journal_load(struct store *store, struct journal *journal, struct error *err);
void journal_release(struct journal *journal);
/* Whether an episode of the plan falls to this run, which may be one shard of several. */
bool journal_is_own(const json_t *run, size_t index, const struct planned *episode);
/* Parses the contracts of a description. NULL and err on failure. */
struct contracts *journal_contracts_new(const json_t *run, struct error *err);
/* Adds only those that applied unnamed. */
bool journal_add_unnamed(const json_t *run, struct contracts *contracts, struct error *err);
