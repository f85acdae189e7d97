"""A rig's cameras as USD cameras."""

from pxr import Gf, Usd, UsdGeom

from franka_vla_core.camera import CameraName, Intrinsics
from franka_vla_sim.isaac_world.lens import centred
from franka_vla_sim.rendering.projection import FAR_M, NEAR_M

_FOCAL_LENGTH = 20.0
"""Only its ratio to the aperture matters, since there is no depth of field."""


def camera_path(name: CameraName) -> str:
    return f"/World/Cameras/{name}"


def add_camera(stage: Usd.Stage, name: CameraName, lens: Intrinsics) -> Usd.Prim:
    """Add a camera that, at the size of `centred(lens)`, is that lens."""
    drawn, camera = centred(lens), UsdGeom.Camera.Define(stage, camera_path(name))
    camera.CreateFocalLengthAttr(_FOCAL_LENGTH)
    camera.CreateHorizontalApertureAttr(_FOCAL_LENGTH * drawn.width / drawn.fx)
    camera.CreateVerticalApertureAttr(_FOCAL_LENGTH * drawn.height / drawn.fy)
    camera.CreateClippingRangeAttr(Gf.Vec2f(NEAR_M, FAR_M))
    return camera.GetPrim()
