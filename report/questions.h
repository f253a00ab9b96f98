/* A result's questions in words, each answer with the lines to paste and the command to run. */
#pragma once

#include "review/result.h"

/* Lines for one place in one contract. */
struct paste_text {
    char *file;
    const char *tool; /* under which they go; NULL: at the end of the file */
    char *where;      /* the same in words */
    char *lines;
};

struct answer_text {
    const struct answer_choice *facts;
    const char *code; /* yes, no or reads */
    char *sentence;
    struct paste_text pastes[MOST_EDITS];
    size_t paste_count;
    char *command; /* NULL if the answer changes nothing that retrytrap is given */
};

struct question_text {
    const struct question *facts;
    const char *code;
    char *sentence;
    struct answer_text answers[MOST_CHOICES];
    size_t answer_count;
};

struct question_texts {
    struct question_text *items; /* first the `open` ones, which settle an unknown */
    size_t count, open;
};

/* Borrows the result. */
struct question_texts question_texts_of(const struct result *result);
void question_texts_release(struct question_texts *texts);
/* As report.json has them. */
json_t *questions_json(const struct result *result);

/* Its heading: "question", or what a correction is for. */
const char *question_label(const struct question_text *question);
/* Whether the next answer has the same places and command, so that they need to be said once. */
bool answer_goes_as_next(const struct question_text *question, size_t answer);
/* Adds each field as a line behind the margin. A null stands for a field that is left out. */
void fields_add_lines(struct buffer *out, const char *margin, const json_t *fields);
