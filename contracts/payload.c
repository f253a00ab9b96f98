/* The fingerprints by which two writes are found to ask for the same thing. */
#include "contracts/body.h"
#include "contracts/call_internal.h"
#include "contracts/mail.h"
#include "contracts/route.h"
#include "contracts/value.h"
#include "support/json_digest.h"

#include <stdlib.h>
#include <string.h>

static bool lies_in(const struct call *call, struct selector selector, enum source source)
{
    return selector.source == source || (selector.source == SOURCE_QUERY && source == SOURCE_BODY &&
                                         query_is_body(call->tool, call));
}

/* A key that its own scope names is part of what is written, as a unique name is. */
static bool key_is_content(const struct tool *tool)
{
    for (size_t i = 0; i < tool->key.scope.count; i++)
        if (tool->key.scope.items[i].source == tool->key.at.source &&
            text_equal(tool->key.scope.items[i].name, tool->key.at.name))
            return true;
    return false;
}

/* Of a part of the request less what does not count, or of its bytes if it could not be read.
 * Releases the part. */
static struct digest part_digest(struct call *call, enum source source, struct body *part,
                                 const char *bytes, size_t len)
{
    const struct selectors *ignore = &call->tool->ignore;
    /* A key in the path stays: it also says which resource is written. */
    size_t count = ignore->count +
                   (source != SOURCE_PATH && call_key(call) && !key_is_content(call->tool)),
           omitted_count = 0;
    const char **omitted = NULL;
    for (size_t i = 0; i < count; i++) {
        struct selector at = i < ignore->count ? ignore->items[i] : call->cache->key_at;
        if (!lies_in(call, at, source))
            continue;
        if (!*at.name) {
            body_release(part);
            part->kind = BODY_JSON;
        }
        *ARRAY_PUSH(omitted, omitted_count) = json_find(part->json, at.name).start;
        fields_remove(&part->fields, at.name);
    }
    struct digest content = part->kind == BODY_BYTES ? digest_of(bytes, len)
                            : part->kind == BODY_JSON
                                ? json_digest(part->json, omitted, omitted_count)
                                : fields_digest(&part->fields);
    content = digest_pair(digest_number(part->kind), content);
    free(omitted);
    body_release(part);
    return content;
}

static struct digest path_part(struct call *call)
{
    /* A declared route fixes all of the path but its parameters, which `ignore` may name. */
    json_t *parameters = call->tool->declared ? call_part(call, SOURCE_PATH) : NULL;
    if (!parameters)
        return call->tool->batch_peer ? (struct digest){ 0 } : path_digest(call->request->target);
    char *text = value_text(parameters);
    struct body part = { .kind = BODY_JSON, .json = json_document(text, strlen(text)) };
    struct digest digest = part_digest(call, SOURCE_PATH, &part, "", 0);
    free(text);
    return digest;
}

static struct digest form_part(struct call *call, enum source source, const char *query)
{
    struct body part = { .kind = BODY_FORM };
    if (!fields_read_form(&part.fields, query, strlen(query)))
        body_release(&part);
    return part_digest(call, source, &part, query, strlen(query));
}

static struct digest query_part(struct call *call)
{
    return form_part(call, SOURCE_QUERY, query_is_body(call->tool, call) ? "" : call_query(call));
}

static struct digest body_part(struct call *call)
{
    if (query_is_body(call->tool, call))
        return form_part(call, SOURCE_BODY, call_query(call));
    const struct message *request = call_inflated(call);
    /* Fields are taken out of a form, so that is read again. */
    struct body part = call_body(call)->fields.count ? body_read(request) : *call_body(call);
    return part_digest(call, SOURCE_BODY, &part, buffer_text(&request->body), request->body.len);
}

/* An item asks for the same thing whether it travels alone or in a batch. */
static const struct tool *compared_as(const struct call *call)
{
    return call->tool->batch_peer ? call->tool->batch_peer : call->tool;
}

struct digest call_payload(struct call *call)
{
    if (!digest_present(call->cache->payload)) {
        const struct digest parts[] = { digest_text(compared_as(call)->name), path_part(call),
                                        call_is_mail(call) ? mail_headers_digest(call)
                                                           : query_part(call),
                                        body_part(call) };
        call->cache->payload = digest_of(parts, sizeof(parts));
    }
    return call->cache->payload;
}

struct digest call_identity(struct call *call)
{
    const struct selectors *identity = &call->tool->identity;
    struct digest digest = compared_as(call)->promises.id;
    bool any = false;
    for (size_t i = 0; i < identity->count; i++) {
        json_t *value = call_exact(call, identity->items[i]);
        any = any || (value && !json_is_null(value));
        digest = digest_pair(digest, value_digest(value));
    }
    return any ? digest : (struct digest){ 0 };
}
