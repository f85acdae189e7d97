"""The rooms of a mobile base, and its robots in them."""

from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from test_scene_version import body, digest

from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig
from franka_vla_sim.layout import Layout
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.stored import rebuilt_scene, scene_record
from franka_vla_sim.tasks.loading import MOBILE_TASK_NAMES
from franka_vla_sim.worlds import open_world

GRIPPER, HAND = (load_rig(Path(name)) for name in ("mobile_gripper", "mobile_hand"))
SCENES = [
    build_scene(SceneSpec(task=task, seed=seed, objects=objects), GRIPPER)
    for seed, (task, objects) in enumerate(
        product(MOBILE_TASK_NAMES * 2, ("blocks", "unseen-blocks"))
    )
]


def test_seeds_draw_what_they_drew():
    """If this fails, raise `SCENE_VERSION` and `BENCHMARK_VERSION`."""
    drawn = [
        (
            each.layout.floor_plan.model_dump(),
            each.layout.start_rad,
            each.prompt,
            *((part.pose.matrix, body(part)) for part in each.layout.parts),
        )
        for each in SCENES
    ]
    assert digest(drawn) == "af0e46024ce31026"


def test_the_robot_starts_1_to_1_5_m_from_the_object_and_faces_it_roughly():
    for scene in SCENES:
        x, y, yaw = scene.layout.start_rad[7:]
        ahead_m = scene.layout.parts[-1].pose.translation[:2] - np.array([x, y])
        assert 1 - 1e-5 <= np.hypot(*ahead_m) <= 1.5
        assert abs(np.arctan2(*ahead_m[::-1]) - yaw) < 0.55


def test_each_seed_has_its_own_room_and_the_splits_share_no_kind():
    plans = [scene.layout.floor_plan for scene in SCENES]
    assert len({plan.walls for plan in plans}) == len(plans)
    seen, unseen = (
        {kind for plan in half for kind in (plan.counter_kind, *(f.kind for f in plan.furniture))}
        for half in (plans[::2], plans[1::2])
    )
    assert min(len(seen), len(unseen)) >= 6
    assert not seen & unseen
    other = build_scene(SCENES[0].spec.model_copy(update={"rooms": "unseen"}), GRIPPER).layout
    assert other.floor_plan.counter_kind in unseen
    assert other.parts == SCENES[0].layout.parts


def test_a_stored_scene_keeps_its_room():
    spec, notes = scene_record(SCENES[0])
    assert "rooms" not in spec
    rebuilt = rebuilt_scene(SCENES[0].spec, GRIPPER, "", notes).layout
    assert rebuilt.floor_plan == SCENES[0].layout.floor_plan
    assert rebuilt.start_rad == SCENES[0].layout.start_rad


def test_a_mobile_task_needs_a_base_and_only_mujoco_has_one():
    with pytest.raises(InputError, match="needs a mobile base"):
        build_scene(SceneSpec(task="mobile_pick", seed=0), load_rig())
    with pytest.raises(InputError, match=r"The world warp .* omni_base"):
        open_world(GRIPPER, world="warp")


def test_the_counter_stops_the_base():
    scene = build_scene(SceneSpec(task="mobile_pick", seed=0, objects="blocks"), GRIPPER)
    joints, speeds = np.array(GRIPPER.home_rad), np.eye(10)[7] * 0.3
    with closing(open_world(GRIPPER)) as world:
        world.reset(replace(scene.layout, start_rad=GRIPPER.home_rad), scene.looks)
        for step in range(60):
            world.step(joints + speeds * step / 60, speeds, False)
        state = world.state()
    assert {"link0", "table"} in [{each.first, each.second} for each in state.contacts]
    assert state.joints_rad[7] < 0.25
    assert np.linalg.norm(state.external_force_n) > GRIPPER.guards.max_external_force_n


def test_each_finger_joint_moves_alone_and_where_the_kinematics_says():
    start, robot = np.array(HAND.home_rad), HAND.embodiment
    start[7:10] = 0.2, -0.3, 0.7
    with closing(open_world(HAND)) as world:
        for joint in range(10, 26):
            world.reset(Layout(tuple(start)), SCENES[0].looks)
            target = start + np.eye(26)[joint] * (
                0.05 if joint == 15 else -0.05
            )  # not into each other
            for _ in range(15):
                world.step(target, 0 * target, False)
            state = world.state()
            np.testing.assert_allclose(state.joints_rad, target, atol=0.01)
        data = world.ideal._physics.data
        for name, pose in robot.body_poses(state.joints_rad, state.fingers_m).items():
            if name not in ("base", "flange"):
                np.testing.assert_allclose(data.body(name).xpos, pose[:3, 3], atol=1e-6)


def test_the_workspace_and_the_obstacles_count_from_the_start():
    spec = SceneSpec(task="mobile_pick", seed=0, objects="blocks")
    with pytest.raises(InputError, match="outside the workspace"):
        build_scene(spec, load_rig(None, {"base": {"model": "omni_base"}}))

    def with_box(x_m):
        box = {"name": "box", "size_m": [0.6, 1.2, 0.1], "translation": [x_m, 0, 0.05]}
        return load_rig(Path("mobile_gripper"), {"workspace": {"obstacles": [box]}})

    assert build_scene(spec, with_box(0.5)).task
    with pytest.raises(InputError, match="'box' stands where"):
        build_scene(spec, with_box(1.25))
