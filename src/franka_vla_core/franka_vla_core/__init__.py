"""Rig, contract, limits, kinematics, retiming and wire protocol."""

__version__ = "0.2.0"
