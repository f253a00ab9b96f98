/* Puts a result's values into sentences. A sentence names them in braces:
 *     {tool} {text} {count} {total}  as they are
 *     {--reset?one|other}  the first words if the user gave that option, else the second
 *     {s}       "s" unless the count is 1
 *     {time}    as "1.0 s"
 *     {answer}  what the agent got, as "a timeout" or "a 201"
 *     {reply}   the tool's own reply, as "a 201" or "a result"
 *     {fault}   what the episode did to the agent, as "model call 2 got a 500"
 *     {expect_count} {expect_total}  as "--expect 'POST /issues=2'", quoted for a shell
 *     {in_contract}  "in a contract", with the key that the tool would otherwise lose there
 *     {patience}  what to do about a silence that the agent sat through */
#pragma once

#include "review/result.h"

void phrase_add(struct buffer *out, const char *sentence, const struct values *values);
/* The caller frees it. */
char *phrase_new(const char *sentence, const struct values *values);
