"""Calibration over ROS 2."""
