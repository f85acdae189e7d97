import shutil
import sys

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation
from synthetic_captures import CAMERA, LENS, write_capture
from typer.testing import CliRunner

from camera_calibration_tools.camera_yaml import write_lens
from camera_calibration_tools.cli import app
from franka_vla_core.errors import InputError
from franka_vla_core.extrinsics import load_extrinsics
from franka_vla_core.pose import pose_distance
from franka_vla_core.rig import load_rig

EARLIER = (
    "cameras:\n  front_2: {parent: base, translation: [1, 2, 3], quaternion_xyzw: [0, 0, 0, 1]}"
)


def calibrate(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    root = tmp_path_factory.mktemp("captures")
    write_capture(root / "a", "wrist", "eye_in_hand")
    write_capture(root / "b", "front_1", "eye_to_hand")
    return root


@pytest.fixture
def capture(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "capture")


@pytest.fixture
def out(tmp_path):
    (tmp_path / "extrinsics.yaml").write_text(EARLIER)
    return tmp_path / "extrinsics.yaml"


def test_solved_cameras_reach_the_rig_and_others_are_kept(capture, out, tmp_path):
    (tmp_path / "rig.yaml").write_text("extrinsics: extrinsics.yaml")
    assert "kept front_2" in calibrate("solve", capture, "--rig", tmp_path / "rig.yaml")
    cameras = load_rig(tmp_path / "rig.yaml").cameras
    assert cameras["front_2"].pose.translation == (1, 2, 3)
    for name, mount in [("wrist", "eye_in_hand"), ("front_1", "eye_to_hand")]:
        metres, radians = pose_distance(cameras[name].pose.matrix, CAMERA[mount])
        assert metres < cameras[name].pose.uncertainty_95.translation_m < 0.002
        assert radians < cameras[name].pose.uncertainty_95.rotation_rad < 0.004
        assert cameras[name].intrinsics == LENS
        assert (tmp_path / f"extrinsics.{name}.html").read_text().count("data:image/png") == 2


def test_unreadable_images_are_named_and_skipped_and_names_stay_text(capture, out, tmp_path):
    images, about = capture / "a/images", capture / "a/capture.yaml"
    (images / "001.png").write_bytes((images / "001.png").read_bytes()[:2000])
    (images / "002.png").write_text("not a picture")
    (images / "003.png").unlink()
    about.write_text(about.read_text().replace("camera: wrist", "camera: ../<b>$x^$"))
    output = calibrate("solve", capture / "a", "--out", out)
    quality = load_extrinsics(out).cameras["../<b>$x^$"].quality
    assert list(quality["skipped"]) == [f"images/00{n}.png" for n in (1, 2, 3)]
    assert all(f"skipped {image}" in output for image in quality["skipped"])
    assert quality["views"] == 7
    (report,) = tmp_path.glob("*.html")
    assert "<b>" not in report.read_text()
    assert "images/002.png" in report.read_text()


@pytest.mark.parametrize("content", [EARLIER + "\n  oops: [", "version: 2\n" + EARLIER, "notes"])
def test_an_extrinsics_file_that_cannot_be_read_is_left_alone(capture, out, content):
    out.write_text(content)
    with pytest.raises(InputError, match="left as it is"):
        calibrate("solve", capture, "--out", out)
    assert out.read_text() == content


def test_one_refused_camera_leaves_the_file_unchanged(capture, out):
    write_lens(capture / "b/camera.yaml", "front_1", LENS.pinhole((1280, 960)))
    with pytest.raises(InputError, match=r"640×480.*another resolution, 1280×960"):
        calibrate("solve", capture, "--out", out)
    assert out.read_text() == EARLIER


def test_two_captures_of_one_camera_are_refused(capture, out):
    shutil.copytree(capture / "a", capture / "a copy")
    with pytest.raises(InputError, match="two captures of camera wrist"):
        calibrate("solve", capture, "--out", out)


def test_a_board_that_no_image_shows_is_blamed(capture, out):
    about = capture / "a/capture.yaml"
    about.write_text(about.read_text().replace("DICT_4X4_50", "DICT_7X7_50"))
    with pytest.raises(InputError, match="no image shows the board"):
        calibrate("solve", capture / "a", "--out", out)


def test_the_board_does_not_replace_another_file(tmp_path):
    pdf = tmp_path / "board.pdf"
    calibrate("board", "--out", pdf)
    first = pdf.read_bytes()
    assert "Wrote" in calibrate("board", "--out", pdf)
    with pytest.raises(InputError, match="left as it is"):
        calibrate("board", "--out", pdf, "--paper", "Letter")
    assert pdf.read_bytes() == first


def test_capturing_without_ros_says_what_is_needed(out, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    with pytest.raises(InputError, match="needs ROS 2 Jazzy"):
        calibrate("capture", "--out", out, "--folder", tmp_path / "views")


def easy_handeye2(tmp_path, **changes):
    parameters = {
        "name": "mine",
        "calibration_type": "eye_in_hand",
        "robot_base_frame": "fr3_link0",
        "robot_effector_frame": "fr3_link8",
        "tracking_base_frame": "camera_color_optical_frame",
        "tracking_marker_frame": "marker",
        "freehand_robot_movement": True,
    }
    transform = {
        "translation": {"x": 0.1, "y": 0.0, "z": -0.05},
        "rotation": {"w": 0.8, "x": 0.0, "y": 0.0, "z": 0.6},
    }
    path = tmp_path / "mine.calib"
    path.write_text(yaml.safe_dump({"parameters": parameters | changes, "transform": transform}))
    return path


@pytest.mark.parametrize(
    ("changes", "camera", "translation", "turn_deg"),
    [
        ({}, "wrist", (0.1, 0, -0.05), 73.74),
        ({"robot_effector_frame": "fr3_hand_tcp"}, "wrist", (0.0707, -0.0707, 0.0534), 28.74),
        ({"calibration_type": "eye_on_base"}, "front_1", (0.1, 0, -0.05), 73.74),
    ],
)
def test_easy_handeye2_results_are_carried_to_our_frames(
    tmp_path, out, changes, camera, translation, turn_deg
):
    calibrate("import", easy_handeye2(tmp_path, **changes), "--camera", camera, "--out", out)
    cameras = load_extrinsics(out).cameras
    assert list(cameras) == ["front_2", camera]
    assert cameras[camera].parent == ("flange" if camera == "wrist" else "base")
    assert cameras[camera].translation == pytest.approx(translation, abs=1e-4)
    turn = Rotation.from_quat(cameras[camera].quaternion_xyzw).as_rotvec()
    assert np.degrees(turn) == pytest.approx([0, 0, turn_deg], abs=0.01)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tracking_base_frame": "camera_link"}, "not the colour camera's optical frame"),
        ({"robot_effector_frame": "tool0"}, "'tool0', whose place on the arm is not known"),
        ({"calibration_type": "eye_on_base"}, "--camera front_1 or front_2"),
    ],
)
def test_an_import_in_another_frame_is_refused(tmp_path, out, changes, cause):
    with pytest.raises(InputError, match=cause):
        calibrate("import", easy_handeye2(tmp_path, **changes), "--camera", "wrist", "--out", out)
    assert out.read_text() == EARLIER
