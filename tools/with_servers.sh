#!/usr/bin/env bash
# Serve checkpoints on free ports for as long as one command runs, and give it each as a --server.
# Usage: with_servers.sh FRANKA_VLA [NAME=]CHECKPOINT... -- COMMAND [its options]
set -euo pipefail
franka_vla=$1
shift

servers=() options=()
trap 'kill "${servers[@]}" 2>/dev/null; wait' EXIT
while [[ $1 != -- ]]; do
    name=
    if [[ $1 =~ ^([a-z]+)= ]]; then
        name=${BASH_REMATCH[0]}
        # Every server takes this key if it is set, and eval wants it for each by name.
        export "FRANKA_VLA_API_KEY_${BASH_REMATCH[1]^^}=${FRANKA_VLA_API_KEY-}"
    fi
    exec {output}< <(exec "$franka_vla" serve "${1#"$name"}" --port 0)
    servers+=($!)
    read -r -u "$output" announcement
    options+=(--server "$name${announcement##* }")
    shift
done
"$franka_vla" "${@:2}" "${options[@]}"
