"""The real arm over ROS 2. Only `connect` and the pure helpers import without ROS."""
