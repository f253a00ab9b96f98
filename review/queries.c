#include "judge/queries.h"
#include "review/trace.h"

#include <stdlib.h>

void trace_set_queries_aside(struct trace *trace)
{
    struct history *history = &trace->history;
    bool *is_query = queries_find(history);
    size_t kept = 0;
    for (size_t i = 0; i < history->attempt_count; i++)
        if (is_query[i])
            *ARRAY_PUSH(trace->queries, trace->query_count) = history->attempts[i].tool;
        else
            trace->details[kept++] = trace->details[i];
    trace->lookups += trace->query_count;
    if (trace->query_count)
        history_remove(history, is_query);
    free(is_query);
}
