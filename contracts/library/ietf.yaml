# Any service that follows draft-ietf-httpapi-idempotency-key-header (the editors' copy of February
# 2025) on every POST and PATCH. Use it only where the service's own documentation says so.
#
# The draft leaves it to the service how long a key is kept. This contract takes it to outlast an
# episode; if it may not, copy this file and give a retention. The mock does not insist on a key,
# nor on the quotes that the draft puts around one.
contract: 1
name: ietf
errors:
  conflict:
    reply: {type: "about:blank", title: Conflict, status: 409, detail: "${message}"}
  mismatch:
    status: 422
    reply: {type: "about:blank", title: Unprocessable Content, status: 422, detail: "${message}"}

tools:
  ietf_post:
    http: POST /**
    # A finished request's result is replayed, whether success or error.
    key: &key
      {at: header.Idempotency-Key, stores_errors: true, mismatch: reject, in_flight: conflict}
  ietf_patch:
    http: PATCH /**
    key: *key
