"""Rig, contract, limits, kinematics, retiming and wire protocol."""
