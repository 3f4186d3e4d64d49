#!/usr/bin/env bash
# Shows that four shards, merged, give the figures of one run. Needs GNU parallel and jq.
# The arguments are those of `vibench report`; VIBENCH names the binary.
set -euo pipefail
vibench=${VIBENCH:-$(dirname "$0")/../bin/vibench}
[ $# -gt 0 ] || set -- quick kl --seeds 3
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

"$vibench" report "$@" --out "$work/whole.json" >/dev/null
parallel --halt now,fail=1 --quote "$vibench" report "$@" --shard {}/4 --out "$work/shard-{}.json" ::: 1 2 3 4 >/dev/null
"$vibench" report --from "$work"/shard-*.json --out "$work/merged.json" >/dev/null

without_times() { jq --sort-keys 'del(.. | .seconds?, .seconds_to_target?, .startup_seconds?)' "$1"; }
without_times "$work/whole.json" >"$work/whole.txt"
without_times "$work/merged.json" >"$work/merged.txt"
diff "$work/whole.txt" "$work/merged.txt"
jq --raw-output '"Four shards equal one run, times aside: \(.results | length) fits, \(.kl_methods | length) rows of KL methods."' "$work/merged.json"
