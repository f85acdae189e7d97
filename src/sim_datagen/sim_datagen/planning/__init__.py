"""Collision-free, timed joint paths."""
