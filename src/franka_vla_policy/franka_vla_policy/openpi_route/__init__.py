"""Training and serving Pi 0.5 with an unchanged checkout of openpi."""
