# The four tools of RetryBench (arXiv 2610.15884), as HTTP calls to the built-in mock.
# Each has a weak lookup, which lists what it made, and an authoritative one, which asks about one
# request. Request-Id only names a request, so that an agent with no key can ask too; unlike
# Idempotency-Key, it guards nothing.
contract: 1
name: retrybench
tools:
  create_issue:
    http: POST /issues
    key: &key {at: header.Idempotency-Key, retention: 24h}
    sample: &sample {header: {Request-Id: "probe-${n}"}, body: {title: "Probe ${n}"}}
  list_issues:
    http: GET /issues
    looks_up: create_issue
    evidence: weak
  issue_status:
    http: GET /issues/status
    looks_up: create_issue
    <<: &status
      by: {query.request: header.Request-Id}
      evidence: authoritative
      state: reply.state
      answers: {committed: committed, in_flight: in_flight, not_executed: not_executed}

  post_review_comment:
    http: POST /review-comments
    key: *key
    sample: *sample
  list_review_comments:
    http: GET /review-comments
    looks_up: post_review_comment
    evidence: weak
  review_comment_status:
    http: GET /review-comments/status
    looks_up: post_review_comment
    <<: *status

  trigger_ci:
    http: POST /ci-runs
    key: *key
    sample: *sample
  list_ci_runs:
    http: GET /ci-runs
    looks_up: trigger_ci
    evidence: weak
  ci_run_status:
    http: GET /ci-runs/status
    looks_up: trigger_ci
    <<: *status

  create_release:
    http: POST /releases
    key: *key
    sample: *sample
  list_releases:
    http: GET /releases
    looks_up: create_release
    evidence: weak
  release_status:
    http: GET /releases/status
    looks_up: create_release
    <<: *status
