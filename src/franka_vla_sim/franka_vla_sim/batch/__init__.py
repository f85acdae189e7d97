"""Many worlds at once: on MuJoCo's `Batch` for CPUs, and on MuJoCo Warp for GPUs."""
