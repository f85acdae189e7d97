"""The contract: what a dataset's observations and actions mean, carried to the client."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import SerializerFunctionWrapHandler, model_serializer, model_validator

from franka_vla_core.cameras.camera import CameraName, CameraPose, Intrinsics, PoseRange
from franka_vla_core.embodiment.embodiment import STOCK_ARMS, chain_to_store, stock_chain
from franka_vla_core.embodiment.kinematics import Chain, Kinematics
from franka_vla_core.embodiment.vectors import VectorLayout
from franka_vla_core.policy_interface import PolicyInterface
from franka_vla_core.pose import pose_distance
from franka_vla_core.rig import Rig
from franka_vla_core.support.documents import Document, differences

LENS_TOLERANCE = 0.02
"""Focal length and principal point may differ by this share of the image."""
ROBOT_TOLERANCE = PoseRange(translation_m=0.003, rotation_rad=0.01)
"""Two arms of one model differ by their factory calibration, which moves the hand this far."""
_FINGER_TOLERANCE_M = 0.001
_ROUNDING = 1e-6


class CameraContract(Document):
    """How one camera's images were recorded."""

    intrinsics: Intrinsics
    """Of the recorded, undistorted images."""
    pose: CameraPose
    pose_range: PoseRange
    """How far from `pose` the camera was moved between episodes."""


class Contract(Document):
    """What a policy's inputs and outputs mean: its robot, its interface and its cameras.

    A Panda or an FR3 with the Franka Hand is known by `arm_model` alone, in version 1. Any other
    robot is described in `robot`, in version 2.
    """

    version: Literal[1, 2] = 1
    arm_model: str
    policy: PolicyInterface
    cameras: dict[CameraName, CameraContract]
    robot: Chain | None = None
    sends_recorded_size: bool = False
    """Requests hold each picture at its recorded size, and not fitted to the interface's. A network
    that was trained elsewhere saw a dataset's frames as they are."""

    @model_validator(mode="after")
    def _robot_is_known(self) -> Self:
        if self.robot is None and self.arm_model not in STOCK_ARMS:
            raise ValueError(f"robot must be given, unless arm_model is {' or '.join(STOCK_ARMS)}")
        return self

    @model_serializer(mode="wrap")
    def _as_its_version(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A client that knows only version 1 refuses these keys."""
        unset = (("robot", None), ("sends_recorded_size", False))
        return {key: value for key, value in dump(self).items() if (key, value) not in unset}

    @property
    def chain(self) -> Chain:
        return self.robot or stock_chain(self.arm_model)

    @property
    def vectors(self) -> VectorLayout:
        return VectorLayout(self.chain, self.policy)

    def sent_size(self, name: CameraName) -> tuple[int, int]:
        """Return the (width, height) of a camera's picture in a request."""
        if self.sends_recorded_size:
            return self.cameras[name].intrinsics.width, self.cameras[name].intrinsics.height
        return self.policy.image_width, self.policy.image_height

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
        robot = chain_to_store(rig.embodiment.chain)
        return cls(
            version=2 if robot else 1,
            arm_model=rig.arm.model,
            policy=rig.policy,
            cameras=cameras,
            robot=robot,
        )

    def interface_mismatches(self, rig: Rig) -> list[str]:
        """Name each model, key, layout, unit or rate that differs from the rig's."""
        ours, theirs = (
            _compared(self.chain, self.policy),
            _compared(rig.embodiment.chain, rig.policy),
        )
        return [
            f"{key} is {recorded!r} in the contract and {set_up!r} in the rig"
            for key, recorded, set_up in differences(ours, theirs)
        ] or _geometry_mismatches(self.chain, rig.embodiment.chain)

    def camera_mismatches(self, rig: Rig) -> list[str]:
        """Name each camera that stands, or sees, outside what the data covers."""
        found = []
        for name in rig.policy.cameras:
            if name not in self.cameras:
                found.append(f"cameras.{name} is missing from the contract")
                continue
            recorded, camera = self.cameras[name], rig.cameras[name]
            if recorded.pose.parent != camera.pose.parent:
                found.append(
                    f"cameras.{name} is on the {recorded.pose.parent} in the contract and on the "
                    f"{camera.pose.parent} in the rig"
                )
                continue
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


def _compared(chain: Chain, interface: PolicyInterface) -> dict[str, Any]:
    return {
        "arm": {"model": chain.arm},
        "gripper": {"model": chain.gripper},
        "base": {"model": chain.base},
        "policy": interface.model_dump(),
    }


def _geometry_mismatches(recorded: Chain, set_up: Chain) -> list[str]:
    """Models of one name can still differ: in their files, or in how the gripper is mounted."""
    if recorded == set_up:
        return []
    if len(recorded.joints) != len(set_up.joints):
        return [
            f"arm.model has {len(recorded.joints)} joints in the contract and "
            f"{len(set_up.joints)} in the rig"
        ]
    if recorded.finger_joints != set_up.finger_joints:
        return ["gripper.model has other finger joints in the contract than in the rig"]
    if abs(recorded.finger_travel_m - set_up.finger_travel_m) > _FINGER_TOLERANCE_M:
        return [
            f"gripper.model opens {2e3 * recorded.finger_travel_m:.0f} mm in the contract and "
            f"{2e3 * set_up.finger_travel_m:.0f} mm in the rig"
        ]
    postures_rad = np.random.default_rng(0).uniform(-1, 1, (8, len(recorded.joint_labels)))
    hands = (Kinematics(chain).tcp_pose(postures_rad) for chain in (recorded, set_up))
    distance_m, angle_rad = np.max(list(map(pose_distance, *hands)), axis=0)
    if distance_m <= ROBOT_TOLERANCE.translation_m and angle_rad <= ROBOT_TOLERANCE.rotation_rad:
        return []
    return [
        f"at the same joint angles, the rig's arm.model and gripper.mount put the hand up to "
        f"{distance_m * 1e3:.0f} mm and {np.degrees(angle_rad):.1f}° from where the contract's do"
    ]
