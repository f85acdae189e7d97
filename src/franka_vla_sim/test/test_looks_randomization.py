"""Each axis of randomization: its range, its record, and its independence of the others."""

import colorsys
from contextlib import closing
from typing import get_args

import numpy as np
import pytest
from PIL import Image

from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose, pose_distance
from franka_vla_core.rig import load_rig
from franka_vla_sim.contact_sheet import write_contact_sheet
from franka_vla_sim.layout import Layout, Part, Shape
from franka_vla_sim.looks import Looks, Pattern, Surface, Texture, plain_looks
from franka_vla_sim.randomization import Randomization, camera_ranges, sample_looks, texture_files
from franka_vla_sim.scenes import SceneSpec
from franka_vla_sim.textures import surface_image, tinted_image
from franka_vla_sim.worlds import open_world

RIG = load_rig()
ORANGE = (0.95, 0.5, 0.08)
BLOCK = Part("block", (Shape("box", (0.1,) * 3),), Pose(translation=(0.5, 0, 0.05)), ORANGE)
LAYOUT = Layout(RIG.arm.home_rad, (BLOCK,))
FIELDS = {
    "lights": {"lighting"},
    "cameras": {"cameras"},
    "textures": {"room", "parts"},
    "noise": {"noise"},
}


def looks(seed=0, rig=RIG, **switches):
    return sample_looks(rig, LAYOUT, seed, Randomization(**switches))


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
    on, off = looks(), looks(**{axis: False})
    assert {name for name, value in on if value != getattr(off, name)} == FIELDS[axis]
    assert all(getattr(off, name) == getattr(plain_looks(RIG), name) for name in FIELDS[axis])
    assert all(getattr(on, name) != getattr(looks(1), name) for name in FIELDS[axis])
    assert np.mean(picture(world, on) != picture(world, off)) > 0.2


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


def test_a_part_keeps_its_hue_under_any_looks(world):
    for seed in range(12):
        rgb = picture(world, looks(seed))
        labels = world.render_labels(world.state(), ["front_1"])["front_1"]
        pixels = rgb[labels.segments == max(labels.names)]
        assert hue_deg(pixels) == pytest.approx(hue_deg([ORANGE]), abs=6)
        assert pixels[:, 0].mean() > 100


@pytest.mark.parametrize("pattern", [name for name in get_args(Pattern) if name != "plain"])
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
    assert sources - set(get_args(Pattern)) == {tmp_path / "fabrics" / "BLUE.JPG"}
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
    assert sheet.shape == (2 * 274 + 8, 3 * 320 + 16, 3)
    assert np.abs(sheet[40:270] - sheet[314:544]).mean() > 5
    with pytest.raises(InputError, match="already exists"):
        write_contact_sheet(RIG, specs[:1], out)
    assert out.read_bytes() == written


def test_a_sixteen_bit_picture_keeps_its_grey_and_a_folder_is_no_picture(tmp_path):
    (tmp_path / "scans.png").mkdir()
    Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)).save(tmp_path / "scans.png/grey.png")
    [picture] = texture_files(tmp_path)
    surface = Surface(colour=(1, 1, 1), texture=Texture(source=picture))
    assert (surface_image(surface, 8) == 100).all()
