"""One Gymnasium environment for the simulated and the real arm, and the motion beneath it."""
