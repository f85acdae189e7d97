#!/usr/bin/env bash
# Installs the built wheel outside the checkout, and runs the demo from there.
# With an argument, installs that instead: for example git+file:///path/to/a/clone.
set -euo pipefail
cd "$(dirname "$0")/.."

uv=$PWD/.tools/bin/uv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$uv" build --quiet --wheel --python .venv/bin/python --out-dir "$scratch"
"$uv" venv --quiet --python .venv/bin/python "$scratch/venv"
"$uv" pip install --quiet --python "$scratch/venv/bin/python" -c constraints.txt \
  "${1:-$(echo "$scratch"/*.whl)}"
cd "$scratch"
XDG_CACHE_HOME=$scratch/cache venv/bin/franka-vla demo --out demo
test -s demo/run/report.html
venv/bin/python -c "
from pathlib import Path
from franka_vla_core.rig import load_rig
from franka_vla_policy.learning.manifest import WEIGHTS_FILE, read_manifest
from franka_vla_policy.sources import SHIPPED_FOLDER
assert not read_manifest(SHIPPED_FOLDER).contract.camera_mismatches(load_rig(Path('tabletop')))
assert (SHIPPED_FOLDER / WEIGHTS_FILE).stat().st_size > 1e6"
