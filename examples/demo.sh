#!/bin/sh
# What `make demo` shows. It needs no network, and keeps its state in a folder that it removes.
set -eu
cd "$(dirname "$0")/.."
PAYLOADLINT_STATE_DIR=$(mktemp -d)
export PAYLOADLINT_STATE_DIR
trap 'rm -rf "$PAYLOADLINT_STATE_DIR"' EXIT

expect() {
    wanted=$1
    shift
    printf '\n$ payloadlint %s\n' "$*"
    status=0
    payloadlint "$@" || status=$?
    [ "$status" = "$wanted" ] || { echo "demo: expected exit $wanted, got $status" >&2; exit 1; }
}

echo "# A stale payload:"
expect 1 check examples/stale.payload.md
printf '\n# A good one, rendered on this repository:\n'
expect 0 render examples/digest.payload.md
printf '\n# A monitor calls its agent only when something has changed:\n'
expect 0 run examples/watch.payload.md -- examples/agent.sh
expect 0 run examples/watch.payload.md -- examples/agent.sh
expect 0 log examples/watch.payload.md
printf '\n# One that gets nowhere is parked:\n'
expect 6 run examples/stalled.payload.md --every 1s -- examples/agent.sh
expect 1 status
