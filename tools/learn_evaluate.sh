#!/usr/bin/env bash
# Serve the two policies of `make learn` on free ports, and score them on the same scenes.
# Usage: learn_evaluate.sh FRANKA_VLA FOLDER [options of eval]
set -euo pipefail
franka_vla=$1 folder=$2
shift 2

# Both servers take this key if it is set, and eval wants it for each by name.
export FRANKA_VLA_API_KEY_RANDOMIZED=${FRANKA_VLA_API_KEY-} FRANKA_VLA_API_KEY_PLAIN=${FRANKA_VLA_API_KEY-}

servers=()
trap 'kill "${servers[@]}" 2>/dev/null; wait' EXIT
declare -A urls
for name in randomized plain; do
    exec {output}< <(exec "$franka_vla" serve "$folder/$name/policy" --port 0)
    servers+=($!)
    read -r -u "$output" announcement
    urls[$name]=${announcement##* }
done

score() { "$franka_vla" eval --out "$folder/evaluation" "$@"; }
score "$@" --server "randomized=${urls[randomized]}" --blank-images
score "$@" --server "randomized=${urls[randomized]}" --server "plain=${urls[plain]}" --looks shifted
score "$@" --server "plain=${urls[plain]}" --looks plain
