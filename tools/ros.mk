# ROS 2 targets. The Makefile includes this file; docs/ros.md explains them.
ROS_ENV := UV="$(UV)" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv/bin/python tools/ros_env
ROS_PYTEST := -m pytest -q -rs -p no:cacheprovider --disable-plugin-autoload -p pytest_timeout
ROBOT_SIDE_TESTS := $(patsubst %,src/%/test,franka_vla_core franka_vla_client camera_calibration_tools)
ROS_CELL_TESTS := src/franka_vla_bringup/test/ros/test_ros_cell.py

.PHONY: setup-ros test-ros test-ros-cell test-ros-others test-robot-side lock-ros

setup-ros: $(UV) ## With ROS 2 Jazzy sourced: install the dependencies and build with colcon
	UV="$(UV)" tools/setup_ros.sh

test-ros: setup-dev ## Run the tests that need rclpy, and the robot side's on NumPy 1.26
	@$(MAKE) --no-print-directory --jobs=2 --output-sync test-ros-cell test-ros-others test-robot-side

# These two run side by side, each on a ROS graph of its own.
test-ros-cell:
	$(ROS_ENV) ros $(ROS_PYTEST) $(ROS_CELL_TESTS)

test-ros-others:
	$(ROS_ENV) ros $(ROS_PYTEST) $(filter-out $(ROS_CELL_TESTS),$(wildcard src/*/test/ros/test_*.py))

test-robot-side:
	$(ROS_ENV) robot-side $(ROS_PYTEST) $(ROBOT_SIDE_TESTS)

lock-ros: $(UV) ## Update constraints-ros.txt after changing the dependencies
	$(UV) pip compile --quiet pyproject.toml tools/ros_env/laptop.in --extra teleop --universal \
		--python-version 3.12 --no-annotate --custom-compile-command "make lock-ros" \
		--output-file constraints-ros.txt
