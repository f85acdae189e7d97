"""Importing this makes the environments known to `gymnasium.make` and `make_vec`."""

import gymnasium

gymnasium.register("Franka-v0", entry_point="franka_vla_env.env:FrankaEnv", max_episode_steps=1800)
gymnasium.register("FrankaBatch-v0", vector_entry_point="franka_vla_env.vector_env:FrankaVectorEnv")
