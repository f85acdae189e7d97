#!/usr/bin/env bash
# Puts the installer uv into .tools, with whichever Python 3 the system has.
set -euo pipefail
cd "$(dirname "$0")/.."

python3 -c 'import ensurepip' 2>/dev/null || scripts/apt_install.sh python3-venv
python3 -m venv .tools
.tools/bin/pip install --quiet uv==0.14.0
