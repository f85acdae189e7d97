"""Runs a policy on an arm, logs the run and reports on it."""
