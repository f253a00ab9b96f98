/* The fields and words of the contract format, as NULL-terminated lists in the order of their
 * enums. contract.schema.json repeats them for editors, and a test holds the two together. */
#pragma once

#include "contracts/contract.h"

#define CONTRACT_SIZE_CAP ((size_t)1 << 20)
#define CONTRACT_TOOL_CAP 2000

#define TOP_FIELDS(X) \
    X(TOP_CONTRACT, "contract") \
    X(TOP_NAME, "name") \
    X(TOP_HOSTS, "hosts") \
    X(TOP_ERRORS, "errors") \
    X(TOP_TOOLS, "tools")
enum top_field { TOP_FIELDS(AS_ENUM) TOP_FIELD_COUNT };
extern const char *const top_field_names[];

#define FOR_ANY (BIT(ROLE_READ) | BIT(ROLE_WRITE) | BIT(ROLE_LOOKUP))
#define FOR_WRITES BIT(ROLE_WRITE)
#define FOR_LOOKUPS BIT(ROLE_LOOKUP)

#define TOOL_FIELDS(X) \
    X(FIELD_HTTP, "http", FOR_ANY) \
    X(FIELD_MCP, "mcp", FOR_ANY) \
    X(FIELD_GRAPHQL, "graphql", FOR_ANY) \
    X(FIELD_SMTP, "smtp", FOR_WRITES) \
    X(FIELD_WHEN, "when", FOR_ANY) \
    X(FIELD_READ, "read", FOR_ANY) \
    X(FIELD_REDACT, "redact", FOR_ANY) \
    X(FIELD_MOCK, "mock", FOR_ANY) \
    X(FIELD_SAMPLE, "sample", FOR_WRITES | FOR_LOOKUPS) \
    X(FIELD_IDENTITY, "identity", FOR_WRITES) \
    X(FIELD_IGNORE, "ignore", FOR_WRITES) \
    X(FIELD_EFFECT, "effect", FOR_WRITES) \
    X(FIELD_EFFECT_ID, "effect_id", FOR_WRITES) \
    X(FIELD_IDEMPOTENT, "idempotent", FOR_WRITES) \
    X(FIELD_REPEATS, "repeats", FOR_WRITES) \
    X(FIELD_OPTIONAL, "optional", FOR_WRITES) \
    X(FIELD_KEY, "key", FOR_WRITES) \
    X(FIELD_BATCH, "batch", FOR_WRITES) \
    X(FIELD_FAILED_WHEN, "failed_when", FOR_WRITES) \
    X(FIELD_NOT_EXECUTED, "not_executed", FOR_WRITES) \
    X(FIELD_REFUSED_WITH, "refused_with", FOR_WRITES) \
    X(FIELD_SETTLES_WITHIN, "settles_within", FOR_WRITES) \
    X(FIELD_LOOKS_UP, "looks_up", FOR_LOOKUPS) \
    X(FIELD_EVIDENCE, "evidence", FOR_LOOKUPS) \
    X(FIELD_BY, "by", FOR_LOOKUPS) \
    X(FIELD_LIST, "list", FOR_LOOKUPS) \
    X(FIELD_STATE, "state", FOR_LOOKUPS) \
    X(FIELD_ANSWERS, "answers", FOR_LOOKUPS)
enum tool_field { TOOL_FIELDS(AS_ENUM) TOOL_FIELD_COUNT };
extern const char *const tool_field_names[];
/* For each field, the set of roles that it makes sense for. */
extern const unsigned tool_field_roles[];

#define KEY_FIELDS(X) \
    X(KEY_FIELD_AT, "at") \
    X(KEY_FIELD_RETENTION, "retention") \
    X(KEY_FIELD_SCOPE, "scope") \
    X(KEY_FIELD_SHARED, "shared") \
    X(KEY_FIELD_STORES_ERRORS, "stores_errors") \
    X(KEY_FIELD_REPEAT, "repeat") \
    X(KEY_FIELD_MISMATCH, "mismatch") \
    X(KEY_FIELD_IN_FLIGHT, "in_flight")
enum key_field { KEY_FIELDS(AS_ENUM) KEY_FIELD_COUNT };
extern const char *const key_field_names[];

#define BATCH_FIELDS(X) \
    X(BATCH_FIELD_ITEMS, "items") \
    X(BATCH_FIELD_RESULTS, "results") \
    X(BATCH_FIELD_FAILURES, "failures") \
    X(BATCH_FIELD_ID, "id") \
    X(BATCH_FIELD_INDEX, "index") \
    X(BATCH_FIELD_FAILURE, "failure") \
    X(BATCH_FIELD_PARTIAL_WHEN, "partial_when") \
    X(BATCH_FIELD_REPLY, "reply") \
    X(BATCH_FIELD_FAILED_REPLY, "failed_reply")
enum batch_field { BATCH_FIELDS(AS_ENUM) BATCH_FIELD_COUNT };
extern const char *const batch_field_names[];

#define MOCK_FIELDS(X) \
    X(MOCK_FIELD_STATUS, "status", FOR_ANY) \
    X(MOCK_FIELD_REPLY, "reply", FOR_ANY) \
    X(MOCK_FIELD_TEXT, "text", FOR_ANY) \
    X(MOCK_FIELD_INPUT, "input", FOR_ANY) \
    X(MOCK_FIELD_ERRORS, "errors", FOR_ANY) \
    X(MOCK_FIELD_ID, "id", FOR_WRITES) \
    X(MOCK_FIELD_FIELDS, "fields", FOR_WRITES) \
    X(MOCK_FIELD_RECORD, "record", FOR_WRITES) \
    X(MOCK_FIELD_CASES, "cases", FOR_WRITES) \
    X(MOCK_FIELD_NEEDS, "needs", FOR_WRITES) \
    X(MOCK_FIELD_UPDATES, "updates", FOR_WRITES) \
    X(MOCK_FIELD_NEWEST_FIRST, "newest_first", FOR_LOOKUPS)
enum mock_field { MOCK_FIELDS(AS_ENUM) MOCK_FIELD_COUNT };
extern const char *const mock_field_names[];
extern const unsigned mock_field_roles[];

/* The parts of the request come first. */
#define SAMPLE_FIELDS(X) \
    X(SAMPLE_FIELD_PATH, "path") \
    X(SAMPLE_FIELD_QUERY, "query") \
    X(SAMPLE_FIELD_HEADER, "header") \
    X(SAMPLE_FIELD_META, "meta") \
    X(SAMPLE_FIELD_BODY, "body") \
    X(SAMPLE_FIELD_FORM, "form") \
    X(SAMPLE_FIELD_OTHER_SCOPE, "other_scope")
enum sample_field { SAMPLE_FIELDS(AS_ENUM) SAMPLE_FIELD_COUNT };
extern const char *const sample_field_names[];

#define CASE_FIELDS(X) \
    X(CASE_FIELD_WHEN, "when") \
    X(CASE_FIELD_RECORD, "record")
enum case_field { CASE_FIELDS(AS_ENUM) CASE_FIELD_COUNT };
extern const char *const case_field_names[];

#define ERROR_FIELDS(X) \
    X(ERROR_FIELD_STATUS, "status") \
    X(ERROR_FIELD_REPLY, "reply")
enum error_field { ERROR_FIELDS(AS_ENUM) ERROR_FIELD_COUNT };
extern const char *const error_field_names[];
extern const char *const refusal_names[];

#define ANSWER_FIELDS(X) \
    X(ANSWER_FIELD_COMMITTED, "committed") \
    X(ANSWER_FIELD_IN_FLIGHT, "in_flight") \
    X(ANSWER_FIELD_NOT_EXECUTED, "not_executed")
enum answer_field { ANSWER_FIELDS(AS_ENUM) ANSWER_FIELD_COUNT };
extern const char *const answer_field_names[];

extern const char *const contract_method_names[];
extern const char *const selector_source_names[];
extern const char *const repeats_names[]; /* from REPEATS_MEANT on */
extern const char *const key_repeat_names[];
extern const char *const key_mismatch_names[];
extern const char *const key_in_flight_names[];
