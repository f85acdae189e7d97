"""From corners and robot poses to camera poses. `solver.solve` is the way in."""
