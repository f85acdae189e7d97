#!/usr/bin/env bash
# Build the workspace on a computer with ROS 2 Jazzy sourced. `make setup-ros` runs this.
# Usage: UV=PATH tools/setup_ros.sh [--robot-side]     (--robot-side leaves out the simulator)
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ${ROS_DISTRO:-} != jazzy ]]; then
  echo "Error: ROS 2 Jazzy is not sourced. Install it, then: source /opt/ros/jazzy/setup.bash" >&2
  exit 1
fi

if [[ ${1:-} == --robot-side ]]; then
  requirements=(--requirements=src/{franka_vla_core,franka_vla_client,camera_calibration_tools}/setup.py)
else
  requirements=(--requirements=pyproject.toml --extra=teleop)
fi

venv=.venv-ros
"$UV" venv --quiet --allow-existing --system-site-packages --python "${ROS_PYTHON:-/usr/bin/python3}" "$venv"
"$UV" pip install --python "$venv" --compile-bytecode --constraints constraints-ros.txt \
  "${requirements[@]}" --requirements=tools/ros_env/laptop.in

# Ubuntu's older matplotlib would otherwise claim this namespace from ours.
echo "import mpl_toolkits" >"$venv/lib/python3.12/site-packages/matplotlib_first.pth"

# Each executable runs on the Python that colcon ran on, so `ros2 run` finds the venv unasked.
"$venv/bin/python" -m colcon build --base-paths src

echo "Now, and in each new terminal: source install/setup.bash"
