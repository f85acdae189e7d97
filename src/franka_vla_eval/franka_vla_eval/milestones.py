"""How far a simulated trial got, read from the physics and from the expert's steps."""

import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_core.kinematics import tcp_pose
from franka_vla_eval.outcomes import Outcome
from franka_vla_sim.tasks import Grasp, Reach, Task, touched_by
from franka_vla_sim.world import WorldState

NEAR_M = 0.03
CARRY_M = 0.015
FALL_M = 0.03
_FINGERS = {"left_finger", "right_finger"}


class Milestones:
    """Follows the part that the task's expert goes for first."""

    def __init__(self, task: Task) -> None:
        reach = next((step for step in task.steps if isinstance(step, Reach)), None)
        grasped = next((step.part for step in task.steps if isinstance(step, Grasp)), None)
        self._part = grasped or (reach.anchor if reach else None)
        self._needs_grasp = grasped is not None
        self._approach = reach
        self._reached = self._holding = self._slipped = False
        self._grasped_at_m: FloatArray | None = None
        self._carried: set[str] = set()
        self._let_go_at_m = self._height_m = 0.0

    def observe(self, state: WorldState, gripper_closed: bool) -> None:
        held = {name for name in state.part_poses if touched_by(state, name) >= _FINGERS}
        if not gripper_closed:
            self._grasped_at_m = None
        elif held:
            tcp_m = tcp_pose(state.joints_rad)[:3, 3]
            if self._grasped_at_m is None:
                self._grasped_at_m = tcp_m
            if np.linalg.norm(tcp_m - self._grasped_at_m) > CARRY_M:
                self._carried |= held
        if self._part is None:
            return
        self._height_m = float(state.part_poses[self._part][2, 3])
        if self._holding and self._part not in held:
            self._slipped, self._let_go_at_m = gripper_closed, self._height_m
        self._holding = self._part in held and self._part in self._carried
        self._reached = self._reached or self._is_at(self._part, state)

    @property
    def failure(self) -> Outcome:
        """What went wrong, if the task is not done by now."""
        if self._carried and self._part not in self._carried:
            return "wrong_object"
        if not self._reached:
            return "never_reached"
        if not self._needs_grasp:
            return "not_placed"
        if not self._carried:
            return "missed_grasp"
        if self._holding:
            return "not_released"
        fell = self._let_go_at_m - self._height_m > FALL_M
        return "dropped" if self._slipped or fell else "not_placed"

    def _is_at(self, part: str, state: WorldState) -> bool:
        if touched_by(state, part) & {"hand", *_FINGERS}:
            return True
        if self._approach is None:
            return False
        goals = state.part_poses[self._approach.anchor] @ np.array(self._approach.poses)
        offsets_m = goals[:, :3, 3] - tcp_pose(state.joints_rad)[:3, 3]
        return bool(np.linalg.norm(offsets_m, axis=1).min() < NEAR_M)
