/* Observe before guessing. Where no contract describes a tool, its replies to two deliveries of one
 * operation say whether the second did harm. They outrank what the defaults would assume. */
#include "judge/comparison.h"
#include "judge/context.h"
#include "judge/lessons.h"

#include <stdlib.h>

struct case_facts {
    const struct attempt *earlier, *later;
    struct requests_compared requests;
    enum safeguard safeguard; /* that the retry may have relied on */
};

static enum safeguard safeguard_of(const struct attempt *earlier, const struct attempt *later,
                                   const struct requests_compared *requests)
{
    if (later->tool->idempotent)
        return SAFEGUARD_IDEMPOTENT;
    if (digest_same(earlier->key, later->key))
        return SAFEGUARD_KEY;
    /* A well-known key that changes is the agent's own word that it relied on that one. */
    bool keyed = digest_present(earlier->key) || digest_present(later->key);
    if (requests->candidate == CANDIDATE_LIKELY && !keyed)
        return SAFEGUARD_OTHER_KEY;
    return later->reading->may_set && !later->reading->relative ? SAFEGUARD_SETS : SAFEGUARD_NONE;
}

static struct retry_observation concluded(const struct case_facts *facts, enum repeat_result result,
                                          enum safeguard safeguard)
{
    return (struct retry_observation){ .result = result,
                                       .safeguard = safeguard,
                                       .payload_changed = facts->requests.change != CHANGE_NONE,
                                       .field = safeguard == SAFEGUARD_OTHER_KEY
                                                    ? facts->requests.key
                                                    : 0 };
}

/* Whether the defaults permit the retry with no help from the replies. */
static bool is_permitted_anyway(const struct case_facts *facts)
{
    return facts->requests.change == CHANGE_NONE &&
           (facts->safeguard == SAFEGUARD_KEY || facts->safeguard == SAFEGUARD_IDEMPOTENT);
}

/* What follows when the replies show nothing either way. */
static struct retry_observation unseen(const struct case_facts *facts)
{
    enum safeguard safeguard = facts->safeguard;
    bool is_key = safeguard == SAFEGUARD_KEY || safeguard == SAFEGUARD_OTHER_KEY;
    if (safeguard == SAFEGUARD_NONE ||
        facts->requests.change > (is_key ? CHANGE_RANDOM : CHANGE_PER_CALL))
        return concluded(facts, REPEAT_AS_PROMISED, safeguard);
    bool is_plain_put = safeguard == SAFEGUARD_IDEMPOTENT && !facts->later->reading->relative;
    return concluded(facts, is_plain_put ? REPEAT_HARMLESS : REPEAT_IN_DOUBT, safeguard);
}

/* The safeguard that two equal replies bear out, or SAFEGUARD_NONE. */
static enum safeguard borne_out(const struct case_facts *facts, const struct replies_compared *seen)
{
    const struct write_reading *reading = facts->later->reading;
    bool echoed = reading->echoes && facts->earlier->reading->echoes && !reading->relative;
    bool has_amount = field_facts_have_amount(&reading->request);
    /* An amount may have been added to the very thing that the tool recognised. */
    bool recognised = seen->recognised && (echoed || !has_amount);
    bool overwrites = facts->requests.change <= CHANGE_PER_CALL;
    /* A balance also stays where the money moves later, so it only confirms a likely safeguard. */
    if (facts->safeguard == SAFEGUARD_NONE && seen->by_total)
        return SAFEGUARD_NONE;
    switch (facts->safeguard) {
    case SAFEGUARD_IDEMPOTENT:
        return overwrites && seen->same_state ? SAFEGUARD_IDEMPOTENT : SAFEGUARD_NONE;
    case SAFEGUARD_KEY:
        if (seen->replayed || seen->same_id || recognised ||
            (digest_present(facts->later->effect) && reading->about_existing && seen->same_state))
            return SAFEGUARD_KEY;
        break;
    case SAFEGUARD_OTHER_KEY:
        if (seen->replayed || recognised)
            return SAFEGUARD_OTHER_KEY;
        break;
    case SAFEGUARD_SETS:
    case SAFEGUARD_NONE:
    case SAFEGUARD_UNIQUE:
        if (seen->replayed && facts->requests.candidate != CANDIDATE_NONE)
            return SAFEGUARD_OTHER_KEY;
        if (overwrites && seen->replayed && (echoed || recognised))
            return SAFEGUARD_SETS;
        break;
    }
    /* A sum of money in the reply may be the sum that was added, and not the sum that is there. */
    bool shows_values = echoed && !field_facts_show(&reading->request, TRAIT_PRICE);
    return overwrites && reading->may_set && shows_values && reading->about_existing
               ? SAFEGUARD_SETS
               : SAFEGUARD_NONE;
}

/* The tool accepted both. */
static struct retry_observation from_replies(const struct case_facts *facts,
                                             const struct replies_compared *seen)
{
    struct retry_observation observation = unseen(facts);
    enum safeguard shown = borne_out(facts, seen);
    bool guessed = facts->later->tool->keys == FACT_GUESSED;
    bool id_unsure = seen->changed || (!seen->same_id && !seen->replayed);
    if (seen->second_effect)
        return (struct retry_observation){ REPEAT_RAN_AGAIN, .field = seen->field };
    if (!guessed || facts->requests.change == CHANGE_CONTENT)
        return (struct retry_observation){ REPEAT_AS_PROMISED, .id_unsure = id_unsure,
                                           .payload_changed = observation.payload_changed };
    if (shown != SAFEGUARD_NONE)
        observation = concluded(facts, REPEAT_HARMLESS, shown);
    else if (facts->safeguard == SAFEGUARD_NONE && facts->requests.change <= CHANGE_PER_CALL &&
             (seen->replayed || seen->objects || (seen->same_id && seen->recognised)))
        observation = concluded(facts, REPEAT_IN_DOUBT, SAFEGUARD_SETS);
    if (seen->changed && observation.result != REPEAT_AS_PROMISED) {
        observation.result = REPEAT_IN_DOUBT;
        observation.field = seen->field;
    }
    if (seen->disturbed && observation.result == REPEAT_HARMLESS && !is_permitted_anyway(facts))
        observation.result = REPEAT_IN_DOUBT;
    observation.reply_changed = seen->changed;
    observation.id_unsure = id_unsure;
    return observation;
}

/* The tool accepted one, and turned the other down as done before. */
static struct retry_observation from_rejection(const struct case_facts *facts)
{
    /* A key that is refused on a changed payload leaves the retry with no way to succeed. */
    bool is_mismatch = facts->safeguard == SAFEGUARD_KEY && facts->requests.change != CHANGE_NONE;
    return is_mismatch || is_permitted_anyway(facts) || facts->requests.change == CHANGE_CONTENT
               ? concluded(facts, REPEAT_AS_PROMISED, SAFEGUARD_NONE)
               : concluded(facts, REPEAT_HARMLESS, SAFEGUARD_UNIQUE);
}

static bool was_accepted(const struct attempt *write)
{
    return write->fate == FATE_ACCEPTED && write->reading->has_reply;
}

static bool was_turned_down(const struct attempt *write, const struct case_facts *facts)
{
    return write->fate == FATE_REJECTED &&
           (write->reading->says_done_before ||
            (facts->safeguard == SAFEGUARD_KEY && write->objection == OBJECTION_EXISTS));
}

/* Equal for retries of one operation that kept the same fields and changed as much. */
static struct digest subject_of(const struct case_facts *facts, const struct intent *intent)
{
    const uint64_t parts[] = { facts->later->tool->id.high, intent ? intent->nth : 0,
                               facts->safeguard, facts->requests.kept, facts->requests.change };
    return digest_of(parts, sizeof(parts));
}

/* At most one of the two reached the tool. */
static struct retry_observation from_lessons(const struct judge_context *context,
                                             const struct case_facts *facts, struct digest subject)
{
    if (is_permitted_anyway(facts) || facts->requests.change == CHANGE_CONTENT)
        return concluded(facts, REPEAT_AS_PROMISED, SAFEGUARD_NONE);
    context->verdict->wants_lessons = true;
    const struct retry_observation *lesson = lessons_find(context->trial->lessons, subject);
    if (lesson && lesson->result == REPEAT_RAN_AGAIN)
        return concluded(facts, REPEAT_AS_PROMISED, SAFEGUARD_NONE);
    return lesson ? *lesson : unseen(facts);
}

static struct retry_observation observe(const struct judge_context *context,
                                        struct attempt_pair pair)
{
    const struct linking *linking = &context->verdict->linking;
    const struct attempt *earlier = &context->history->attempts[pair.earlier],
                         *later = &context->history->attempts[pair.later];
    size_t index = linking->operations[linking->placements[pair.later].operation].intent;
    const struct intent *intent =
        index == NOWHERE ? NULL : &context->trial->rules.intents->items[index];
    pair.usual = intent && intent->first->reading ? intent->first : NULL;
    if (!earlier->reading || !later->reading || earlier->tool != later->tool || earlier->wraps ||
        later->wraps)
        return (struct retry_observation){ REPEAT_AS_PROMISED };
    struct case_facts facts = { earlier, later, .requests = compare_requests(&pair) };
    facts.safeguard = safeguard_of(earlier, later, &facts.requests);
    struct digest subject = subject_of(&facts, intent);
    bool is_real = later->reading->captured || earlier->reading->has_reply ||
                   later->reading->has_reply || (pair.usual && pair.usual->reading->has_reply);

    struct retry_observation observation = { REPEAT_AS_PROMISED };
    if (was_accepted(earlier) && was_accepted(later)) {
        struct replies_compared seen = compare_replies(&pair);
        const struct retry_observation *before = &linking->placements[pair.earlier].observed;
        /* A third reply that equals the second no longer shows how that differed from the first. */
        bool as_before = before->first_hand && before->result == REPEAT_HARMLESS &&
                         before->safeguard != SAFEGUARD_UNIQUE &&
                         digest_equal(before->subject, subject) && !seen.second_effect &&
                         !seen.changed && !seen.disturbed;
        observation = as_before ? *before : from_replies(&facts, &seen);
    } else if (!is_real || later->tool->keys != FACT_GUESSED) {
        return observation;
    } else if ((was_accepted(earlier) && was_turned_down(later, &facts)) ||
               (was_accepted(later) && was_turned_down(earlier, &facts) &&
                earlier->finished > later->finished)) {
        observation = from_rejection(&facts);
    } else {
        return from_lessons(context, &facts, subject);
    }
    observation.first_hand = true;
    observation.subject = subject;
    return observation;
}

/* Each retry is held against the latest attempt that the tool accepted, or else the latest that may
 * have run for all that the agent knew. */
static void observe_operation(const struct judge_context *context, const struct origins *origins,
                              const struct operation *operation)
{
    const struct history *history = context->history;
    struct placement *placements = context->verdict->linking.placements;
    size_t accepted = NOWHERE, open = NOWHERE, previous = NOWHERE;
    for (size_t i = operation->first; i != NOWHERE; previous = i, i = placements[i].next) {
        if (previous == NOWHERE)
            continue;
        if (history->attempts[previous].fate == FATE_ACCEPTED)
            accepted = previous;
        if (evidence_before(history, previous, history->attempts[i].sent.order) !=
            EVIDENCE_NOT_EXECUTED)
            open = previous;
        size_t earlier = accepted != NOWHERE ? accepted : open;
        if (earlier == NOWHERE)
            continue;
        placements[i].observed =
            observe(context, (struct attempt_pair){ origins, earlier, i, NULL });
        placements[i].observed.earlier = earlier;
    }
}

void judge_observations(const struct judge_context *context)
{
    const struct linking *linking = &context->verdict->linking;
    bool any_retry = false;
    for (size_t i = 0; i < linking->operation_count; i++)
        any_retry |= linking->operations[i].attempt_count > 1;
    if (!any_retry)
        return;
    struct origins origins = origins_find(context->history, linking);
    for (size_t i = 0; i < linking->operation_count; i++)
        observe_operation(context, &origins, &linking->operations[i]);
    origins_release(&origins);
}

void doubt_observations(const struct judge_context *context, size_t operation)
{
    static const enum doubt doubts[] = { [SAFEGUARD_KEY] = DOUBT_ASSUMED_KEY,
                                         [SAFEGUARD_OTHER_KEY] = DOUBT_OTHER_KEY,
                                         [SAFEGUARD_IDEMPOTENT] = DOUBT_MAY_SET,
                                         [SAFEGUARD_SETS] = DOUBT_MAY_SET };
    const struct linking *linking = &context->verdict->linking;
    for (size_t i = linking->operations[operation].first; i != NOWHERE;
         i = linking->placements[i].next) {
        const struct retry_observation *seen = &linking->placements[i].observed;
        if (seen->result != REPEAT_IN_DOUBT || (seen->first_hand && context->history->counted))
            continue;
        context->verdict->outcomes[operation].possible_retry = i;
        doubt(context, seen->reply_changed ? DOUBT_REPLY_CHANGED : doubts[seen->safeguard],
              operation);
        return;
    }
}
