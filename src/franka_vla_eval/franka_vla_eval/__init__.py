"""Scored trials of policy servers, in simulation or on the arm."""
