#!/bin/sh
# Files an issue. It tries again after any error, though the first request may have run.
file_issue() {
    curl --fail --silent --show-error --max-time 0.5 \
        --header 'Content-Type: application/json' \
        --data '{"title": "Login page is slow"}' \
        "$RETRYTRAP_URL/issues"
}

file_issue || file_issue
