/* Where every importer hands over its entries. They may come in any order; at the end they are
 * masked and stored in the order of time, as one trace or, if it is long, several. Reads are only
 * counted. */
#pragma once

#include "proxy/import/spool.h"
#include "proxy/store/secrets.h"
#include "proxy/store/store.h"

struct intake {
    struct store *store;
    struct contracts *contracts;
    struct secrets *secrets;
    struct feed *parser;   /* for JSON inside strings; anyone may use it between calls */
    const char *correlate; /* the attribute that joins runs, or NULL */
    bool correlated;       /* it was seen */
    int64_t window;
    bool keep_whole; /* any two writes may have to be compared */
    uint32_t file;   /* counts the files, from 1 */
    uint32_t traces;
    size_t calls; /* the importers' to count */

    json_t *problems; /* the first few things that could not be read */
    size_t problem_count;
    json_t *set_aside; /* tool name, to why it is taken for a read and how often it was called */
    json_t *hints;     /* MCP tool name, to what a tools/list said of it */

    struct spool *spool;
    struct slot *slots;
    size_t slot_count, slot_room;
};

/* Borrows all. On failure too, intake_release must follow. */
bool intake_open(struct intake *intake, struct store *store, struct contracts *contracts,
                 const char *folder, struct error *err);
void intake_release(struct intake *intake);

/* Notes that part of the input is lost, which makes the result incomplete. */
void intake_problem(struct intake *intake, const char *format, ...) PRINTF(2, 3);
/* The scope of a trace or run with this id. */
uint64_t trace_scope(const char *id);
/* The scope of everything with this value of the correlating attribute. */
uint64_t intake_correlated_scope(struct intake *intake, const char *value);

/* Unwraps and checks an entry, and gives the tool that it calls; NULL if it is a plain read.
 * `harmless` is why the file itself says that it changes nothing, or NULL. */
const struct tool *intake_examine(struct intake *intake, struct entry *entry, const char *harmless);
/* Adds an entry that was examined, and found to call this tool. */
void intake_add(struct intake *intake, const struct entry *entry, const struct tool *tool);
/* Counts, examines, adds and releases an entry that stands alone. */
void intake_adopt(struct intake *intake, struct entry *entry, const char *harmless);

/* Stores what was added. */
bool intake_store(struct intake *intake, struct error *err);

/* What two writes may have in common, for one to be a retry of the other. */
enum tie { TIE_PAYLOAD, TIE_KEY, TIE_IDENTITY, TIE_COUNT };

/* What is known of an entry while it waits in the spool. */
struct slot {
    int64_t start, end;
    uint64_t place;
    const struct tool *tool;  /* of a write; a read is a lookup only by the writes before it */
    uint64_t ties[TIE_COUNT]; /* hashes, or 0 */
    uint32_t file;
    bool is_write, succeeded;
    bool is_blank;       /* its payload is not known */
    bool starts_stretch; /* nothing before it can be linked with it, or with anything later */
};

/* For intake_store, once the slots are in order. */
void intake_mark_stretches(struct intake *intake);
