"""A policy's predictions against demonstrations, with no arm and no simulator."""
