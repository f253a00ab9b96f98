#include "simulator/history.h"

#include <stdlib.h>

void history_release(struct history *history)
{
    free(history->attempts);
    free(history->sightings);
    *history = (struct history){ 0 };
}
