"""How far a simulated trial got, read from the physics and from the expert's steps."""

from dataclasses import dataclass, field

import numpy as np

from franka_vla_core.embodiment.description import FINGERS, HAND
from franka_vla_core.embodiment.kinematics import Kinematics
from franka_vla_core.support.arrays import FloatArray
from franka_vla_eval.outcomes import Outcome
from franka_vla_sim.tasks import Grasp, Reach, Release, Task, touched_by
from franka_vla_sim.tasks.success import between_fingers
from franka_vla_sim.world import WorldState

NEAR_M = 0.03
CARRY_M = 0.015
FALL_M = 0.03


@dataclass
class _Progress:
    """How far the policy has come with one of the parts that the expert handles."""

    approach: Reach | None
    destinations: set[str] = field(default_factory=set)
    """What the expert carries it to. Falling into a bin is no accident."""
    reached: bool = False
    holding: bool = False
    slipped: bool = False
    let_go_at_m: float = -np.inf
    dropped: bool = False


class Milestones:
    """Follows each part that the task's expert grasps, or else the one that it goes for first."""

    def __init__(self, task: Task, kinematics: Kinematics) -> None:
        self._kinematics = kinematics
        self._parts = _grasped_parts(task)
        self._needs_grasp = bool(self._parts)
        reach = next((step for step in task.steps if isinstance(step, Reach)), None)
        if reach and not self._needs_grasp:
            self._parts = {reach.anchor: _Progress(reach)}
        if not task.steps and (goal := task.goal):
            self._parts = {goal.part: _Progress(None, {goal.anchor} if goal.anchor else set())}
            self._needs_grasp = goal.grips
        self._grasped_at_m: FloatArray | None = None
        self._carried: set[str] = set()
        self._jointed: set[str] = set()

    def observe(self, state: WorldState, gripper_closed: bool) -> None:
        held = {name for name in state.part_poses if between_fingers(state, name)}
        if not gripper_closed:
            self._grasped_at_m = None
        elif held:
            tcp_m = self._kinematics.tcp_pose(state.joints_rad)[:3, 3]
            if self._grasped_at_m is None:
                self._grasped_at_m = tcp_m
            if np.linalg.norm(tcp_m - self._grasped_at_m) > CARRY_M:
                self._carried |= held
        self._jointed = set(state.part_joints)
        for name, part in self._parts.items():
            height_m, touching = float(state.part_poses[name][2, 3]), touched_by(state, name)
            if part.holding and name not in held:
                part.slipped, part.let_go_at_m = gripper_closed, height_m
            part.holding = name in held and name in self._carried
            fell = part.let_go_at_m - height_m > FALL_M and not touching & part.destinations
            part.dropped = part.slipped or fell
            part.reached = (
                part.reached or bool(touching & {HAND, *FINGERS}) or self._is_at(part, state)
            )

    @property
    def failure(self) -> Outcome:
        """What went wrong, if the task is not done by now. Parts may be handled in any order."""
        left = [part for name, part in self._parts.items() if name not in self._carried]
        if self._carried - self._parts.keys() and (left or not self._parts):
            return "wrong_object"
        if not self._needs_grasp:
            reached = any(part.reached for part in self._parts.values())
            return "not_placed" if reached else "never_reached"
        if any(part.holding for part in self._parts.values()):
            return "not_released"
        dropped = {name for name, part in self._parts.items() if part.dropped}
        # A handle that slipped does not explain why another part was left lying.
        if left and dropped <= self._jointed:
            return "missed_grasp" if any(part.reached for part in left) else "never_reached"
        return "dropped" if dropped else "not_placed"

    def _is_at(self, part: _Progress, state: WorldState) -> bool:
        if part.approach is None:
            return False
        goals = state.part_poses[part.approach.anchor] @ np.array(part.approach.poses)
        offsets_m = goals[:, :3, 3] - self._kinematics.tcp_pose(state.joints_rad)[:3, 3]
        return bool(np.linalg.norm(offsets_m, axis=1).min() < NEAR_M)


def _grasped_parts(task: Task) -> dict[str, _Progress]:
    parts: dict[str, _Progress] = {}
    approach: Reach | None = None
    held: _Progress | None = None
    for step in task.steps:
        if isinstance(step, Reach) and held:
            held.destinations.add(step.anchor)
        elif isinstance(step, Reach):
            approach = step
        elif isinstance(step, Grasp):
            held = parts.setdefault(step.part, _Progress(approach))
        elif isinstance(step, Release):
            approach = held = None
    return parts
