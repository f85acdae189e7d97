"""Rendered pictures, against OpenCV's projection of known points."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import cv2
import moderngl
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose, pose_distance
from franka_vla_core.rig import load_rig
from franka_vla_core.support.output import cache_folder
from franka_vla_sim.appearance.looks import (
    Light,
    Lighting,
    Room,
    SensorNoise,
    Surface,
    Texture,
    plain_looks,
)
from franka_vla_sim.layout import Layout, Part, Poster, Shape
from franka_vla_sim.rendering.robot_meshes import CACHE, link_triangles
from franka_vla_sim.robot.bodies import located_links
from franka_vla_sim.worlds import open_world

PANDA = load_rig().embodiment
CAMERA_NAMES = ("front_1", "front_2", "wrist")
LENS = {"fx": 640.0, "fy": 590.0, "cx": 341.3, "cy": 222.8}
RIG = load_rig(None, {"cameras": {name: {"intrinsics": LENS} for name in CAMERA_NAMES}})
HOME = np.array(RIG.arm.home_rad)
PLAIN = plain_looks(RIG)
BARE = PLAIN.model_copy(update={"room": Room(table=Surface(colour=(0.7, 0.7, 0.7)))})
BOARD = cv2.aruco.CharucoBoard(
    (7, 5), 0.03, 0.022, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
)


@pytest.fixture(scope="module")
def world():
    with closing(open_world(RIG)) as opened:
        yield opened


def base_T_camera(name):
    pose = RIG.cameras[name].pose
    return PANDA.kinematics.flange_pose(HOME) @ pose.matrix if name == "wrist" else pose.matrix


def projected(points, camera_T_frame, lens):
    turn = cv2.Rodrigues(camera_T_frame[:3, :3])[0]
    points = np.array(points, float)
    return cv2.projectPoints(points, turn, camera_T_frame[:3, 3], lens.matrix, None)[0][:, 0]


def part(shape, at, name="thing"):
    return Part(name, (shape,), Pose(translation=tuple(at)), (0.9, 0.1, 0.1), "fixed")


def picture(world, camera="front_1", parts=(), posters=(), looks=PLAIN):
    world.reset(Layout(tuple(HOME), parts, posters=posters), looks)
    return world.render(world.state(), [camera])[camera]


def board_poster(pose, parent):
    image = BOARD.generateImage((1080, 840), marginSize=120)  # 4 pixels a millimetre
    return Poster(np.dstack([image] * 3), (0.27, 0.21), Pose.from_matrix(pose), parent)


@pytest.mark.parametrize("size", [None, (500, 300), (224, 168)])
@pytest.mark.parametrize("camera", CAMERA_NAMES)
def test_a_known_point_lands_on_its_pixel(camera, size):
    centre = np.array([0.1, -0.06, 0.36])
    ball = part(Shape("sphere", (0.012,) * 3), (base_T_camera(camera) @ [*centre, 1])[:3])
    ball = replace(ball, colour=(1, 0, 0))  # so that shading cannot move its centre
    black = Surface(colour=(0, 0, 0))
    flat = Lighting(key=Light(position_m=(0, 0, 3), intensity=0), ambient=10)
    looks = PLAIN.model_copy(
        update={"room": Room(table=black, floor=black, walls=black), "lighting": flat}
        | {"parts": {"thing": Texture(gloss=0)}}
    )
    with closing(open_world(RIG, size)) as world:
        frame = picture(world, camera, (ball,), looks=looks)
    redness = (frame.rgb[..., 0].astype(float) - frame.rgb[..., 1]).clip(0)
    moments = cv2.moments(redness)
    found = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    assert frame.intrinsics == RIG.cameras[camera].intrinsics.pinhole(size)
    assert found == pytest.approx(projected([centre], np.eye(4), frame.intrinsics)[0], abs=0.15)


@pytest.mark.parametrize(("camera", "parent"), [("front_1", "flange"), ("wrist", "base")])
@pytest.mark.parametrize("tilt_deg", [(5, -10, 8), (35, 20, -25)])
def test_a_poster_is_exact_enough_to_calibrate_from(world, camera, parent, tilt_deg):
    camera_T_poster = np.eye(4)
    camera_T_poster[:3, :3] = Rotation.from_euler("xyz", tilt_deg, degrees=True).as_matrix()
    camera_T_poster[:3, 3] = [0, -0.03, 0.42] - camera_T_poster[:3, :3] @ [0.135, 0.105, 0]
    pose = base_T_camera(camera) @ camera_T_poster
    if parent == "flange":
        pose = np.linalg.inv(PANDA.kinematics.flange_pose(HOME)) @ pose
    frame = picture(world, camera, posters=(board_poster(pose, parent),))
    grey = cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY)
    corners, ids, *_ = cv2.aruco.CharucoDetector(BOARD).detectBoard(grey)
    corners = cv2.cornerSubPix(grey, corners, (3, 3), (-1, -1), (cv2.TERM_CRITERIA_COUNT, 40, 0))
    points = BOARD.getChessboardCorners()[ids.ravel()] + [0.03, 0.03, 0]
    errors_px = corners[:, 0] - projected(points, camera_T_poster, frame.intrinsics)
    assert len(ids) >= 20
    assert np.abs(errors_px.mean(axis=0)).max() < 0.04
    assert np.sqrt(np.mean(errors_px**2)) < 0.1
    _, turn, shift = cv2.solvePnP(points, corners, frame.intrinsics.matrix, None)
    solved = np.vstack([np.hstack([cv2.Rodrigues(turn)[0], shift]), [0, 0, 0, 1]])
    distance_m, angle_rad = pose_distance(solved, camera_T_poster)
    assert distance_m < 3e-4
    assert angle_rad < np.radians(0.15)


def test_a_poster_that_lies_on_the_table_covers_it(world):
    pose = Pose(translation=(0.4, 0.1, 0), quaternion_xyzw=(1, 0, 0, 0)).matrix
    frame = picture(world, posters=(board_poster(pose, "base"),))
    labels = world.render_labels(world.state(), ["front_1"])["front_1"]
    inside = np.random.default_rng(0).uniform((0.01, 0.01, 0), (0.26, 0.2, 0), (500, 3))
    pixels = projected(inside, np.linalg.inv(base_T_camera("front_1")) @ pose, frame.intrinsics)
    columns, rows = pixels.round().astype(int).T
    assert {labels.names[each] for each in labels.segments[rows, columns]} == {"poster"}


@pytest.mark.parametrize("camera", CAMERA_NAMES)
def test_depth_and_segments_put_each_pixel_on_its_surface(world, camera):
    centre = (0.35, 0.05, 0.03)
    lens = picture(world, camera, (part(Shape("box", (0.06,) * 3), centre, "base"),)).intrinsics
    labels = world.render_labels(world.state(), [camera])[camera]
    rows, columns = np.indices(labels.depth_m.shape)
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(lens.matrix).T
    pose = base_T_camera(camera)
    points = (rays * labels.depth_m[..., None]) @ pose[:3, :3].T + pose[:3, 3]
    ids = {name: each for each, name in labels.names.items()}
    assert ids["background"] == 0
    assert (labels.segments == ids["link0"]).any()
    assert np.abs(points[labels.segments == ids["table"], 2]).max() < 1e-4
    on_box = points[labels.segments == ids["base"]]
    assert np.abs(on_box - centre).max(axis=1) == pytest.approx(0.03, abs=1e-4)


def test_the_wrist_camera_sees_the_fingers_and_not_itself():
    with closing(open_world(load_rig())) as world:
        down = replace(world.state(), joints_rad=np.array([0, 0.2, 0, -2.4, 0, 2.6, 0.785]))
        labels = world.render_labels(down, ["wrist", "front_1"])
    wrist, front = ({each.names[n] for n in np.unique(each.segments)} for each in labels.values())
    assert {"left_finger", "right_finger"} <= wrist
    assert "wrist_camera" in front - wrist


def test_a_shadow_falls_away_from_the_lamp_and_nowhere_else(world):
    lamp, centre = np.array([1.0, 1.2, 2.4]), np.array([0.6, 0.1, 0.15])
    lighting = Lighting(key=Light(position_m=tuple(lamp), intensity=0.6))
    looks = BARE.model_copy(update={"lighting": lighting})
    slab = part(Shape("box", (0.08, 0.08, 0.01)), centre)
    bare, shaded = (picture(world, parts=parts, looks=looks) for parts in ((), (slab,)))
    segments = world.render_labels(world.state(), ["front_1"])["front_1"].segments
    top = cv2.erode((segments == segments.max()).astype(np.uint8), np.ones((15, 15))) > 0
    assert np.ptp(shaded.rgb[top, 0]) < 6  # no acne
    darker = (shaded.rgb[..., 0] < 0.85 * bare.rgb[..., 0]) & (segments == 1)
    rows, columns = darker.nonzero()
    on_table = lamp + (centre - lamp) * lamp[2] / (lamp[2] - centre[2])
    expected = projected([on_table], np.linalg.inv(base_T_camera("front_1")), bare.intrinsics)[0]
    assert [columns.mean(), rows.mean()] == pytest.approx(expected, abs=2)


def test_a_mesh_is_drawn_whichever_way_it_is_wound(world, tmp_path):
    ball, pictures = trimesh.creation.icosphere(5), []
    for name in ("outward.stl", "inward.stl"):
        ball.export(tmp_path / name)
        shape = Shape("mesh", (0.1,) * 3, mesh_file=tmp_path / name)
        pictures.append(picture(world, parts=(part(shape, (0.5, 0, 0.05)),)).rgb)
        ball.invert()
    exact = picture(world, parts=(part(Shape("sphere", (0.1,) * 3), (0.5, 0, 0.05)),)).rgb
    assert all(cv2.PSNR(each, exact) > 42 for each in pictures)


def test_noise_has_its_strength_and_depends_only_on_scene_and_instant(world):
    clean = picture(world, looks=BARE).rgb.astype(float)
    noisy = BARE.model_copy(update={"noise": SensorNoise(seed=4, sigma_levels=2)})
    first = picture(world, looks=noisy).rgb - clean
    later = world.render(replace(world.state(), time_s=1 / 30), ["front_1"])["front_1"].rgb - clean
    again = world.render(world.state(), CAMERA_NAMES[::-1])["front_1"].rgb - clean
    assert (first.mean(), first.std()) == pytest.approx((0, 2), abs=0.06)
    assert abs(np.corrcoef(first.ravel(), later.ravel())[0, 1]) < 0.02
    assert np.array_equal(first, again)


def test_drawing_another_state_disturbs_nothing(world):
    before = picture(world).rgb
    moved = world.render(replace(world.state(), joints_rad=HOME + 0.3), ["front_1"])["front_1"]
    assert not np.array_equal(moved.rgb, before)
    assert np.array_equal(world.state().joints_rad, HOME)
    assert np.array_equal(world.render(world.state(), ["front_1"])["front_1"].rgb, before)


def test_worlds_draw_side_by_side_and_from_any_thread(world):
    expected = picture(world).rgb
    with closing(open_world(RIG)) as other, ThreadPoolExecutor(1) as thread:
        assert np.array_equal(picture(other).rgb, expected)
        assert np.array_equal(thread.submit(picture, other).result().rgb, expected)
        assert np.array_equal(thread.submit(picture, world).result().rgb, expected)
    assert np.array_equal(picture(world).rgb, expected)


def test_without_opengl_physics_runs_and_a_picture_names_the_packages(monkeypatch):
    create = moderngl.create_context
    monkeypatch.setattr(
        moderngl, "create_context", lambda **given: create(**given | {"libegl": "libabsent.so"})
    )
    world = open_world(RIG)
    world.step(HOME, np.zeros(7), False)
    with pytest.raises(InputError, match=r"libabsent.*apt-get install libegl1"):
        world.render(world.state(), ["wrist"])


def test_a_fresh_process_needs_no_setting_and_exits_silently(tmp_path):
    script = """
from pathlib import Path
from franka_vla_core.rig import load_rig
from franka_vla_sim.worlds import open_world
world = open_world(load_rig(), (64, 48))
assert "libEGL" not in Path("/proc/self/maps").read_text()
assert world.render(world.state(), ["wrist"])["wrist"].rgb.std() > 10
"""
    unset = ("MUJOCO_GL", "PYOPENGL_PLATFORM", "DISPLAY")
    environment = {key: value for key, value in os.environ.items() if key not in unset}
    environment["XDG_CACHE_HOME"] = str(tmp_path)
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert len(list(tmp_path.glob("franka-vla/*/*"))) == 11


def test_a_damaged_or_unwritable_cache_gives_the_same_mesh(tmp_path, monkeypatch):
    convert, hand = link_triangles.__wrapped__, located_links(RIG.embodiment)[8]
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    expected = convert(hand).vertices
    (stored,) = cache_folder(CACHE).iterdir()
    stored.write_bytes(stored.read_bytes()[:1000])
    assert np.array_equal(convert(hand).vertices, expected)
    assert stored.stat().st_size > 1000
    monkeypatch.setenv("XDG_CACHE_HOME", str(stored))
    assert np.array_equal(convert(hand).vertices, expected)


def test_a_round_mark_is_as_bright_as_a_square_one_from_afar():
    rig, colours = load_rig(), []
    with closing(open_world(rig, (320, 240))) as seen:
        for kind in ("cylinder", "box"):
            place = Pose(translation=(0.6, 0.1, 0.0005))
            mark = Part(
                "mark", (Shape(kind, (0.12, 0.12, 0.001)),), place, (0.1, 0.3, 0.9), "fixed"
            )
            seen.reset(Layout(rig.arm.home_rad, (mark,)), plain_looks(rig))
            labels = seen.render_labels(seen.state(), ["front_1"])["front_1"]
            rgb = seen.render(seen.state(), ["front_1"])["front_1"].rgb
            colours.append(np.median(rgb[labels.segments == max(labels.names)], axis=0))
    assert colours[0] == pytest.approx(colours[1], abs=8)
