"""Scenes that differ in every way, and holding a batch of them against MuJoCo."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from franka_vla_core.pose import Pose
from franka_vla_core.rig import load_rig
from franka_vla_sim.appearance.looks import plain_looks
from franka_vla_sim.batch.opening import open_physics
from franka_vla_sim.batch.scene_pool import ScenePool
from franka_vla_sim.conformance.trial import box, hand_down, on_table
from franka_vla_sim.layout import ArmFlaws, Joint, Layout, Shape
from franka_vla_sim.meshes.solids import hull
from franka_vla_sim.worlds import open_world

RIG = load_rig()
GRASPED = on_table(RIG, 0.5, 0.1, 0.02)
WEDGE = 0.02 * np.array([(-1, -1, -1), (1, -1, -1), (-1, 1, -1), (1, 1, -1), (0, -1, 1), (0, 1, 1)])


def varied_layouts(rig):
    """A hand at a thing, among parts that differ in number, shape, joint and friction."""
    low, cube = tuple(hand_down(rig, 0.5, 0.1, 0.02)), box("thing", (0.04,) * 3, GRASPED)
    flap = replace(
        box("flap", (0.1, 0.04, 0.01), on_table(rig, 0.5, 0.4, 0.3)),
        shapes=(Shape("box", (0.1, 0.04, 0.01), Pose(translation=(0.05, 0, 0))),),
        mobility=Joint("hinge", (0, 1, 0), (-0.5, 0.8), start=-0.3, damping=0.001),
    )
    shelf = replace(
        box("shelf", (0.1, 0.1, 0.05), on_table(rig, 0.6, -0.3, 0.025)), mobility="fixed"
    )
    dropped = box("dropped", (0.03,) * 3, on_table(rig, 0.6, -0.3, 0.1))
    lower_shelf = replace(shelf, pose=on_table(rig, 0.6, -0.3, 0.0))
    late = ArmFlaws((0.3,) * len(low), control_delay_s=0.025, gripper_delay_s=0.1)
    return [
        Layout(low, (cube,)),
        Layout(low, (flap, replace(cube, shapes=(hull(WEDGE),), mass_kg=0.2)), arm_flaws=late),
        Layout(
            low,
            (shelf, replace(cube, shapes=(Shape("cylinder", (0.03, 0.03, 0.04)),))),
            0.4,
            distractors=(dropped,),
        ),
        Layout(low, (replace(cube, shapes=(hull(0.8 * WEDGE),)), lower_shelf, dropped)),
    ]


def lifting(rig):
    """Close for 0.8 s, lift for 0.6 s and hold for 0.2 s: (steps, joints) twice."""
    low, high = hand_down(rig, 0.5, 0.1, 0.02), hand_down(rig, 0.5, 0.1, 0.12)
    shares = np.r_[np.zeros(48), np.linspace(0, 1, 36), np.ones(12)][:, None]
    return low + (high - low) * (3 - 2 * shares) * shares**2, (high - low) * 10 * (
        shares - shares**2
    )


def assert_like_mujoco(world_name, rig, tolerance_m):
    layouts, (positions, velocities) = varied_layouts(rig), lifting(rig)
    physics = open_physics(ScenePool(rig, layouts, ["thing"] * 4), 4, world_name)
    order = np.array([2, 0, 3, 1])
    physics.reset(np.arange(4), order)
    for steps in np.split(np.arange(len(positions)), 16):
        events = physics.step(
            *(np.tile(each[steps], (4, 1, 1)) for each in (positions, velocities)), np.ones(4)
        )
        assert not (events.collided | events.has_diverged).any()
    state = physics.state()
    assert state.fingers_on_part.all()
    assert (state.part_pose[:, 2, 3] > 0.1).all()
    with closing(open_world(rig)) as alone:
        for world, scene in enumerate(order):
            alone.reset(layouts[scene], plain_looks(rig))
            for position, velocity in zip(positions, velocities, strict=True):
                alone.step(position, velocity, True)
            expected, found = alone.state(), physics.world_state(world)
            assert found.part_poses.keys() == expected.part_poses.keys()
            for name, pose in expected.part_poses.items():
                assert found.part_poses[name][:3, 3] == pytest.approx(pose[:3, 3], abs=tolerance_m)
            assert found.part_joints == pytest.approx(expected.part_joints, abs=10 * tolerance_m)
            assert state.joints_rad[world] == pytest.approx(expected.joints_rad, abs=tolerance_m)
            assert state.external_force_n[world] == pytest.approx(
                expected.external_force_n, abs=0.2
            )
            assert pairs(found) == pairs(expected)
            assert (found.time_s, found.gripper_busy) == (expected.time_s, expected.gripper_busy)


def pairs(state):
    return {frozenset((contact.first, contact.second)) for contact in state.contacts}
