"""Everything that moves a robot: the executor, and policies, homing and streams on top of it."""
