# What the counting upstream, upstream.py, promises.
contract: 1
name: office
tools:
  add_note:
    http: POST /notes
    effect: reminder
  add_task:
    http: POST /tasks
    effect: reminder
  pay:
    http: POST /payments
    key: {at: header.Idempotency-Key, mismatch: reject}
  receipt:
    http: GET /receipts/{key}
    looks_up: pay
    by: {path.key: header.Idempotency-Key}
    evidence: authoritative
    state: reply.status
    answers: {committed: settled, in_flight: processing, not_executed: none}
