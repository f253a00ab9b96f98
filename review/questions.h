/* Which question settles which doubt, and which corrects the guess that a failure rests on. */
#pragma once

#include "review/findings.h"

void questions_add_operation(const struct part_source *source, size_t operation);
void questions_add_trace(const struct part_source *source);
