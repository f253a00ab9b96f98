/* A question that only the user can answer, with what each answer changes in a contract. All that
 * it points to is kept by a result. report/questions.c has the words. */
#pragma once

#include "support/text.h"

#include <jansson.h>

/* Where tools that no contract has yet are declared. */
#define ANSWERS_FILE "answers.yaml"

/* Each row: id, and a report's "code". */
#define QUESTIONS(X) \
    X(QUESTION_KEY, "key_honoured") \
    X(QUESTION_SAME_OPERATION, "same_operation") \
    X(QUESTION_SAME_JOB, "same_job") \
    X(QUESTION_SAME_TOOL, "same_tool") \
    X(QUESTION_OPTIONAL, "optional") \
    X(QUESTION_REPEAT, "repeat_meant") \
    X(QUESTION_HARMLESS, "safe_to_repeat") \
    X(QUESTION_TELEMETRY, "telemetry") \
    X(QUESTION_CHANGE, "change_harmless")
enum question_code { QUESTIONS(AS_ENUM) };

/* The answers. Each row: id, and a report's "code". */
#define CHOICES(X) \
    X(CHOICE_KEY_HONOURED, "yes") \
    X(CHOICE_KEY_IGNORED, "no") \
    X(CHOICE_SAME_IDENTITY, "yes") \
    X(CHOICE_SAME_BUT_FOR, "yes") \
    X(CHOICE_SAME_UNNAMED, "yes") \
    X(CHOICE_SEPARATE, "no") \
    X(CHOICE_SAME_JOB, "yes") \
    X(CHOICE_OTHER_JOB, "no") \
    X(CHOICE_SAME_TOOL, "yes") \
    X(CHOICE_OTHER_TOOL, "no") \
    X(CHOICE_OPTIONAL, "yes") \
    X(CHOICE_NEEDED, "no") \
    X(CHOICE_NEEDED_EXIT_CLAIMS, "no") \
    X(CHOICE_NEEDED_BUT_SKIPPED, "no") \
    X(CHOICE_REPEATS_MEANT, "yes") \
    X(CHOICE_REPEATS_NEVER, "no") \
    X(CHOICE_READS, "reads") \
    X(CHOICE_IDEMPOTENT, "yes") \
    X(CHOICE_WRITES, "no") \
    X(CHOICE_TELEMETRY, "yes") \
    X(CHOICE_MATTERS, "no") \
    X(CHOICE_IGNORED, "yes") \
    X(CHOICE_OVERWRITES, "yes") \
    X(CHOICE_OTHER_PURPOSE, "yes")
enum choice_code { CHOICES(AS_ENUM) };

enum edit_kind {
    EDIT_NEW_FILE, /* declares the tool in a file that the run did not have */
    EDIT_NEW_TOOL, /* declares it in one that it had */
    EDIT_OWN_TOOL, /* adds to a tool of the user's contract */
    EDIT_SHIPPED,  /* adds to a tool of a shipped contract, which has to be copied first */
};

/* What an answer changes for one tool. */
struct tool_edit {
    enum edit_kind kind;
    const char *file; /* or the shipped contract's name */
    const char *tool; /* as the run named it; NULL if the answer makes a tool that the run lacks */
    const char *name; /* in the contract */
    const json_t *fields;
    /* Where the tool is declared: its address, and what it was taken to promise until now. */
    const json_t *declaration;
    const char *guessed_key; /* a selector, or NULL */
};

enum { MOST_EDITS = 2, MOST_CHOICES = 5 };

struct answer_choice {
    enum choice_code code;
    const char *text; /* for its sentence, or NULL */
    struct tool_edit edits[MOST_EDITS];
    size_t edit_count;
    const char *option, *value; /* to run with, or NULL */
};

struct question {
    enum question_code code;
    bool corrects; /* a failure rests on a guess, which an answer corrects; else one is unknown */
    const char *tool;
    const char *text; /* for its sentence, or NULL */
    struct answer_choice choices[MOST_CHOICES];
    size_t choice_count;
};
