"""The contract: what a dataset's observations and actions mean, carried to the client."""

from collections.abc import Mapping
from typing import Literal, Self

import numpy as np

from franka_vla_core.camera import CameraName, CameraPose, Intrinsics, PoseRange
from franka_vla_core.documents import Document, differences
from franka_vla_core.limits import ArmModel
from franka_vla_core.policy_interface import PolicyInterface
from franka_vla_core.pose import pose_distance
from franka_vla_core.rig import Rig

LENS_TOLERANCE = 0.02
"""Focal length and principal point may differ by this share of the image."""
_ROUNDING = 1e-6


class CameraContract(Document):
    """How one camera's images were recorded."""

    intrinsics: Intrinsics
    """Of the recorded, undistorted images."""
    pose: CameraPose
    pose_range: PoseRange
    """How far from `pose` the camera was moved between episodes."""


class Contract(Document):
    version: Literal[1] = 1
    arm_model: ArmModel
    policy: PolicyInterface
    cameras: dict[CameraName, CameraContract]

    @classmethod
    def of_rig(
        cls,
        rig: Rig,
        recorded_size: tuple[int, int] | None = None,
        pose_ranges: Mapping[CameraName, PoseRange] | None = None,
    ) -> Self:
        """Describe data recorded on `rig`, at (width, height) or else the cameras' own size."""
        fixed = PoseRange(translation_m=0, rotation_rad=0)
        cameras = {
            name: CameraContract(
                intrinsics=camera.intrinsics.pinhole(recorded_size),
                pose=camera.pose,
                pose_range=(pose_ranges or {}).get(name, fixed),
            )
            for name, camera in rig.cameras.items()
        }
        return cls(arm_model=rig.arm.model, policy=rig.policy, cameras=cameras)

    def interface_mismatches(self, rig: Rig) -> list[str]:
        """Name each key, layout, unit or rate that differs from the rig's."""
        ours = {"arm": {"model": self.arm_model}, "policy": self.policy.model_dump()}
        theirs = {"arm": {"model": rig.arm.model}, "policy": rig.policy.model_dump()}
        return [
            f"{key} is {recorded!r} in the contract and {set_up!r} in the rig"
            for key, recorded, set_up in differences(ours, theirs)
        ]

    def camera_mismatches(self, rig: Rig) -> list[str]:
        """Name each camera that stands, or sees, outside what the data covers."""
        found = []
        for name in rig.policy.cameras:
            if name not in self.cameras:
                found.append(f"cameras.{name} is missing from the contract")
                continue
            recorded, camera = self.cameras[name], rig.cameras[name]
            distance_m, angle_rad = pose_distance(recorded.pose.matrix, camera.pose.matrix)
            covered = recorded.pose_range
            if (
                max(distance_m - covered.translation_m, angle_rad - covered.rotation_rad)
                > _ROUNDING
            ):
                found.append(
                    f"cameras.{name}.pose is {distance_m * 1e3:.1f} mm and "
                    f"{np.degrees(angle_rad):.2f}° from the trained pose, and the data covers "
                    f"{covered.translation_m * 1e3:.1f} mm and "
                    f"{np.degrees(covered.rotation_rad):.2f}°"
                )
            found += self.lens_mismatches(name, camera.intrinsics)
        return found

    def lens_mismatches(self, name: CameraName, lens: Intrinsics) -> list[str]:
        """Name what would differ between this lens's images and the recorded ones."""
        recorded = self.cameras[name].intrinsics
        seen = lens.pinhole((recorded.width, recorded.height))
        scales = {"fx": recorded.fx, "fy": recorded.fy, "cx": recorded.width, "cy": recorded.height}
        return [
            f"cameras.{name}.intrinsics.{field} is {getattr(seen, field):.1f} at "
            f"{recorded.width}×{recorded.height}, and the data has {getattr(recorded, field):.1f}"
            for field, scale in scales.items()
            if abs(getattr(seen, field) - getattr(recorded, field)) > LENS_TOLERANCE * scale
        ]
