"""What the mobile tasks share: fixtures that face the robot, and things that roll."""

from dataclasses import dataclass
from math import pi, radians

from franka_vla_sim.objects.carts import CART_TRAVEL_M, cart
from franka_vla_sim.objects.fixtures import DRAWER_TRAVEL_M, Fixture, cabinet, chest
from franka_vla_sim.objects.hinged import cupboard
from franka_vla_sim.objects.shapes import at, turned
from franka_vla_sim.tasks.goal import Goal
from franka_vla_sim.tasks.stage import Prop, Stage
from franka_vla_sim.tasks.steps import Drive, Grasp, Operate, Reach, Release, Step, Withdraw
from franka_vla_sim.tasks.success import held_between, joint_between
from franka_vla_sim.tasks.task import Task

_HANDLE_AHEAD_M = 0.47
_STEM_M = 0.02
"""Handles stand out this much farther than on the table's fixtures, to give a hand room."""
_ROLLED_WITHIN_M = 0.05


@dataclass(frozen=True)
class Openable:
    """A fixture on the counter, and the positions of its joint that count as open and as shut."""

    fixture: Fixture
    body: Prop
    part: Prop
    open_from: float
    shut_below: float

    def task(self, prompts: tuple[str, ...], *, opens: bool) -> Task:
        name, position = self.part.name, self.fixture.opened if opens else self.shut_below / 4
        touching = (name, self.body.name)
        grasps = self.fixture.grasp, self.fixture.grasp @ at(yaw=pi)
        # Soft fingers give way, so what is left is aimed again.
        moves = [Operate(name, position, touching)] * 2
        ends = {"low": self.open_from} if opens else {"high": self.shut_below}
        return Task(
            prompts,
            (Reach(name, grasps), Grasp(name), *moves, Release(), Withdraw()),
            joint_between(self.part, **ends),
            goal=Goal(name, grasps, position, touching=touching),
        )


def place_openable(stage: Stage, *, is_open: bool) -> Openable:
    """Stand a cabinet with a drawer or a door, or a box with a lid, with its handle in reach."""
    random, split, kind = stage.random, stage.split, stage.choose(("drawer", "door", "lid"))
    share = random.uniform(0.65, 0.95) if is_open else 0.0
    if kind == "drawer":
        fixture = cabinet(random, split, share * DRAWER_TRAVEL_M, stem_m=_STEM_M)
        yaw_rad, ends = pi + random.uniform(-0.4, 0.4), (0.7 * DRAWER_TRAVEL_M, 0.01)
    elif kind == "door":
        fixture = cupboard(random, split, share * radians(80), _STEM_M)
        yaw_rad, ends = pi + random.uniform(*fixture.turn_rad) / 2, (radians(65), radians(4))
    else:
        fixture = chest(random, split, share * radians(72), _STEM_M)
        yaw_rad, ends = random.uniform(*fixture.turn_rad), (radians(60), radians(4))
    pose = at(z=stage.rig.workspace.table_z_m, yaw=yaw_rad)
    handle_m = (pose @ fixture.body_T_moving @ fixture.grasp)[:2, 3]
    ahead_m = stage.reachable(_HANDLE_AHEAD_M, _HANDLE_AHEAD_M + 0.07)[kind != "door"]
    pose[:2, 3] = (ahead_m, 0) - handle_m
    body = stage.add("body", fixture.body, pose)
    part = stage.add(fixture.moving.noun, fixture.moving, pose @ fixture.body_T_moving)
    return Openable(fixture, body, part, *ends)


def place_cart(stage: Stage, *, is_pulled: bool) -> tuple[Prop, Task]:
    """Return a thing on wheels, and the task of moving it with the base, which has no prompts."""
    base = stage.rig.embodiment.base
    assert base
    handle_m = base.height_m + stage.rig.workspace.table_z_m + stage.random.uniform(0.1, 0.2)
    item, grasp = cart(stage.random, stage.split, handle_m)
    ahead_m = stage.reachable(_HANDLE_AHEAD_M, _HANDLE_AHEAD_M)[0]
    thing = stage.add("object", item, at(ahead_m, z=-base.height_m))
    travel_m = (-1 if is_pulled else 1) * 0.7 * CART_TRAVEL_M
    grasps = grasp, turned(grasp, pi)
    drive = Drive(travel_m, ("object",), speed_m_s=0.2)
    steps: tuple[Step, ...] = Reach("object", grasps), Grasp("object"), drive
    enough_m = abs(travel_m) - _ROLLED_WITHIN_M
    ends = {"high": -enough_m} if is_pulled else {"low": enough_m}
    goal = Goal("object", grasps, travel_m)
    # It must be held, or blindly bumping it along with the base would do.
    return thing, Task((), steps, held_between(thing, **ends), allows_distractors=False, goal=goal)
