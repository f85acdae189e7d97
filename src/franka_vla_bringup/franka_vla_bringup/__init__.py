"""The franka-vla command, launch files and the simulated-robot node."""
