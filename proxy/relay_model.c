/* The relay and the agent's model: what replay has to know of an episode, and what the trace keeps
 * of its model calls. */
#include "proxy/relay_internal.h"

#include "contracts/model_api.h"

#include <stdlib.h>

struct model_call *live_call_ask_model(struct live_call *live, struct origin *model,
                                       const struct fetch_watcher *watcher, void *context)
{
    struct relay *relay = live->relay;
    struct model_session *session = relay->model;
    if (role_of(live) != ROLE_READ || !is_model_call(live->call))
        return NULL;
    relay->model_in_loop = true;
    if (!relay->injector)
        model_tools_add(&relay->model_tools, live->call);
    if (!session)
        return NULL;
    bool past_fault = !relay->injector || relay->faulted_count || relay->side_fault;
    if (past_fault)
        model_session_set_sample(session, relay->settings.sample);
    live->asks_model = true;
    struct model_call *call = model_call_start(
        session, model, live->call, agent_clock_skipped(relay->settings.clock), watcher, context);
    if (past_fault)
        model_call_note_conversation(call);
    return call;
}

void relay_learn_ids(struct live_call *live, const struct message *reply)
{
    struct model_session *session = live->relay->model;
    if (session && role_of(live) == ROLE_WRITE && call_answer(live->call, reply) == ANSWER_SUCCESS)
        run_values_add_reply(model_session_values(session), live->call, reply);
}

static void note_unused_tools(struct relay *relay)
{
    char *names = model_tools_unused_new(&relay->model_tools);
    if (!names)
        return;
    char *remark = xformat("the model has tools that it was not seen to use in the clean run, so "
                           "they may be untested: %s; check a task that needs them",
                           names);
    relay_remark(relay, remark);
    free(remark);
    free(names);
}

void relay_note_model(struct relay *relay, json_t *note)
{
    if (!relay->model_in_loop)
        return;
    json_object_set_new(note, "model_in_loop", json_true());
    note_unused_tools(relay);
    if (!relay->model)
        return;
    const struct model_tally *tally = model_session_tally(relay->model);
    json_object_set_new(note, "model_calls",
                        json_pack("{s:I,s:I,s:I}", "live", (json_int_t)tally->live, "replayed",
                                  (json_int_t)tally->replayed, "waited",
                                  (json_int_t)tally->waited));
    json_object_set(note, "conversations", tally->conversations);
    if (tally->problem) {
        relay_problem(relay, tally->problem);
        json_object_set_new(note, "model_failed", json_true());
    }
    if (tally->remark)
        relay_remark(relay, tally->remark);
}
