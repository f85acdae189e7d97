# ROS 2 targets. The Makefile includes this file; docs/ros.md explains them.
ROS_ENV := UV="$(UV)" .venv/bin/python tools/ros_env
ROBOT_SIDE_TESTS := $(addsuffix /test,src/franka_vla_core src/franka_vla_client src/camera_calibration_tools)

.PHONY: setup-ros test-ros lock-ros

setup-ros: $(UV) ## On a computer with ROS 2 Jazzy sourced: install the dependencies and run colcon
	UV="$(UV)" tools/setup_ros.sh

test-ros: setup-dev ## Test the robot side on NumPy 1.26, then everything that needs rclpy
	$(ROS_ENV) robot-side -m pytest -q -n auto -p no:cacheprovider --ignore-glob='*/ros' $(ROBOT_SIDE_TESTS)
	$(ROS_ENV) ros -m pytest -q -p no:cacheprovider $(wildcard src/*/test/ros)

lock-ros: $(UV) ## Rewrite constraints-ros.txt
	$(UV) pip compile -q pyproject.toml tools/ros_env/laptop.in --universal --python-version 3.12 \
		--no-annotate --custom-compile-command "make lock-ros" -o constraints-ros.txt
