"""The `Planner` of cuRobo. Only `solver` calls cuRobo; what it is given is plain data."""
