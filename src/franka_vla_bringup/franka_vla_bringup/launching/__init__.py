"""What the launch files start, computed from the rig by plain functions."""
