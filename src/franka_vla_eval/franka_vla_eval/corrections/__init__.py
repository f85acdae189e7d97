"""A policy's failures as data: the expert takes over where it goes wrong, and that is recorded."""
