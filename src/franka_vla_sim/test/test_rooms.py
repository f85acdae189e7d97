"""Furniture, distractors and backdrops leave the work as it is, and in view."""

from contextlib import closing

import cv2
import numpy as np
import pytest

from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig
from franka_vla_sim.appearance.backdrops import add_backdrops, read_backdrops, seen_from
from franka_vla_sim.appearance.room import Surroundings
from franka_vla_sim.appearance.tables import drawn_outline
from franka_vla_sim.randomization import Randomization
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.shifted import PLAIN
from franka_vla_sim.worlds import open_world

RIG = load_rig(None, {"randomization": {"clutter": [1, 1], "backdrop_share": 1}})
FIXED = ["front_1", "front_2"]
SIZE = (160, 120)


@pytest.fixture(scope="module")
def world():
    with closing(open_world(RIG, SIZE)) as opened:
        yield opened


def scene(task, seed, varied, **more):
    randomization = varied.model_copy(update=more)
    return build_scene(SceneSpec(task=task, seed=seed, randomization=randomization), RIG)


def part_pixels(world, shown):
    world.reset(shown.layout, shown.looks)
    labels, names = world.render_labels(world.state(), FIXED), {p.name for p in shown.layout.parts}
    return sum(
        np.isin(each.segments, [n for n, name in each.names.items() if name in names]).sum()
        for each in labels.values()
    )


@pytest.mark.parametrize("task", ["pick_by_name", "open_drawer", "pull_with_tool"])
def test_the_fullest_room_hides_no_part_and_each_stands_on_the_table(world, task):
    for seed in range(3):
        furnished = scene(task, seed, PLAIN, rooms=True)
        assert part_pixels(world, furnished) > 0.9 * part_pixels(world, scene(task, seed, PLAIN))
        outline = drawn_outline(RIG, furnished.looks.room).astype(np.float32)
        for part in furnished.layout.parts:
            assert cv2.pointPolygonTest(outline, part.pose.translation[:2], True) > 0.03


def test_distractors_change_no_task_and_cannot_be_what_the_prompt_means():
    counts = []
    for seed in range(12):
        crowded, bare = (scene("pick_place", seed, Randomization(), distractors=d) for d in (1, 0))
        assert (crowded.prompt, crowded.layout.parts) == (bare.prompt, bare.layout.parts)
        assert (crowded.layout.start_rad, bare.layout.distractors) == (bare.layout.start_rad, ())
        for other in crowded.stage.distractors:
            assert not any(other.item.resembles(prop.item) for prop in crowded.stage.props)
        counts.append(len(crowded.layout.distractors))
    assert max(counts) >= 3
    tidy = scene("clear_table", 0, Randomization())
    room = Surroundings(RIG, tidy.layout, tidy.looks)
    assert (tidy.layout.distractors, list(room.marks.meshes())) == ((), [])
    assert all(mesh.vertices[:, 2].max() < 0.005 for _, mesh in room.on_table.meshes())


def photograph(folder, rig=RIG):
    """A plain green photo, with a red patch where the arm stood."""
    rgb, on_arm = np.full((120, 160, 3), (90, 200, 120), np.uint8), np.zeros((120, 160), bool)
    rgb[20:40, 70:90], on_arm[20:40, 70:90] = (255, 0, 0), True
    lens = rig.cameras["front_1"].intrinsics.pinhole(SIZE)
    return add_backdrops(folder, rig, {"front_1": (rgb, lens, on_arm)})


def test_a_backdrop_stands_behind_the_robot_and_takes_its_shadow(world, tmp_path):
    photograph(tmp_path)
    shown = scene("stack", 0, PLAIN, backdrops=tmp_path)
    world.reset(shown.layout, shown.looks)
    frames, labels = world.render(world.state(), FIXED), world.render_labels(world.state(), FIXED)
    in_front = cv2.dilate((labels["front_1"].segments > 1).astype(np.uint8), np.ones((3, 3))) > 0
    behind = frames["front_1"].rgb[~in_front].astype(float)
    assert behind[:, 0] / behind[:, 1] == pytest.approx(0.45, abs=0.06)
    assert 0.005 < np.mean(behind[:, 1] < 0.85 * np.median(behind[:, 1])) < 0.3
    arm = frames["front_1"].rgb[labels["front_1"].segments == 4].mean(axis=0)
    assert arm[0] > 0.8 * arm[1]
    assert np.median(frames["front_2"].rgb[..., 0] / (frames["front_2"].rgb[..., 1] + 1.0)) > 0.9


def test_photos_are_added_and_those_of_a_moved_camera_are_refused(tmp_path):
    (first,), (second,) = photograph(tmp_path / "photos"), photograph(tmp_path / "photos")
    first.unlink()
    assert [each.file for each in read_backdrops(first.parent, RIG)["front_1"]] == [second]
    x, y, z = RIG.cameras["front_1"].pose.translation
    moved = load_rig(None, {"cameras": {"front_1": {"pose": {"translation": [x, y, z + 0.1]}}}})
    with pytest.raises(InputError, match="taken 10 cm and 0° from where the rig has front_1"):
        read_backdrops(first.parent, moved)
    second.unlink()
    assert photograph(first.parent, moved) == [first]
    assert len(read_backdrops(first.parent, moved)["front_1"]) == 1
    with pytest.raises(InputError):
        photograph(tmp_path)
    assert [each.name for each in tmp_path.iterdir()] == ["photos"]


@pytest.mark.parametrize("size", [(160, 120), (64, 64), (100, 40)])
def test_a_backdrop_fits_a_picture_of_any_shape(tmp_path, size):
    camera, rgb = RIG.cameras["front_1"], np.zeros((120, 160, 3), np.uint8)
    rgb[:30, :40] = 255
    photo = rgb, camera.intrinsics.pinhole(SIZE), np.zeros((120, 160), bool)
    add_backdrops(tmp_path, RIG, {"front_1": photo})
    (backdrop,) = read_backdrops(tmp_path, RIG)["front_1"]
    shown = seen_from(backdrop, camera.pose, camera.intrinsics.pinhole(size), 0)
    assert np.array_equal(shown, cv2.resize(rgb, size, interpolation=cv2.INTER_AREA))
