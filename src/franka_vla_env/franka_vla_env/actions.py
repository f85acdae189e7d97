"""What an action means: joint targets, or a move of the hand."""

from typing import ClassVar, Literal, Protocol

import numpy as np
from gymnasium.spaces import Box

from franka_vla_client.control.jogging import JOGGING_LIMIT_SCALE, Jogger
from franka_vla_core.errors import Fault
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_env.episode import StreamedEpisode

ActionKind = Literal["joints", "end_effector"]


class Actions(Protocol):
    """An action space of the Gym environment, and how its actions reach the arm."""

    space: Box
    layout: ClassVar[str]
    most_limit_scale: ClassVar[float]

    def __init__(self, rig: Rig) -> None: ...

    def apply(self, action: FloatArray, episode: StreamedEpisode) -> None: ...


class JointActions:
    """The contract's own actions. What a policy may not send is refused here too."""

    layout: ClassVar[str] = "a target in rad for each joint, then any gripper"
    most_limit_scale: ClassVar[float] = 1.0

    def __init__(self, rig: Rig) -> None:
        self.space = _with_gripper(rig.limits.lower_rad, rig.limits.upper_rad, rig)

    def apply(self, action: FloatArray, episode: StreamedEpisode) -> None:
        episode.act(action)


class EndEffectorActions:
    """A move from the last target. One that is too long is shortened, and a blocked one slides."""

    layout: ClassVar[str] = "dx, dy, dz in m, a rotation vector in rad, then the gripper"
    most_limit_scale: ClassVar[float] = JOGGING_LIMIT_SCALE

    def __init__(self, rig: Rig) -> None:
        self._jogger = Jogger(rig)
        self.space = _with_gripper(-self._jogger.longest_move, self._jogger.longest_move, rig)

    def apply(self, action: FloatArray, episode: StreamedEpisode) -> None:
        if not np.isfinite(action).all():
            raise Fault(f"The action holds NaN or inf: {action}. Check what computes it.")
        target_rad = self._jogger.moved(episode.stream.target_rad, action[:-1])
        episode.act_unless_blocked(target_rad, action[-1])


ACTIONS: dict[ActionKind, type[Actions]] = {
    "joints": JointActions,
    "end_effector": EndEffectorActions,
}


def _with_gripper(low: FloatArray, high: FloatArray, rig: Rig) -> Box:
    least, most = sorted((rig.policy.gripper.closed, rig.policy.gripper.open))
    ends = np.array([np.r_[low, least], np.r_[high, most]], np.float32)
    return Box(*ends if rig.vectors.has_gripper else ends[:, :-1])
