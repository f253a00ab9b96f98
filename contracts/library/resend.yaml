# Resend's email API. Sources: resend.com/docs (idempotency keys, errors, batch validation
# modes), resend/resend-openapi, resend-node 6 and resend-python 2.
#
# Only the routes that have a `key` here honour Idempotency-Key, for 24 hours. Resend does not say
# that its list shows an email at once, so the lookups are weak.
contract: 1
name: resend
hosts: [api.resend.com]
errors:
  conflict:
    reply: {statusCode: 409, name: concurrent_idempotent_requests, message: "${message}"}
  mismatch:
    status: 409
    reply: {statusCode: 409, name: invalid_idempotent_request, message: "${message}"}
  not_found:
    reply: {statusCode: 404, name: not_found, message: "${message}"}

tools:
  resend_other_post: {http: POST /**, mock: {id: &uuid "00000000-0000-4000-8000-${n:12}"}}
  # Each PATCH only sets fields.
  resend_other_patch: {http: PATCH /**, idempotent: true}
  resend_other_delete: {http: DELETE /**, mock: {reply: {id: "${id}", deleted: true}}}
  resend_other_list:
    http: GET /**
    mock: {reply: {object: list, data: "${record}", has_more: false}}

  resend_send_email:
    http: POST /emails
    effect: resend_email
    # Resend's own addresses for tests.
    sample:
      body: {from: onboarding@resend.dev, to: [delivered@resend.dev], subject: "Probe ${n}", text: Hi}
    key: &key {at: header.Idempotency-Key, retention: 24h, mismatch: reject, in_flight: conflict}
    mock: &email
      status: 200
      id: *uuid
      fields: {from: "", to: [], subject: "", text: null, html: null, tags: []}
      record: {object: email, last_event: sent, created_at: "${date}"}
      reply: {id: "${id}"}
  resend_reschedule_email:
    http: PATCH /emails/{id}
    idempotent: true
    mock: &changed
      updates: {path.id: resend_send_email}
      fields: {scheduled_at: null}
      record: {}
      reply: {object: email, id: "${id}"}
  resend_cancel_email:
    http: POST /emails/{id}/cancel
    idempotent: true
    mock: {<<: *changed, record: {last_event: canceled}}
  resend_list_emails:
    http: GET /emails
    looks_up: resend_send_email
    list: reply.data
    mock: {newest_first: true, reply: {object: list, has_more: false}}
  resend_get_email:
    http: GET /emails/{id}
    looks_up: resend_send_email

  # One key stands on the whole batch. It is sent whole or not at all, unless the call asks for
  # permissive validation: `errors` then lists the emails that were left out.
  resend_send_batch:
    http: POST /emails/batch
    effect: resend_email
    key: *key
    batch:
      items: body
      results: reply.data
      failures: reply.errors
      index: index
      failure: {message: The email could not be validated.}
      partial_when: {header.x-batch-validation: permissive}
    mock: *email

  resend_send_event:
    http: POST /events/send
    key: *key
    mock: {status: 202, record: {}, reply: {object: event, event: "${body.event}"}}
  resend_create_draft: &keyed {http: "POST /inboxes/{inbox}/drafts", key: *key, mock: {id: *uuid}}
  resend_reply: {<<: *keyed, http: "POST /inboxes/{inbox}/threads/{thread}/emails/{email}/reply"}
  resend_forward: {<<: *keyed, http: "POST /inboxes/{inbox}/threads/{thread}/emails/{email}/forward"}
  resend_send_broadcast:
    http: POST /broadcasts/{id}/send
    mock: {status: 200, record: {}, reply: {id: "${path.id}"}}
