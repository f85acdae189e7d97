"""What a call to a policy costs in simulated time, the same on every computer."""

DEFAULT_LATENCY_S = 0.15
