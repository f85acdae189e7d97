"""`franka-vla try`: typed instructions, carried out by the simulated arm."""
