"""Driving the arm by gamepad or keyboard, and recording what it does."""
