/* A run's questions, as comments in its draft. */
#pragma once

#include "commands/init/sketch.h"
#include "review/result.h"

/* `tools` maps the name of each tool that no contract describes to its index in the sketch. */
void sketch_questions(struct sketch *sketch, const struct map *tools, const struct result *result);
