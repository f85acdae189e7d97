"""Each axis of randomization: its range, its record, and its independence of the others."""

import colorsys
from contextlib import closing
from typing import get_args

import numpy as np
import pytest
from legibility import legibility, seen
from PIL import Image

from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose, pose_distance
from franka_vla_core.rig import load_rig
from franka_vla_core.rig.ranges import Ranges
from franka_vla_sim.appearance.backdrops import add_backdrops
from franka_vla_sim.appearance.looks import Looks, Pattern, Photo, Surface, Texture, plain_looks
from franka_vla_sim.appearance.textures import surface_image, tinted_image
from franka_vla_sim.contact_sheet import write_contact_sheet
from franka_vla_sim.layout import ArmFlaws, Layout, Part, Shape
from franka_vla_sim.randomization import Randomization, camera_ranges, sample_looks, texture_files
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.worlds import open_world

RIG = load_rig()
ORANGE = (0.95, 0.5, 0.08)
BLOCK = Part("block", (Shape("box", (0.1,) * 3),), Pose(translation=(0.5, 0, 0.05)), ORANGE)
LAYOUT = Layout(RIG.arm.home_rad, (BLOCK,))
FIELDS = {
    "lights": {"lighting", "room.has_window"},
    "cameras": {"cameras"},
    "textures": {"room.table", "room.floor", "room.walls", "parts", "robot.arm_tint"},
    "noise": {"noise"},
    "rooms": {"room.furniture_seed", "room.clutter", "room.table_outline_m", "room.table_marks"},
    "camera_model": {"camera_models", "picture_delay_s"},
}
MAY_CHANGE = {
    "lights": {"camera_models"},  # the gain makes up for the light
    "textures": {"robot.hand_tint", "robot.finger_tint", "robot.lamp"},
    "rooms": {"robot.cable_seed", "robot.fitting_seed"},
}


def looks(seed=0, rig=RIG, **switches):
    return sample_looks(rig, LAYOUT, seed, Randomization(**switches))


def flat(shown):
    inner = {f"{name}.{key}": v for name in ("room", "robot") for key, v in getattr(shown, name)}
    return inner | {name: value for name, value in shown if name not in ("room", "robot")}


def hue_deg(rgb):
    return 360 * colorsys.rgb_to_hsv(*np.mean(rgb, axis=0))[0]


@pytest.fixture(scope="module")
def world():
    with closing(open_world(RIG, (160, 120))) as opened:
        yield opened


def picture(world, shown):
    world.reset(LAYOUT, shown)
    return world.render(world.state(), ["front_1"])["front_1"].rgb


@pytest.mark.parametrize("axis", FIELDS)
def test_switching_an_axis_off_changes_only_that_axis(world, axis):
    all_on = {"rooms": True, "camera_model": True}
    on, off = looks(3, **all_on), looks(3, **all_on | {axis: False})
    changed = {key for key, value in flat(on).items() if value != flat(off)[key]}
    assert FIELDS[axis] - {"room.has_window"} <= changed
    assert changed <= FIELDS[axis] | MAY_CHANGE.get(axis, set())
    assert all(flat(off)[key] == flat(plain_looks(RIG))[key] for key in FIELDS[axis])
    assert np.mean(picture(world, on) != picture(world, off)) > 0.05


def test_the_first_releases_switches_still_turn_everything_off():
    off = dict.fromkeys(("lights", "cameras", "textures", "noise", "physics"), False)
    scene = build_scene(SceneSpec(task="stack", seed=1, randomization=Randomization(**off)), RIG)
    assert scene.looks == plain_looks(RIG)
    assert (scene.layout.distractors, scene.layout.arm_flaws) == ((), ArmFlaws())


@pytest.mark.parametrize("key", Ranges.model_fields)
def test_each_range_of_the_rig_changes_a_scene(key, tmp_path):
    usual = getattr(Ranges(), key)
    if isinstance(usual, tuple):
        other = (usual[1], usual[1])
    else:
        other = 0 if isinstance(usual, float) else {"translation_m": 0.001, "rotation_rad": 0.001}
    rig, backdrops = load_rig(None, {"randomization": {key: other}}), None
    if key == "backdrop_share":
        lens, backdrops = RIG.cameras["front_1"].intrinsics.pinhole((64, 48)), tmp_path
        photo = np.zeros((48, 64, 3), np.uint8), lens, np.zeros((48, 64), bool)
        add_backdrops(tmp_path, RIG, {"front_1": photo})
    varied = Randomization(backdrops=backdrops)

    def drawn(cell, seed):
        spec = SceneSpec(task="open_drawer", seed=seed, start="home", randomization=varied)
        return (scene := build_scene(spec, cell)).looks, scene.layout

    assert any(drawn(rig, seed) != drawn(RIG, seed) for seed in range(30))


def test_a_range_that_falls_is_refused():
    with pytest.raises(InputError, match=r"exposure is \[2.0, 1.0\]; give the least value first"):
        load_rig(None, {"randomization": {"exposure": [2, 1]}})


def test_the_record_of_an_episode_draws_the_same_picture(world, tmp_path):
    Image.effect_noise((40, 30), 50).save(tmp_path / "cloth.png")
    sampled = looks(3, texture_folder=tmp_path)
    recorded = Looks.model_validate_json(sampled.model_dump_json())
    assert "cloth.png" in sampled.model_dump_json()
    assert recorded == sampled == looks(3, texture_folder=tmp_path)
    assert np.array_equal(picture(world, recorded), picture(world, sampled))


def test_cameras_fill_their_range_which_brackets_the_uncertainty():
    doubt = {"translation_m": 0.03, "rotation_rad": 0.001}
    rig = load_rig(None, {"cameras": {"wrist": {"pose": {"uncertainty_95": doubt}}}})
    ranges = camera_ranges(rig, Randomization())
    assert ranges["wrist"].translation_m > 0.03
    assert ranges["wrist"].rotation_rad == Randomization().wrist_camera_range.rotation_rad
    samples = [looks(seed, rig, lights=False, textures=False).cameras for seed in range(200)]
    for name, reach in ranges.items():
        anchor = rig.cameras[name].pose
        distances = np.array([pose_distance(anchor.matrix, s[name].matrix) for s in samples])
        shares = distances.max(axis=0) / (reach.translation_m, reach.rotation_rad)
        assert np.all((shares > 0.95) & (shares <= 1))
        offsets = np.array([s[name].translation for s in samples]) - anchor.translation
        assert np.abs(offsets.mean(axis=0)).max() < 0.1 * reach.translation_m


def test_the_named_object_is_visible_and_its_colour_recognisable():
    with closing(open_world(RIG, (224, 168))) as opened:
        found = [legibility(opened, RIG, seed) for seed in range(50)]
    assert sum(each.is_visible for each in found) >= 49
    assert sum(each.shows_its_colour is False for each in found) <= 1
    assert sum(each.shows_its_colour is True for each in found) > 25


def test_an_object_in_the_dark_or_out_of_view_is_not_legible():
    dark = {"exposure": [0.05, 0.05], "black_level": [0.3, 0.3]}
    away = {"pose": {"quaternion_xyzw": [0, 0, 0, 1]}}
    rig = load_rig(None, {"randomization": dark})
    with closing(open_world(rig, (224, 168))) as opened:
        assert not any(legibility(opened, rig, seed).shows_its_colour for seed in range(3))
    blind = load_rig(None, {"cameras": {"front_1": away, "front_2": None, "wrist": None}})
    scene = build_scene(SceneSpec(task="pick_by_name", seed=0), RIG)
    with closing(open_world(blind, (224, 168))) as opened:
        opened.reset(scene.layout, plain_looks(blind))
        assert not seen(opened, ["front_1"], scene.stage.props[0]).is_visible


@pytest.mark.parametrize(
    "pattern", sorted({*get_args(Pattern), *get_args(Photo)} - {"plain", "labels"})
)
def test_a_pattern_shows_and_has_no_seam(pattern):
    image = tinted_image((1, 1, 1), Texture(source=pattern, seed=1), 128)[..., 0].astype(float)
    assert image.std() > 5
    for each in (image, image.T):
        assert (
            np.abs(each[0] - each[-1]).mean() <= 1.2 * np.abs(np.diff(each, axis=0)).mean(1).max()
        )


def test_a_users_picture_colours_the_room_but_only_shades_a_part(tmp_path):
    (tmp_path / "fabrics").mkdir()
    blue = np.zeros((60, 90, 3), np.uint8)
    blue[..., 2] = np.linspace(100, 250, 90)
    Image.fromarray(blue).save(tmp_path / "fabrics" / "BLUE.JPG")
    (tmp_path / "notes.txt").write_text("not a picture")
    (tmp_path / "._BLUE.JPG").write_text("left by macOS")
    sources = {looks(seed, texture_folder=tmp_path).room.table.texture.source for seed in range(20)}
    assert sources - {*get_args(Pattern), *get_args(Photo)} == {tmp_path / "fabrics" / "BLUE.JPG"}
    texture = Texture(source=tmp_path / "fabrics" / "BLUE.JPG")
    table = surface_image(Surface(colour=ORANGE, texture=texture), 64).reshape(-1, 3)
    block = tinted_image(ORANGE, texture, 64).reshape(-1, 3)
    assert hue_deg(table) == pytest.approx(240, abs=2)
    assert hue_deg(block) == pytest.approx(hue_deg([ORANGE]), abs=1)
    assert np.ptp(block[:, 0]) > 50


def test_a_bad_texture_folder_or_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no picture in .*absent"):
        looks(texture_folder=tmp_path / "absent")
    (tmp_path / "torn.png").write_bytes(b"\x89PNG")
    with pytest.raises(InputError, match=r"torn\.png"):
        tinted_image(ORANGE, Texture(source=tmp_path / "torn.png"), 64)


def test_a_contact_sheet_shows_each_scene_and_overwrites_nothing(tmp_path):
    out, specs = tmp_path / "sheet.png", [SceneSpec(task="pick_place", seed=n) for n in range(2)]
    write_contact_sheet(RIG, specs, out)
    written, sheet = out.read_bytes(), np.asarray(Image.open(out)).astype(float)
    assert sheet.shape == (2 * 292 + 8, 3 * 320 + 16, 3)
    assert np.abs(sheet[58:288] - sheet[350:580]).mean() > 5
    with pytest.raises(InputError, match="already exists"):
        write_contact_sheet(RIG, specs[:1], out)
    assert out.read_bytes() == written


def test_a_sixteen_bit_picture_keeps_its_grey_and_a_folder_is_no_picture(tmp_path):
    (tmp_path / "scans.png").mkdir()
    Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)).save(tmp_path / "scans.png/grey.png")
    [picture] = texture_files(tmp_path)
    surface = Surface(colour=(1, 1, 1), texture=Texture(source=picture))
    assert (surface_image(surface, 8) == 100).all()


def test_the_widest_ranges_draw_on_every_seed():
    widest = {"brightness": [0.05, 10], "exposure": [0.05, 10], "lamp_elevation_deg": [5, 90]}
    rig = load_rig(None, {"randomization": widest | {"black_level": [-0.5, 0.5]}})
    models = [looks(seed, rig, textures=False).camera_models["wrist"] for seed in range(400)]
    assert max(model.gain for model in models) > 100


def test_a_contact_sheet_shows_the_rigs_obstacles_where_no_camera_looks(tmp_path):
    def top_row(y_m):
        shelf = {"name": "shelf", "size_m": [0.3, 0.3, 0.3], "translation": [0.3, y_m, 0.9]}
        rig, out = load_rig(None, {"workspace": {"obstacles": [shelf]}}), tmp_path / f"{y_m}.png"
        write_contact_sheet(rig, [SceneSpec(task=None, seed=0)], out)
        return np.asarray(Image.open(out)).astype(float)[8:408, 8:488]

    differs = np.abs(top_row(0.7) - top_row(-0.7)).max(axis=2) > 20
    assert min(differs[:, :240].mean(), differs[:, 240:].mean()) > 0.02
