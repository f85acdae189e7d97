#!/usr/bin/env bash
# Creates .venv with Python 3.12: an installed one, or else one that uv or micromamba fetches.
set -euo pipefail
cd "$(dirname "$0")/.."

# pyenv hides the versions that are not selected.
PYENV_VERSION=3.12 .tools/bin/uv venv --python 3.12 .venv && exit 0
if command -v micromamba >/dev/null; then
  micromamba create --yes --quiet --prefix "$PWD/.tools/python" --channel conda-forge python=3.12
  exec .tools/bin/uv venv --python .tools/python/bin/python3.12 .venv
fi
echo "Python 3.12 was not found and could not be downloaded. Install it, then run this again." >&2
exit 1
