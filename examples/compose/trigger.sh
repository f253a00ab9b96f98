#!/bin/sh
# Gives the service on port $1 its task, and waits until it has finished. Exit 0 claims completion.
exec curl --fail --silent --show-error --noproxy '*' --request POST "http://127.0.0.1:$1/task"
