#!/usr/bin/env bash
# Installs the last lerobot that reads format v2.1 into .venv-lerobot-v21, for the tests.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=.venv-lerobot-v21
[[ -x $venv/bin/python ]] || .tools/bin/uv venv --quiet --python .venv/bin/python $venv
# lerobot also requires packages for robots, viewers and experiment tracking. Reading a dataset
# needs none of them, and one needs a compiler.
.tools/bin/uv pip install --quiet --python $venv/bin/python --no-deps lerobot==0.3.3
.tools/bin/uv pip install --quiet --python $venv/bin/python \
  av==15.1.0 datasets==3.6.0 deepdiff==8.6.2 draccus==0.10.0 huggingface-hub==0.36.0 \
  jsonlines==4.0.0 numpy==2.2.6 pandas==2.3.3 pillow==11.3.0 pyarrow==21.0.0 pyserial==3.5 \
  safetensors==0.6.2 termcolor==3.1.0 torch==2.7.1 torchvision==0.22.1
