"""The CPU preset that reads the prompt: it first finds where the gripper is to act, then moves."""
