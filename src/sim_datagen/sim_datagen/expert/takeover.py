"""Letting the scripted expert finish a task from wherever somebody else has left the arm."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from franka_vla_core.embodiment.description import FINGERS
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.scenes import Scene
from franka_vla_sim.tasks import Bring, Drive, Grasp, Reach, Release, touched_by
from franka_vla_sim.tasks.steps import Step
from franka_vla_sim.tasks.success import between_fingers
from franka_vla_sim.world import World, WorldState
from sim_datagen.expert.recorder import Demonstration, Recorder
from sim_datagen.expert.runner import ScriptedExpert, required_steps
from sim_datagen.failure import AttemptFailed
from sim_datagen.planning.planner import Planner

_SHORT_WAYS_IN_M = (0.045, 0.06)
"""A hand that has nearly arrived should not be taught to go all the way back."""
_SHORT_WAY_OUT_M = 0.03
_NEAR_M = 0.12


def take_over(
    scene: Scene, world: World, rig: Rig, planner: Planner, restore: Callable[[], bool]
) -> Demonstration:
    """Return the rest of the task, by the first way to go on that passes the expert's checks.

    Args:
        scene: Its task has steps.
        world: For this rig.
        rig: The robot, the table and the rate of steps.
        planner: For the expert.
        restore: Brings the world to the instant of the takeover, with the arm at rest, and
            returns whether the gripper is told to close.

    Raises:
        AttemptFailed: No way to go on succeeds. It is the last one's failure.
    """
    failure, is_closed = AttemptFailed("nothing to take over"), restore()
    state, has_moved = world.state(), False
    hand = rig.embodiment.kinematics.tcp_pose(state.joints_rad)
    for held, leaving, steps in _ways_on(required_steps(scene), state, hand, is_closed):
        if has_moved:
            restore()
        recorder = Recorder(world, rig)
        recorder.closed = is_closed
        expert = ScriptedExpert(scene, rig, recorder, planner, None)
        expert.begin_at(held, leaving)
        try:
            for step in steps:
                expert.do(step)
            return expert.finish()
        except AttemptFailed as error:
            failure, has_moved = error, world.state().time_s > state.time_s
    raise failure


def _ways_on(
    steps: Sequence[Step], state: WorldState, hand: FloatArray, is_closed: bool
) -> Iterator[tuple[str | None, str | None, Sequence[Step]]]:
    """Yield what the hand holds, what it must first back away from, and the steps that remain.

    Later stages come first, so that none is done again. A skipped one fails the task's test.
    """
    grasps = {i: step.part for i, step in enumerate(steps) if isinstance(step, Grasp)}
    held = {i: part for i, part in grasps.items() if is_closed and between_fingers(state, part)}
    for index, part in reversed(held.items()):
        yield from _ways_while_holding(part, steps[index + 1 :], state)
    if held:
        return
    opening = [Release()] if is_closed else []
    for first in sorted({0, *(index - 1 for index in grasps if index)}, reverse=True):
        reach, rest = steps[first], steps[first + 1 :]
        if isinstance(reach, Drive):
            yield None, None, [*opening, *steps[first:]]
        if not isinstance(reach, Reach):
            continue
        goals_m = (state.part_poses[reach.anchor] @ np.array(reach.poses))[:, :3, 3]
        apart_m = float(np.linalg.norm(goals_m - hand[:3, 3], axis=1).min())
        for way_in_m in _SHORT_WAYS_IN_M if not reach.fits else ():
            if apart_m < way_in_m + 0.02 and way_in_m < reach.clearance_m:
                yield None, None, [*opening, replace(reach, clearance_m=way_in_m), *rest]
        if not reach.fits and apart_m < _SHORT_WAYS_IN_M[-1] < reach.clearance_m:
            yield (
                None,
                reach.anchor,
                [*opening, replace(reach, clearance_m=_SHORT_WAY_OUT_M), *rest],
            )
        yield None, None, [*opening, reach, *rest]
        # Last, back away from whatever is nearest.
        places_m = {
            n: np.linalg.norm(pose[:3, 3] - hand[:3, 3]) for n, pose in state.part_poses.items()
        }
        nearest = reach.anchor if apart_m < _NEAR_M else min(places_m, key=places_m.__getitem__)
        yield None, nearest, [*opening, reach, *rest]


def _ways_while_holding(
    part: str, steps: Sequence[Step], state: WorldState
) -> Iterator[tuple[str, str | None, Sequence[Step]]]:
    """What is carried is lifted again only if nothing else will do, or a policy learns to hover."""
    if steps and isinstance(reach := steps[0], Reach):
        x, y, z = point_m = reach.poses[0][:3, 3]
        place_m = np.linalg.solve(state.part_poses[reach.anchor], state.part_poses[part])[:3, 3]
        if np.linalg.norm(point_m - place_m) < reach.clearance_m:
            yield part, None, [Bring(part, reach.anchor, (x, y, z), reach.touching), *steps[1:]]
        if touched_by(state, part) <= set(FINGERS):
            yield part, None, steps
    yield part, part, steps
