"""The arm's motors and surfaces, which every simulator shares."""

from franka_vla_core.pose import Pose
from franka_vla_sim.layout import Shape

TORQUE_LIMIT_NM = (87.0, 87.0, 87.0, 87.0, 12.0, 12.0, 12.0)

ROTOR_INERTIA_KG_M2 = 0.1
FINGER_DRIVE_MASS_KG = 2.0
SHELL_FRICTION = 0.2
PAD_FRICTION = 1.6
NEAREST_COLLIDING_LINK = 3
"""Links fewer joints apart overlap by design, or cannot reach each other."""

_PAD_PROUD_M = 0.001


def backing_and_pad(tip: Shape) -> tuple[Shape, Shape]:
    """Make only the gripping face rubber: a rubber tip wedges what it pushes against the table."""
    (width, thickness, length), (x, y, z) = tip.size_m, tip.pose.translation
    backing_m = (width, thickness - _PAD_PROUD_M, length)
    pad_m = (width - _PAD_PROUD_M, 2 * _PAD_PROUD_M, length - _PAD_PROUD_M)
    return (
        Shape("box", backing_m, Pose(translation=(x, y + _PAD_PROUD_M / 2, z))),
        Shape("box", pad_m, Pose(translation=(x, _PAD_PROUD_M, z))),
    )
