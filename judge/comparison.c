#include "judge/comparison.h"

#include <math.h>
#include <stdlib.h>

#define SEVERAL (NOWHERE - 1)

/* Numbers are left out, since each table may count from 1. */
static void note_first_seen(struct origins *origins, const struct field_facts *fields, size_t place)
{
    for (size_t i = 0; i < fields->count; i++) {
        struct digest value = digest_number(fields->items[i].value);
        unsigned traits = fields->items[i].traits;
        if (traits & (TRAIT_ID | TRAIT_RANDOM | TRAIT_FINE_TIME) && !(traits & TRAIT_NUMBER) &&
            map_get(&origins->first_seen, value) == NOWHERE)
            map_put(&origins->first_seen, value, place);
    }
}

static struct digest field_of(const struct attempt *write, uint64_t name, uint64_t value)
{
    return (struct digest){ write->tool->id.high ^ name ^ (value * 3), write->tool->id.low };
}

static void note_receiver(struct map *receivers, struct digest field, size_t operation)
{
    size_t earlier = map_get(receivers, field);
    map_put(receivers, field, earlier == NOWHERE || earlier == operation ? operation : SEVERAL);
}

struct finish {
    uint64_t order;
    size_t attempt;
};

static int by_order(const void *a, const void *b)
{
    uint64_t left = ((const struct finish *)a)->order, right = ((const struct finish *)b)->order;
    return (left > right) - (left < right);
}

static size_t *find_stretches(const struct history *history, const struct linking *linking)
{
    struct finish *finishes = xcalloc(history->attempt_count, sizeof(*finishes));
    size_t *stretches = xcalloc(history->attempt_count, sizeof(*stretches));
    size_t count = 0, stretch = 0, running = NOWHERE;
    for (size_t i = 0; i < history->attempt_count; i++)
        if (history->attempts[i].fate == FATE_ACCEPTED)
            finishes[count++] = (struct finish){ history->attempts[i].finished, i };
    qsort(finishes, count, sizeof(*finishes), by_order);
    for (size_t i = 0; i < count; i++) {
        size_t attempt = finishes[i].attempt, operation = linking->placements[attempt].operation;
        const struct write_reading *reading = history->attempts[attempt].reading;
        if (operation != running && !(reading && (reading->telemetry || reading->is_report))) {
            running = operation;
            stretch++;
        }
        stretches[attempt] = stretch;
    }
    free(finishes);
    return stretches;
}

struct origins origins_find(const struct history *history, const struct linking *linking)
{
    struct origins origins = { history, linking, .stretches = find_stretches(history, linking) };
    struct map key_owners = { 0 };
    for (size_t i = 0; i < history->attempt_count; i++) {
        const struct attempt *write = &history->attempts[i];
        if (!write->reading)
            continue;
        const struct field_facts *reply = &write->reading->reply;
        note_first_seen(&origins, &write->reading->request, 2 * i);
        /* A tool that sends writes of its own only passes on what they got. */
        if (!write->wraps)
            note_first_seen(&origins, reply, 2 * i + 1);
        /* A key that is used again replays the reply of the operation that had it first. */
        size_t operation = map_get(&key_owners, write->key);
        if (operation == NOWHERE)
            map_put(&key_owners, write->key, operation = linking->placements[i].operation);
        for (size_t f = 0; f < reply->count; f++) {
            const struct field_fact *field = &reply->items[f];
            if (!(field->traits & (TRAIT_ID | TRAIT_RANDOM | TRAIT_FINE_TIME)))
                continue;
            note_receiver(&origins.receivers, field_of(write, field->name, 0), operation);
            note_receiver(&origins.receivers, field_of(write, field->name, field->value),
                          operation);
        }
    }
    map_release(&key_owners);
    return origins;
}

void origins_release(struct origins *origins)
{
    map_release(&origins->first_seen);
    map_release(&origins->receivers);
    free(origins->stretches);
}

static const struct attempt *attempt_at(const struct attempt_pair *pair, size_t index)
{
    return &pair->origins->history->attempts[index];
}

/* Whether the clean run had this field with another value. */
static bool is_new_in_run(const struct field_facts *usual, const struct field_fact *field)
{
    return field_facts_named(usual, field->name).count && !field_facts_have(usual, field);
}

static enum change change_in(const struct field_facts *fields, const struct field_facts *other)
{
    enum change worst = CHANGE_NONE;
    for (size_t i = 0; i < fields->count; i++) {
        unsigned traits = fields->items[i].traits;
        enum change change = traits & TRAIT_PER_CALL ? CHANGE_PER_CALL
                             : traits & TRAIT_RANDOM ? CHANGE_RANDOM
                                                     : CHANGE_CONTENT;
        if (!(traits & TRAIT_HEADER) && change > worst &&
            !field_facts_have(other, &fields->items[i]))
            worst = change;
    }
    return worst;
}

static enum change change_between(const struct attempt *earlier, const struct attempt *later)
{
    const struct field_facts *before = &earlier->reading->request,
                             *after = &later->reading->request;
    if (digest_same(earlier->payload, later->payload))
        return CHANGE_NONE;
    if (earlier->place != later->place || before->partial || after->partial)
        return CHANGE_CONTENT;
    enum change added = change_in(after, before), removed = change_in(before, after);
    enum change change = added > removed ? added : removed;
    /* The order or length of a list differs, which single fields do not show. */
    return change == CHANGE_NONE ? CHANGE_CONTENT : change;
}

static enum candidate candidate_of(const struct attempt_pair *pair, const struct field_fact *field)
{
    size_t origin = map_get(&pair->origins->first_seen, digest_number(field->value));
    bool from_tool = origin != NOWHERE && origin % 2;
    if (field->traits & TRAIT_KEY)
        return CANDIDATE_LIKELY;
    if (from_tool || field->traits & (TRAIT_HOLDER | TRAIT_TIME | TRAIT_COMPUTED))
        return CANDIDATE_NONE;
    bool is_new = field->traits & (TRAIT_ID | TRAIT_RANDOM) && pair->usual &&
                  is_new_in_run(&pair->usual->reading->request, field);
    bool is_id = field->traits & TRAIT_ID && !(field->traits & (TRAIT_HEADER | TRAIT_PER_CALL));
    if (is_new)
        return is_id ? CANDIDATE_LIKELY : CANDIDATE_WEAK;
    return is_id ? CANDIDATE_WEAK : CANDIDATE_NONE;
}

struct requests_compared compare_requests(const struct attempt_pair *pair)
{
    const struct attempt *earlier = attempt_at(pair, pair->earlier),
                         *later = attempt_at(pair, pair->later);
    struct requests_compared compared = { .change = change_between(earlier, later) };
    unsigned best = 0;
    for (size_t i = 0; i < later->reading->request.count; i++) {
        const struct field_fact *field = &later->reading->request.items[i];
        enum candidate candidate = field_facts_have(&earlier->reading->request, field)
                                       ? candidate_of(pair, field)
                                       : CANDIDATE_NONE;
        if (candidate == CANDIDATE_NONE)
            continue;
        compared.kept += field->name;
        unsigned rank = 4 * candidate + (field->traits & TRAIT_KEY ? 2 : 0) +
                        (field->traits & TRAIT_RANDOM ? 1 : 0);
        if (rank > best) {
            best = rank;
            compared.candidate = candidate;
            compared.key = field->name;
        }
    }
    return compared;
}

/* The state of compare_replies. The deliveries are in the order in which the tool finished them. */
struct comparing {
    const struct attempt_pair *pair;
    const struct attempt *first, *second;
    bool undisturbed;
    uint64_t other_id; /* the name of an id that differs, besides the effect's */
    struct replies_compared found;
};

/* A counter may pass some number of the request by chance, as the clean run then shows. */
static bool is_supplied(const struct comparing *comparing, const struct field_fact *field)
{
    const struct attempt *usual = comparing->pair->usual;
    struct field_facts before = usual && field->traits & TRAIT_COUNTER
                                    ? field_facts_named(&usual->reading->reply, field->name)
                                    : (struct field_facts){ 0 };
    return field->traits & TRAIT_SUPPLIED &&
           (!before.count || field_facts_show(&before, TRAIT_SUPPLIED));
}

/* Whether the value may have been made for this operation: the agent did not supply it, and no
 * other operation had it before or got it too. */
static bool may_be_own(const struct comparing *comparing, const struct field_fact *field)
{
    const struct origins *origins = comparing->pair->origins;
    const struct placement *placements = origins->linking->placements;
    size_t origin = map_get(&origins->first_seen, digest_number(field->value));
    bool seen_before =
        origin != NOWHERE &&
        placements[origin / 2].operation != placements[comparing->pair->later].operation &&
        !digest_same(origins->history->attempts[origin / 2].key, comparing->first->key);
    return !(field->traits & (TRAIT_HOLDER | TRAIT_COMPUTED)) && !is_supplied(comparing, field) &&
           !seen_before &&
           map_get(&origins->receivers, field_of(comparing->first, field->name, field->value)) !=
               SEVERAL;
}

/* Whether another operation, in this run or the clean one, got another value in that field. */
static bool is_made_anew(const struct comparing *comparing, const struct field_fact *field)
{
    const struct attempt *usual = comparing->pair->usual;
    return (usual && is_new_in_run(&usual->reading->reply, field)) ||
           map_get(&comparing->pair->origins->receivers,
                   field_of(comparing->first, field->name, 0)) == SEVERAL;
}

/* Whether an id that the clean run got too is a constant. A reset may hand out ch_1 or 101 again,
 * and other numbers as well, if the reply is plainly of a new record. */
static bool is_constant(const struct comparing *comparing, const struct field_fact *field)
{
    const struct attempt *usual = comparing->pair->usual, *write = comparing->first;
    bool is_early =
        fmod(field->number, 10) <= (double)comparing->pair->origins->history->call_count;
    bool may_recur =
        field->traits & TRAIT_COUNTER && (is_early || write->created || write->reading->echoes);
    return usual && !may_recur && field_facts_have(&usual->reading->reply, field) &&
           !digest_same(usual->key, write->key);
}

static void note_shared_value(struct comparing *comparing, const struct field_fact *field)
{
    if (!may_be_own(comparing, field))
        return;
    unsigned traits = field->traits;
    /* What was there before the call has ids and times of its own, which no call changes. */
    bool is_evidence = comparing->first->reading->about_existing
                           ? traits & TRAIT_MAIN && !(traits & TRAIT_LISTED)
                           : traits & (TRAIT_ID | TRAIT_RANDOM | TRAIT_FINE_TIME);
    comparing->found.replayed |= is_evidence && is_made_anew(comparing, field);
    comparing->found.same_id |= traits & TRAIT_EFFECT_ID && !is_constant(comparing, field) &&
                                !comparing->first->effect_unsure &&
                                !comparing->second->effect_unsure;
}

static void note_difference(struct comparing *comparing, uint64_t name, bool is_effect)
{
    struct replies_compared *found = &comparing->found;
    if (!comparing->undisturbed) {
        found->disturbed = true;
        return;
    }
    if (is_effect || !found->second_effect)
        found->field = name;
    found->second_effect |= is_effect;
    found->changed = true;
}

/* A step of 1 is left out, since any tally of calls takes it. */
static bool request_asks_for(const struct attempt *write, double step)
{
    const struct field_facts *request = &write->reading->request;
    for (size_t i = 0; i < request->count && step != 1; i++)
        if (field_is_amount(&request->items[i]) &&
            fabs(fabs(request->items[i].number) - step) < step * 1e-9)
            return true;
    return false;
}

static double sum_of(struct field_facts fields)
{
    double sum = 0;
    for (size_t i = 0; i < fields.count; i++)
        sum += fields.items[i].number;
    return sum;
}

static void compare_numbers(struct comparing *comparing, struct field_facts first,
                            struct field_facts second)
{
    unsigned traits = first.items->traits;
    double before = sum_of(first), after = sum_of(second), step = fabs(after - before);
    if (step == 0) {
        comparing->found.same_state |= (traits & TRAIT_QUANTITY) != 0;
        return;
    }
    /* "3 rows", and then "0 rows", is a second delivery that found nothing to do. */
    if (after == 0 && !(traits & TRAIT_BALANCE))
        return;
    /* 1 and then 2 may be a tally of calls. */
    bool doubled = after == 2 * before && before != 1;
    if (traits & TRAIT_QUANTITY || doubled || request_asks_for(comparing->second, step))
        note_difference(comparing, first.items->name, true);
    else if (step == floor(step))
        note_difference(comparing, first.items->name, false);
}

/* A limit or a duration is no noise if each delivery, the clean run's too, moves it by what the
 * request says. */
static bool moves_as_asked(const struct comparing *comparing, struct field_facts first,
                           struct field_facts second)
{
    const struct attempt *usual = comparing->pair->usual;
    double step = fabs(sum_of(second) - sum_of(first));
    return usual && request_asks_for(comparing->second, step) &&
           fmod(sum_of(first) -
                    sum_of(field_facts_named(&usual->reading->reply, first.items->name)),
                step) == 0;
}

static size_t count_with(struct field_facts fields, unsigned traits)
{
    size_t count = 0;
    for (size_t i = 0; i < fields.count; i++)
        count += (fields.items[i].traits & traits) != 0;
    return count;
}

/* A word such as the A7 of a sheet's row, which may tell where the effect went. */
static bool is_serial(const struct field_fact *field)
{
    return (field->traits & (TRAIT_COUNTER | TRAIT_NUMBER | TRAIT_ID | TRAIT_PER_CALL |
                             TRAIT_COMPUTED)) == TRAIT_COUNTER;
}

/* Compares the fields that have one name in both replies. */
static void compare_named(struct comparing *comparing, struct field_facts first,
                          struct field_facts second)
{
    unsigned traits = first.items->traits;
    bool shared = false;
    for (size_t i = 0; i < first.count; i++)
        if (field_facts_have(&second, &first.items[i])) {
            shared = true;
            note_shared_value(comparing, &first.items[i]);
        } else if (comparing->first->tool->idempotent && is_serial(&first.items[i])) {
            note_difference(comparing, first.items->name, false);
        }
    if (traits & TRAIT_PER_CALL && traits & TRAIT_NUMBER &&
        moves_as_asked(comparing, first, second))
        note_difference(comparing, first.items->name, false);
    if (traits & TRAIT_PER_CALL)
        return;
    size_t supplied = count_with(first, TRAIT_SUPPLIED);
    if ((supplied && count_with(second, TRAIT_SUPPLIED) > supplied) ||
        (traits & TRAIT_SWITCH && !shared))
        note_difference(comparing, first.items->name, true);
    else if (traits & TRAIT_ID && second.count > first.count)
        note_difference(comparing, first.items->name, false);
    else if (traits & TRAIT_NUMBER && !(traits & TRAIT_ID))
        compare_numbers(comparing, first, second);
    /* A PUT may give new ids to all the items of a list that it replaces. */
    bool replaced = comparing->first->tool->idempotent && traits & TRAIT_LISTED;
    if (traits & TRAIT_ID && !shared && !replaced && !(traits & TRAIT_SUPPLIED))
        comparing->other_id = first.items->name;
}

/* A thing that was there before shows by its balance, or by the quantities that it lists, that the
 * second delivery did not add to it. */
static bool shows_running_total(const struct write_reading *reading)
{
    bool shown = false;
    for (size_t i = 0; i < reading->reply.count; i++) {
        unsigned traits = reading->reply.items[i].traits;
        shown |= (traits & TRAIT_BALANCE && !(traits & TRAIT_SUPPLIED)) ||
                 (reading->about_existing && traits & TRAIT_QUANTITY && traits & TRAIT_LISTED);
    }
    return shown;
}

/* A total that stays says nothing of a write, such as a reminder, that would never have moved it.
 */
static bool asks_to_move(const struct field_facts *request)
{
    return field_facts_have_amount(request) &&
           field_facts_show(request, TRAIT_QUANTITY | TRAIT_PRICE | TRAIT_RELATIVE);
}

static bool says_created(const struct attempt *write)
{
    const struct field_facts *reply = &write->reading->reply;
    bool says = write->created;
    for (size_t i = 0; i < reply->count; i++)
        says |= (reply->items[i].traits & (TRAIT_CREATED | TRAIT_TIME)) == TRAIT_CREATED;
    return says;
}

struct replies_compared compare_replies(const struct attempt_pair *pair)
{
    const struct attempt *earlier = attempt_at(pair, pair->earlier),
                         *later = attempt_at(pair, pair->later);
    bool in_order = earlier->finished <= later->finished;
    const size_t *stretches = pair->origins->stretches;
    struct comparing comparing = { pair, in_order ? earlier : later, in_order ? later : earlier,
                                   .undisturbed =
                                       stretches[pair->earlier] == stretches[pair->later] };
    const struct field_facts *first = &comparing.first->reading->reply,
                             *second = &comparing.second->reading->reply;
    for (size_t i = 0; i < first->count;) {
        struct field_facts named = field_facts_named(first, first->items[i].name);
        struct field_facts again = field_facts_named(second, first->items[i].name);
        if (named.count && again.count)
            compare_named(&comparing, named, again);
        i += named.count;
    }
    struct replies_compared found = comparing.found;
    if (digest_present(earlier->effect) && digest_present(later->effect) &&
        !digest_equal(earlier->effect, later->effect))
        return (struct replies_compared){ .second_effect = true };
    if (comparing.other_id && !found.second_effect) {
        found.changed = true;
        found.field = comparing.other_id;
        found.second_effect = !found.replayed && !found.same_id && !later->tool->idempotent &&
                              !later->reading->may_set;
    }
    found.same_state &= asks_to_move(&later->reading->request);
    found.replayed |=
        field_facts_show(second, TRAIT_REPLAY) && !field_facts_show(first, TRAIT_REPLAY);
    found.by_total = !found.replayed && found.same_state && shows_running_total(later->reading);
    found.replayed |= found.by_total;
    found.recognised = says_created(comparing.first) && !says_created(comparing.second);
    /* The first of the two may itself be a retry. */
    const struct attempt *plain = pair->usual ? pair->usual : comparing.first;
    found.objects =
        comparing.second->reading->says_done_before && !plain->reading->says_done_before;
    return found;
}
