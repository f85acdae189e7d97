"""A run's log: writing it, reading it, and the figures that come from it."""
