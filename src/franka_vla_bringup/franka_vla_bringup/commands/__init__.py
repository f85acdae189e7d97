"""The commands that need more than one package. Each loads a simulator or ROS only when it runs."""
