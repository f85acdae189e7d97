#!/usr/bin/env bash
# Serve a checkpoint on a free port for as long as one command runs, and give it that --server.
# Usage: with_server.sh FRANKA_VLA CHECKPOINT COMMAND [its options]
set -euo pipefail
franka_vla=$1 checkpoint=$2
shift 2

exec {output}< <(exec "$franka_vla" serve "$checkpoint" --port 0)
server=$!
trap 'kill "$server" 2>/dev/null; wait' EXIT
read -r -u "$output" announcement
"$franka_vla" "$@" --server "${announcement##* }"
