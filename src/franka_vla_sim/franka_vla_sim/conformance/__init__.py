"""What every `World` must do. The tests run this on MuJoCo, and `check` on the user's simulator."""

from franka_vla_sim.conformance import cameras, physics
from franka_vla_sim.conformance.trial import WorldCheck

WORLD_CHECKS: dict[str, WorldCheck] = {
    "reset": physics.reset,
    "joint order": physics.joint_order,
    "units": physics.units,
    "quaternions": physics.quaternions,
    "gripper": physics.gripper,
    "grasp": physics.grasp,
    "fixtures": physics.fixtures,
    "fixed cameras": cameras.fixed_cameras,
    "wrist camera": cameras.wrist_camera,
    "same instant": cameras.same_instant,
    "labels": cameras.labels,
    "looks": cameras.looks,
}
"""Each resets the world, and returns what it measured or raises `Nonconforming`."""
