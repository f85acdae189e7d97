"""Carrying out a task's expert steps in a world, and recording what it does."""

from sim_datagen.expert.recorder import Demonstration
from sim_datagen.expert.runner import demonstrate
from sim_datagen.failure import AttemptFailed

__all__ = ["AttemptFailed", "Demonstration", "demonstrate"]
