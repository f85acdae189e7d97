# ROS 2 targets. The Makefile includes this file; docs/ros.md explains them.
ROS_ENV := UV="$(UV)" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv/bin/python tools/ros_env
ROS_PYTEST := -m pytest -q -rs -p no:cacheprovider --disable-plugin-autoload -p pytest_timeout
ROBOT_SIDE_TESTS := $(patsubst %,src/%/test,franka_vla_core franka_vla_client camera_calibration_tools)
# Each folder gets a ROS graph of its own. The slowest comes first.
ROS_TEST_FOLDERS := $(patsubst %,src/%/test/ros,franka_vla_bringup franka_vla_client camera_calibration_tools)

.PHONY: setup-ros test-ros test-robot-side lock-ros $(ROS_TEST_FOLDERS)

setup-ros: $(UV) ## With ROS 2 Jazzy sourced: install the dependencies and build with colcon
	UV="$(UV)" tools/setup_ros.sh

test-ros: setup-dev ## Run the tests that need rclpy, and the robot side's on NumPy 1.26
	@$(MAKE) --no-print-directory --jobs=2 --output-sync=target $(ROS_TEST_FOLDERS) test-robot-side

$(ROS_TEST_FOLDERS):
	$(ROS_ENV) ros $(ROS_PYTEST) $@

test-robot-side:
	$(ROS_ENV) robot-side $(ROS_PYTEST) $(ROBOT_SIDE_TESTS)

lock-ros: $(UV) ## Update constraints-ros.txt after changing the dependencies
	$(UV) pip compile --quiet pyproject.toml tools/ros_env/laptop.in --extra teleop --universal \
		--python-version 3.12 --no-annotate --custom-compile-command "make lock-ros" \
		--output-file constraints-ros.txt
