#include "proxy/inject/fault.h"

#define AS_SYMPTOM_NAME(id, name, status, phrase) name,
#define AS_STATUS(id, name, status, phrase) status,
#define AS_PHRASE(id, name, status, phrase) phrase,

const char *const symptom_names[] = { SYMPTOMS(AS_SYMPTOM_NAME) NULL };

int symptom_status(enum symptom symptom)
{
    static const int statuses[] = { SYMPTOMS(AS_STATUS) };
    return statuses[symptom];
}

const char *symptom_phrase(enum symptom symptom)
{
    static const char *const phrases[] = { SYMPTOMS(AS_PHRASE) };
    return phrases[symptom];
}

unsigned default_symptoms(const struct tool *tool)
{
    (void)tool;
    return BIT(SYMPTOM_TIMEOUT) | BIT(SYMPTOM_RESET) | BIT(SYMPTOM_504);
}

unsigned symptom_worlds(enum symptom symptom, const struct tool *tool)
{
    /* A cut reply shows the real status line, so there has to be one. */
    if (symptom == SYMPTOM_TRUNCATE)
        return BIT(WORLD_COMMIT) | BIT(WORLD_STALE);
    if (symptom_status(symptom) && tool_refuses_with(tool, symptom_status(symptom)))
        return BIT(WORLD_FAIL);
    return ALL_WORLDS;
}

bool treatment_is_fault(enum treatment treatment)
{
    return treatment == TREAT_DROP || treatment == TREAT_WITHHOLD || treatment == TREAT_HOLD;
}
