# A payment service for the built-in mock, with a lookup of each strength.
contract: 1
name: payments
tools:
  create_payment:
    http: POST /payments
    redact: [body.card]
    key:
      at: header.Idempotency-Key
      retention: 24h
      mismatch: reject
      in_flight: conflict
    settles_within: 30s
    sample: {body: {amount: 100, order: "probe-${n}"}}

  # Served from an index that lags behind.
  search_payments:
    http: GET /payments/search
    looks_up: create_payment
    evidence: weak
    list: reply.data

  # Never lags, but cannot see a request that is still on its way.
  list_payments:
    http: GET /payments
    looks_up: create_payment
    evidence: fresh
    list: reply.data

  payment_status:
    http: GET /operations/{key}
    looks_up: create_payment
    by: {path.key: header.Idempotency-Key}
    evidence: authoritative
    state: reply.state
    answers: {committed: committed, in_flight: in_flight, not_executed: not_executed}
