"""Reads, writes and checks LeRobot datasets without torch."""
