"""Tasks as goals, for reinforcement learning: one motion, one observation and one reward."""
