"""Runs experts in simulation and exports their demonstrations."""
