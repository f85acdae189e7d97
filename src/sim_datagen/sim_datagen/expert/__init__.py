"""Letting an expert, scripted or learned, do a task in a world, and recording what it does."""

from sim_datagen.expert.learned.expert import read_expert, shipped_expert
from sim_datagen.expert.learned.runner import demonstrate_learned
from sim_datagen.expert.recorder import Demonstration
from sim_datagen.expert.runner import demonstrate
from sim_datagen.failure import AttemptFailed

__all__ = [
    "AttemptFailed",
    "Demonstration",
    "demonstrate",
    "demonstrate_learned",
    "read_expert",
    "shipped_expert",
]
