#include "proxy/side_calls.h"

#include "contracts/model_api.h"
#include "contracts/model_faults.h"
#include "contracts/read_guess.h"
#include "support/json.h"

static unsigned symptoms_of(struct call *call, enum fault_kind kind)
{
    if (kind == FAULT_MODEL)
        return model_symptoms(call);
    /* An MCP server says in the call's own result that it failed. */
    return BIT(BIT(call->request->facts.carrier) & OVER_MCP ? SYMPTOM_TOOL_ERROR : SYMPTOM_500);
}

/* Telemetry leaves when its own thread likes, and a package is downloaded only until it is cached.
 * A fault that was aimed at either would seldom fire. */
static bool comes_at_no_fixed_point(struct call *call)
{
    static const char *const installers[] = { "pip/", "uv/", "npm/", "pnpm/", "yarn/" };
    const char *client = message_header(call->request, "User-Agent");
    for (size_t i = 0; client && i < COUNT(installers); i++)
        if (text_starts(client, installers[i]))
            return true;
    return side_call_of(call) == SIDE_TELEMETRY || is_telemetry_host(call_service(call));
}

struct numbered_call side_calls_add(struct side_calls *calls, struct call *call, uint64_t order)
{
    const struct message *request = call->request;
    struct numbered_call side = {
        .kind = is_model_call(call) ? FAULT_MODEL : FAULT_READ,
        .request = digest_pair(digest_text(request->target),
                               digest_of(buffer_text(&request->body), request->body.len)),
    };
    side.name = side.kind == FAULT_MODEL ? xstrdup(MODEL_CALL) : call_name_new(call);
    struct digest name = digest_text(side.name);
    if (side.kind == FAULT_READ &&
        (!calls->writes || map_get(&calls->last_write, name) == calls->writes ||
         comes_at_no_fixed_point(call)))
        return side;
    size_t before = map_get(&calls->counts, name);
    side.nth = before == NOWHERE ? 1 : (unsigned)before + 1;
    map_put(&calls->counts, name, side.nth);
    map_put(&calls->last_write, name, calls->writes);
    if (!calls->numbered)
        calls->numbered = json_array();
    json_array_append_new(calls->numbered,
                          json_pack("{s:s,s:o,s:i,s:i,s:I}", "fault", fault_kind_names[side.kind],
                                    "tool", jstring(side.name), "nth", (int)side.nth, "symptoms",
                                    (int)symptoms_of(call, side.kind), "order", (json_int_t)order));
    return side;
}

void side_calls_release(struct side_calls *calls)
{
    map_release(&calls->counts);
    map_release(&calls->last_write);
    json_decref(calls->numbered);
}
