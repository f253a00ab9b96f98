contract: 1
name: shop
tools:
  pay:
    http: POST /payments
    identity: [body.order]
    ignore: [body.sent_at]
    effect_id: reply.id
    key: {at: header.Idempotency-Key, retention: 24h, mismatch: reject, in_flight: conflict}
    not_executed: [400, 429]
    settles_within: 30s
    redact: [body.card]
  receipt:
    http: GET /receipts/{key}
    looks_up: pay
    by: {path.key: header.Idempotency-Key}
    evidence: authoritative
    state: reply.status
    answers: {committed: settled, in_flight: processing, not_executed: none}
  send_mail:
    mcp: send_mail
