#!/usr/bin/env bash
set -e
# shellcheck source=/dev/null
source /opt/franka-vla/install/setup.bash
exec "$@"
