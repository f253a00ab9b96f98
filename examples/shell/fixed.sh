#!/bin/sh
# Files an issue once. Every attempt carries the same key, so the server can tell it is a retry.
key=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')

file_issue() {
    curl --fail --silent --show-error --max-time 0.5 \
        --header "Idempotency-Key: $key" \
        --header 'Content-Type: application/json' \
        --data '{"title": "Login page is slow"}' \
        "$RETRYTRAP_URL/issues"
}

file_issue || file_issue
