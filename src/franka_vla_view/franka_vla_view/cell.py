"""What stays the same throughout a run or a dataset: the robot, its cameras and its workspace."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from franka_vla_core.cameras.camera import CameraName, CameraPose, Intrinsics
from franka_vla_core.contract import Contract
from franka_vla_core.embodiment.embodiment import Embodiment, embodiment_of
from franka_vla_core.embodiment.kinematics import Chain
from franka_vla_core.embodiment.model_files import (
    SHIPPED_ARMS,
    SHIPPED_BASES,
    SHIPPED_GRIPPERS,
    shipped_arm,
    shipped_base,
    shipped_gripper,
)
from franka_vla_core.pose import Pose
from franka_vla_core.rig import Rig
from franka_vla_core.rig.workspace import Workspace
from franka_vla_core.support.documents import InvalidValue


@dataclass(frozen=True)
class ViewedCell:
    """A robot and its surroundings, as far as a folder tells of them."""

    chain: Chain
    cameras: Mapping[CameraName, tuple[Intrinsics, CameraPose]]
    workspace: Workspace | None
    robot: Embodiment | None
    """None where its meshes are not at hand, and only its joints can be drawn."""

    @classmethod
    def of_rig(cls, rig: Rig) -> Self:
        return cls.of_record(Contract.of_rig(rig), {"workspace": rig.workspace}, rig)

    @classmethod
    def of_record(cls, contract: Contract, sections: Mapping[str, Any], own: Rig | None) -> Self:
        """`sections` are those of a stored rig. No file that they name is opened."""
        chain, workspace, mount = contract.chain, own.workspace if own else None, None
        with suppress(InvalidValue, KeyError, TypeError):
            workspace = Workspace.model_validate(sections["workspace"])
            mount = Pose.model_validate(sections["gripper"]["mount"])
        candidates = [own and own.embodiment, _shipped_robot(chain, mount)]
        robot = next((each for each in candidates if each and each.chain == chain), None)
        cameras = {name: (each.intrinsics, each.pose) for name, each in contract.cameras.items()}
        return cls(chain, cameras, workspace, robot)


def _shipped_robot(chain: Chain, mount: Pose | None) -> Embodiment | None:
    if chain.arm not in SHIPPED_ARMS or chain.gripper not in SHIPPED_GRIPPERS:
        return None
    base = next((shipped_base(name) for name in SHIPPED_BASES if name == chain.base), None)
    return embodiment_of(shipped_arm(chain.arm), shipped_gripper(chain.gripper), mount, base)
