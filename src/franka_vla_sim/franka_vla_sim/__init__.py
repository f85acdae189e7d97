"""Simulated worlds, tasks, randomization and the simulated arm."""
