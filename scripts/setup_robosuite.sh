#!/usr/bin/env bash
# Installs robosuite into .venv-robosuite, for benchmarks/generation_speed.py.
# It needs an older MuJoCo and NumPy than ours, and a C compiler for one dependency.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=.venv-robosuite
[[ -x $venv/bin/python ]] || .tools/bin/uv venv --quiet --python .venv/bin/python $venv
.tools/bin/uv pip install --quiet --python $venv/bin/python \
  robosuite==1.5.2 mujoco==3.3.7 numpy==1.26.4
