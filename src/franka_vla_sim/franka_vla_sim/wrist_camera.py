"""The body of the wrist camera, which collides and which the other cameras see."""

from franka_vla_core.pose import Pose
from franka_vla_core.rig import Rig
from franka_vla_sim.layout import Shape

WRIST_CAMERA = "wrist_camera"
WRIST_CAMERA_MASS_KG = 0.06

_BALL_M = 0.045
# Size and centre in the optical frame, for a ball of that radius: a RealSense D405 and a bracket.
_BOXES_M = (
    ((0.042, 0.042, 0.023), (0.0, 0.0, -0.0115)),
    ((0.020, 0.047, 0.004), (0.0, 0.0105, -0.025)),
)


def wrist_camera_shapes(rig: Rig) -> tuple[Shape, ...]:
    """Return boxes in the optical frame: behind the lens, and inside the rig's ball around it."""
    scale = rig.workspace.wrist_camera_radius_m / _BALL_M
    if scale == 0 or "wrist" not in rig.cameras:
        return ()
    return tuple(
        Shape(
            "box",
            (width * scale, height * scale, depth * scale),
            Pose(translation=(x * scale, y * scale, z * scale)),
        )
        for (width, height, depth), (x, y, z) in _BOXES_M
    )
