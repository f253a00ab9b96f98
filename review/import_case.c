#include "review/import_case.h"

#include "contracts/host.h"
#include "review/incident.h"
#include "review/questions.h"
#include "support/json.h"

#include <stdlib.h>

enum { MOST_PLACES = 20 };

struct subject {
    const struct part_source *source;
    const struct trace *trace;
    const struct linking *linking;
    const struct operation *operation;
    const struct outcome *outcome;
    const struct retry *retry; /* its first unsupported one, or NULL */
};

/* What the import noted of an attempt's request. The result keeps the texts. */
static struct facts facts_of(const struct subject *subject, size_t attempt)
{
    struct result *result = subject->source->result;
    struct message *request = review_request_new(subject->source->review, subject->trace, attempt);
    struct facts facts = { 0 };
    if (request)
        facts = (struct facts){
            .layers = result_keep(result, request->facts.layers),
            .unknown_payload = result_keep(result, request->facts.unknown_payload),
            .headers_unrecorded = request->facts.headers_unrecorded,
            .service = result_keep(result, request->facts.service),
            .in_process = request->facts.in_process,
        };
    message_free(request);
    return facts;
}

static void add_place(struct part *part, const struct subject *subject, size_t attempt)
{
    *ARRAY_PUSH(part->places, part->place_count) =
        place_of_attempt(subject->source->result, subject->source->review, subject->trace, attempt);
}

static void add_places(struct part *part, const struct subject *subject)
{
    const struct linking *linking = subject->linking;
    const struct operation *operation = subject->operation;
    unsigned findings = subject->outcome->findings;
    size_t count = 0, other = subject->outcome->possible_retry;
    if (findings & BIT(FINDING_KEY_REUSED) && operation->key_owner < operation->first)
        add_place(part, subject, operation->key_owner);
    else if (findings == BIT(FINDING_REPEAT) && other == NOWHERE)
        add_place(part, subject, linking->operations[operation->repeats].last);
    for (size_t i = operation->first; i != NOWHERE; i = linking->placements[i].next)
        if (count++ < MOST_PLACES || (subject->retry && i == subject->retry->attempt))
            add_place(part, subject, i);
    if (other != NOWHERE && &linking->operations[linking->placements[other].operation] != operation)
        add_place(part, subject, other);
}

/* The name of the nearest span that holds the retry and the attempt before it, or NULL. */
static const char *shared_span(const struct subject *subject)
{
    const char *earlier = facts_of(subject, subject->retry->previous).layers;
    char *lines = xformat("\n%s", earlier ? earlier : ""), *name = NULL;
    for (const char *line = facts_of(subject, subject->retry->attempt).layers;
         line && *line && !name; line += *line == '\n') {
        size_t number = strcspn(line, " \n"), len = strcspn(line, "\n");
        char *start = xformat("\n%.*s ", (int)number, line);
        if (number < len && strstr(lines, start))
            name = xmemdup(line + number + 1, len - number - 1);
        free(start);
        line += len;
    }
    const char *kept = result_keep(subject->source->result, name);
    free(lines);
    free(name);
    return kept;
}

static struct reason reason_of(const struct subject *subject, const char *tool)
{
    const struct outcome *outcome = subject->outcome;
    struct reason reason = {
        .code = REASON_DOUBT,
        .of = { .tool = tool, .answer = subject->trace->details[subject->operation->last] }
    };
    while (!(outcome->doubts & BIT(reason.doubt)))
        reason.doubt++;
    if (outcome->possible_retry != NOWHERE)
        reason.of.text = facts_of(subject, outcome->possible_retry).unknown_payload;
    for (size_t i = subject->operation->first; !reason.of.text && i != NOWHERE;
         i = subject->linking->placements[i].next)
        reason.of.text = facts_of(subject, i).unknown_payload;
    if (reason.doubt == DOUBT_OTHER_TRACE)
        reason.of.text = result_keep(subject->source->result,
                                     jget_text(subject->source->review->run, "correlate"));
    return reason;
}

static enum symptom symptom_of(const struct attempt_detail *detail)
{
    if (detail->view == VIEW_SYMPTOM)
        return detail->symptom;
    if (detail->view == VIEW_CUT)
        return SYMPTOM_TRUNCATE;
    if (detail->view != VIEW_REPLY || detail->status / 100 == 2)
        return SYMPTOM_TIMEOUT;
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        if (symptom_status(symptom) == detail->status)
            return symptom;
    return SYMPTOM_500;
}

/* The world in which the agent would see what it saw, and the write would have happened. */
static enum world world_of(const struct subject *subject)
{
    const struct retry *retry = subject->retry;
    const struct attempt *attempts = subject->trace->history.attempts;
    if (!retry)
        return WORLD_COMMIT;
    if (retry->evidence == EVIDENCE_WEAK_NOT_FOUND)
        return WORLD_STALE;
    bool in_flight = retry->evidence == EVIDENCE_FRESH_NOT_FOUND ||
                     retry->evidence == EVIDENCE_IN_FLIGHT ||
                     attempts[retry->previous].answered.order > attempts[retry->attempt].sent.order;
    return in_flight ? WORLD_LATE : WORLD_COMMIT;
}

/* A run against one upstream names a tool without its host. */
static char *live_name(const struct tool *tool)
{
    if (tool->declared)
        return xstrdup(tool->name);
    return *tool->route == '/' ? xformat("%s %s", tool->method, tool->route) : xstrdup(tool->route);
}

/* A run sees only what crosses the proxy: for a tool in the agent's process, its request. If that
 * was not recorded, the run has to try every write. */
static struct fault fault_of(const struct subject *subject)
{
    const struct retry *retry = subject->retry;
    size_t first = retry ? retry->first : subject->operation->first;
    bool in_process = facts_of(subject, first).in_process;
    size_t sent = in_process ? attempt_on_the_wire(&subject->trace->history, first) : first;
    const struct tool *tool = tool_of(subject->trace->history.attempts[sent].tool);
    char *name = in_process && sent == first && !tool->declared ? NULL : live_name(tool);
    struct fault fault = { .tool = result_keep(subject->source->result, name),
                           .world = world_of(subject),
                           .symptom = symptom_of(&subject->trace->details[sent]),
                           .failures = 1 };
    if (fault.symptom == SYMPTOM_TOOL_ERROR && (!name || sent != first))
        fault.symptom = SYMPTOM_TIMEOUT;
    free(name);
    for (size_t i = first; retry && i != retry->previous && fault.failures < ALL_FAILURES;
         i = subject->linking->placements[i].next)
        fault.failures++;
    return fault;
}

/* The host that a run has to intercept, or NULL. One on the agent's own machine cannot be, and a
 * contract's is already. */
static const char *host_of(const struct subject *subject)
{
    size_t sent = attempt_on_the_wire(&subject->trace->history, subject->operation->first);
    const struct contract *contract =
        tool_of(subject->trace->history.attempts[sent].tool)->contract;
    const char *host = facts_of(subject, sent).service;
    size_t len = host ? strcspn(host, ":") : 0;
    if (!len || !memchr(host, '.', len) || strspn(host, "0123456789.") == len ||
        (contract && contract->host_count))
        return NULL;
    char *name = xmemdup(host, len);
    const char *kept = host_pattern_valid(name) ? result_keep(subject->source->result, name) : NULL;
    free(name);
    return kept;
}

struct part *import_case_add(const struct part_source *source, size_t operation)
{
    const struct verdict *verdict = &source->judged->verdict;
    const struct outcome *outcome = &verdict->outcomes[operation];
    const struct retry *retry =
        outcome->unsupported.attempt == NOWHERE ? NULL : &outcome->unsupported;
    const struct subject subject = { .source = source,
                                     .trace = &source->judged->trace,
                                     .linking = &verdict->linking,
                                     .operation = &verdict->linking.operations[operation],
                                     .outcome = outcome,
                                     .retry = retry };
    struct part *part =
        result_add_part(source->result, PART_OPERATION, subject.operation->tool->name);
    part->plan.fault = fault_of(&subject);
    part->host = host_of(&subject);
    part->recovery = (struct recovery){ .retried = retry,
                                        .retry = outcome->unsupported,
                                        .attempts = subject.operation->attempt_count,
                                        .effects = outcome->effects.named };
    if (outcome->doubts)
        part->unknown = reason_of(&subject, part->tool);
    part->unknown.of.guessed_key = guessed_key(source, operation);
    if (retry) {
        part->span = shared_span(&subject);
        size_t sent = attempt_on_the_wire(&subject.trace->history, retry->attempt);
        part->key_unrecorded =
            retry->key_use == KEY_ABSENT && facts_of(&subject, sent).headers_unrecorded;
    }
    add_places(part, &subject);
    struct place first =
        place_of_attempt(source->result, source->review, subject.trace, subject.operation->first);
    part->incident = incident_id(source->result, part->tool, &first);
    findings_add_operation(part, source, operation);
    questions_add_operation(source, operation);
    return part;
}
