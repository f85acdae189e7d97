"""Where each camera stands for a state of the arm, and its lens at the network's picture size."""

import numpy as np

from franka_vla_core.contract import Contract
from franka_vla_core.embodiment.embodiment import BASE, FLANGE
from franka_vla_core.embodiment.kinematics import Kinematics
from franka_vla_core.support.arrays import FloatArray

_BEHIND = 1e6


class Views:
    """The policy's cameras, in the order of its pictures."""

    def __init__(self, contract: Contract, size: tuple[int, int]) -> None:
        self.kinematics = Kinematics(contract.chain)
        self.names = list(contract.policy.cameras)
        cameras = [contract.cameras[name] for name in self.names]
        self.lenses = np.array([each.intrinsics.pinhole(size).matrix for each in cameras])
        self.mounts = np.array([each.pose.matrix for each in cameras])
        self._links = [_link_index(each.pose.parent) for each in cameras]
        self.is_on_the_arm = [each.pose.is_on_the_arm for each in cameras]
        self.mover_count = 2 if contract.chain.base else 1

    def mover_poses(self, joints_rad: FloatArray) -> FloatArray:
        """Return (n, `mover_count`, 4, 4): the hand, and then any mobile base."""
        links = self.kinematics.link_poses(joints_rad)
        movers = links[:, -1] @ self.kinematics.flange_T_tcp, links[:, 0]
        return np.stack(movers[: self.mover_count], axis=1)

    def poses(self, joints_rad: FloatArray, mounts: FloatArray | None = None) -> FloatArray:
        """Return base_T_camera (n, cameras, 4, 4), by default with the contract's mounts."""
        links = self.kinematics.link_poses(joints_rad)[:, self._links]
        return np.asarray(links @ (self.mounts if mounts is None else mounts))

    def pixels(self, poses: FloatArray, points_m: FloatArray) -> FloatArray:
        """Return (n, cameras, points, 2) for points (n, points, 3). One behind is far out."""
        local = (points_m[:, None] - poses[:, :, None, :3, 3]) @ poses[..., :3, :3]
        scaled = local @ self.lenses.swapaxes(1, 2)
        return np.where(
            local[..., 2:] > 0.005, scaled[..., :2] / scaled[..., 2:].clip(0.005), _BEHIND
        )


def _link_index(frame: str) -> int:
    return 0 if frame == BASE else -1 if frame == FLANGE else int(frame.removeprefix("link"))
