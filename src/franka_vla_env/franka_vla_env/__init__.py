"""One Gymnasium environment for the simulated and the real arm, and teleoperation on top of it."""
