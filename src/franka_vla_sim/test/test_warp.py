"""MuJoCo Warp, on the CPU unless there is a GPU, against MuJoCo and our own renderer."""

from contextlib import closing

import numpy as np
from batch_scenes import RIG, assert_like_mujoco

from franka_vla_core.rig import load_rig
from franka_vla_sim.batch.opening import open_renderer
from franka_vla_sim.cell import with_scenery
from franka_vla_sim.conformance import WORLD_CHECKS
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.worlds import open_world

LOPSIDED = {"width": 160, "height": 100, "fx": 150, "fy": 156, "cx": 85.6, "cy": 46.9}
SMALL_RIG = load_rig(None, {"cameras": {name: {"intrinsics": LOPSIDED} for name in RIG.cameras}})


def test_warp_conforms_and_each_world_does_what_mujoco_does():
    """In one test, so that only one process compiles the physics."""
    assert_like_mujoco("warp", RIG, 3e-4)
    with closing(open_world(SMALL_RIG, world="warp")) as world:
        assert all(check(world, SMALL_RIG) for check in WORLD_CHECKS.values())


def test_warp_draws_several_scenes_in_a_call_as_opengl_draws_each():
    rig, cameras = SMALL_RIG, ["front_1", "wrist"]
    scenes = [build_scene(SceneSpec(task=task, seed=3), rig) for task in ("push", "open_drawer")]
    drawn, shown = [(with_scenery(scene.layout, rig), scene.looks) for scene in scenes], []
    with closing(open_world(rig)) as world:
        for number in (1, 0, 1):
            world.reset(scenes[number].layout, scenes[number].looks)
            for _ in range(10 * len(shown)):
                world.step(np.add(scenes[number].layout.start_rad, 0.1), np.zeros(7), True)
            shown.append((number, world.state()))
    with (
        closing(open_renderer(rig, None, drawn, 2, "warp")) as traced,
        closing(open_renderer(rig, None, drawn, 2, "mujoco")) as ours,
    ):
        both = (each.pictures(shown, cameras) for each in (traced, ours))
        for state, found, expected in zip(shown, *both, strict=True):
            labels, true_labels = (each.labels(*state, cameras) for each in (traced, ours))
            for name in cameras:
                # Their light differs, so only the pattern is held.
                assert np.corrcoef(found[name].rgb.ravel(), expected[name].rgb.ravel())[0, 1] > 0.9
                assert labels[name].names == true_labels[name].names
                assert (labels[name].segments == true_labels[name].segments).mean() > 0.98
                on_table = (labels[name].segments == 1) & (true_labels[name].segments == 1)
                errors_m = np.abs(labels[name].depth_m - true_labels[name].depth_m)[on_table]
                assert np.quantile(errors_m, 0.99) < 5e-4
