"""Importing this makes the environment known to `gymnasium.make`."""

import gymnasium

gymnasium.register("Franka-v0", entry_point="franka_vla_env.env:FrankaEnv", max_episode_steps=1800)
