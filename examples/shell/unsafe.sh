#!/bin/sh
# Files an issue. curl sends it again after a timeout or a 5xx, though the first may have run.
curl --fail --silent --show-error --max-time 0.5 --retry 1 \
    --header 'Content-Type: application/json' \
    --data '{"title": "Login page is slow"}' \
    "$RETRYTRAP_URL/issues"
