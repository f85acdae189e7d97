"""Reading the URDF or MJCF file of a robot or an object."""
