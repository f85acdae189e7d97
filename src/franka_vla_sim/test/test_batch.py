"""Each world of a batch behaves as its scene does alone, whatever the others hold."""

from contextlib import closing

import numpy as np
from batch_scenes import GRASPED, RIG, assert_like_mujoco, lifting, varied_layouts

from franka_vla_sim.batch.cameras import BatchedCameras
from franka_vla_sim.batch.opening import open_physics
from franka_vla_sim.batch.scene_pool import ScenePool
from franka_vla_sim.batch.single import BatchOfOne
from franka_vla_sim.conformance import WORLD_CHECKS
from franka_vla_sim.conformance.trial import box, on_table
from franka_vla_sim.flawed_world import FlawedWorld
from franka_vla_sim.layout import Layout
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.worlds import open_world


def test_each_world_does_what_its_scene_does_alone():
    assert_like_mujoco("mujoco", RIG, 2e-5)


def test_the_batch_conforms():
    with closing(FlawedWorld(BatchOfOne(RIG, (320, 240), "mujoco"), RIG)) as world:
        assert all(check(world, RIG) for check in WORLD_CHECKS.values())


def test_a_reset_leaves_the_other_worlds_alone_and_nothing_of_its_own():
    pool, (positions, velocities) = ScenePool(RIG, varied_layouts(RIG)), lifting(RIG)
    physics = open_physics(pool, 3)

    def play(steps):
        physics.step(
            np.tile(positions[:steps], (3, 1, 1)),
            np.tile(velocities[:steps], (3, 1, 1)),
            np.ones(3),
        )
        return physics.state().fingers_m

    physics.reset(np.arange(3), np.array([1, 1, 2]))
    early = play(10)
    physics.reset(np.array([0, 2]), np.array([1, 1]))
    later = play(10)
    assert (later[[0, 2]] == early[0]).all()
    assert (later[1] < early[1] - 0.005).all()


def test_a_touch_by_anything_but_a_finger_on_the_watched_part_is_a_collision():
    low, cube = varied_layouts(RIG)[0].start_rad, box("thing", (0.04,) * 3, GRASPED)
    far = box("far", (0.04,) * 3, on_table(RIG, 0.5, -0.3, 0.02))
    physics = open_physics(ScenePool(RIG, [Layout(low, (cube, far))] * 2, ["thing", "far"]), 2)
    physics.reset(np.arange(2), np.arange(2))
    events = physics.step(np.tile(low, (2, 40, 1)), np.zeros((2, 40, 7)), np.ones(2))
    assert (events.touched_part.tolist(), events.collided.tolist()) == (
        [True, False],
        [False, True],
    )


def test_each_world_is_pictured_with_its_own_looks_and_camera_model():
    scenes = [build_scene(SceneSpec(task="push", seed=seed), RIG) for seed in range(3)]
    physics = open_physics(ScenePool(RIG, [scene.layout for scene in scenes]), 2)
    with (
        closing(BatchedCameras(physics, [s.looks for s in scenes], (64, 48), "mujoco")) as cameras,
        closing(open_world(RIG, (64, 48))) as alone,
    ):
        for held in ([0, 1], [2, 0]):  # The second pair takes the place of a loaded scene.
            physics.reset(np.arange(2), np.array(held))
            pictures = cameras.pictures(np.arange(2))
            for world, scene in enumerate(held):
                alone.reset(scenes[scene].layout, scenes[scene].looks)
                for name, frame in alone.render(physics.world_state(world), list(pictures)).items():
                    assert (pictures[name][world] == frame.rgb).all()
