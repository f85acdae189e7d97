from pathlib import Path

import numpy as np
import pytest

from franka_vla_core.cameras.camera import PoseRange
from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig, require_own_rig
from franka_vla_core.support.command_line import without_ros_arguments
from franka_vla_core.support.output import atomic_path, require_unused_folder


def rig_from(tmp_path, text):
    path = tmp_path / "rig.yaml"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return load_rig(path)


def test_the_packaged_rig_is_a_panda_at_a_tenth_of_its_limits():
    rig = load_rig()
    np.testing.assert_allclose(rig.limits.velocity_rad_s, [0.2175] * 4 + [0.261] * 3)
    assert rig.policy.cameras == {
        "front_1": "cam_high",
        "front_2": "cam_left_wrist",
        "wrist": "cam_right_wrist",
    }


@pytest.mark.parametrize(
    "text",
    [
        "motion: {limit_scale: 0.2}",
        "{motion: {limit_scale: 0.2}, arm: {model: Panda}, policy: {image_layout: CHW}}",
        "motion:\r\n  limit_scale: 2e-1\r\n",
        "# Our lab\n\n---\nmotion:\n  limit_scale: '0.2'\n".encode("utf-8-sig"),
        "motion:\n  limit_scale: .2\n".encode("utf-16"),
    ],
)
def test_a_file_changes_only_what_it_names(tmp_path, text):
    assert rig_from(tmp_path, text) == load_rig(overrides={"motion": {"limit_scale": 0.2}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "motion: {limit_scal: 0.2}",
            "motion: unknown key 'limit_scal'; did you mean 'limit_scale'",
        ),
        ("Motion: {limit_scale: 0.2}", "did you mean 'motion'"),
        ("motion: {limit_scale: 10}", "motion.limit_scale: must be at most 1, not 10"),
        ("motion: {limit_scale: .nan}", "motion.limit_scale"),
        ("motion: {limit_scale: yes}", "limit_scale.* number"),
        ("motion:\n  limit_scale: 0,2", "motion.limit_scale.*'0,2'"),
        ("motion: {limit_scale: 0.1, limit_scale: 1}", "'limit_scale' appears twice"),
        ("arm: {home_rad: [0, -45, 0, -135, 0, 90, 45]}", "joint 2 at -45"),
        ("arm: {model: ur5}", "panda, fr3, ur5e, xarm7, or the path"),
        ("cameras: {wrist: {pose: {parent: base}}}", "moves from flange to base"),
        ("cameras: {wrist: {pose: {quaternion_xyzw: [0, 0, 0, 0]}}}", "length 1"),
        ("cameras: {side: {}}", "side.intrinsics: is missing"),
        ("policy: {camera_keys: {wrist: cam_high}}", "'cam_high' is used twice"),
        ("policy: {gripper: {threshold: 0.5}}", "threshold must lie between"),
        ("version: 2", "version"),
        ("extrinsics: nowhere.yaml", "Cannot read .*nowhere.yaml"),
        ("motion:\n\tlimit_scale: 0.2", "line 2"),
        ("a: &a [1]\nb: [*a, *a]\nmotion: {overlap_s: !!python/object:os.stat {}}", "line"),
        ("[" * 5000, "cannot be read as YAML"),
        ("#" * 300_000, "larger than"),
        ("", "holds no"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_file_gets_one_line_that_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as raised:
        rig_from(tmp_path, text)
    assert "\n" not in str(raised.value)


def test_aliases_cannot_blow_a_small_file_up(tmp_path):
    levels = [f"k{i}: &k{i} [{', '.join([f'*k{i - 1}'] * 9)}]" for i in range(1, 12)]
    with pytest.raises(InputError, match="expands"):
        rig_from(tmp_path, "\n".join(["k0: &k0 [1]", *levels]))


def test_extrinsics_replace_only_the_cameras_that_they_list(tmp_path):
    (tmp_path / "found.yaml").write_text(
        "cameras: {front_1: {parent: base, translation: [1, 2, 3], quaternion_xyzw: [0, 0, 0, 1]}}"
    )
    cameras = rig_from(tmp_path, "extrinsics: found.yaml").cameras
    assert cameras["front_1"].pose.translation == (1, 2, 3)
    assert cameras["wrist"] == load_rig().cameras["wrist"]


def test_a_contract_names_the_field_that_differs():
    contract = Contract.of_rig(load_rig(), (160, 120))
    assert contract.interface_mismatches(load_rig()) + contract.camera_mismatches(load_rig()) == []
    other = load_rig(overrides={"policy": {"step_rate_hz": 15, "gripper": {"open": 0.08}}})
    assert contract.interface_mismatches(other) == [
        "policy.step_rate_hz is 30 in the contract and 15 in the rig",
        "policy.gripper.open is 0.04 in the contract and 0.08 in the rig",
    ]


@pytest.mark.parametrize(
    ("camera", "mismatch"),
    [
        ({"pose": {"translation": [1.16, 0.45, 0.6]}}, None),
        ({"pose": {"translation": [1.18, 0.45, 0.6]}}, "front_1.pose is 30.0 mm"),
        ({"intrinsics": {"fx": 700}}, "front_1.intrinsics.fx"),
    ],
)
def test_a_camera_must_lie_within_what_the_data_covers(camera, mismatch):
    covered = {"front_1": PoseRange(translation_m=0.02, rotation_rad=0.03)}
    contract = Contract.of_rig(load_rig(), pose_ranges=covered)
    found = contract.camera_mismatches(load_rig(overrides={"cameras": {"front_1": camera}}))
    assert found == [] if mismatch is None else mismatch in found[0]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def write_half(path):
        with atomic_path(path) as scratch:
            scratch.write_text("ne")
            raise KeyboardInterrupt

    (tmp_path / "result").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_half(tmp_path / "result")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    with pytest.raises(InputError, match="already in use"):
        require_unused_folder(tmp_path)


def test_ros_arguments_are_dropped():
    given = ["--out", "a", "--ros-args", "-r", "__node:=x", "--", "--seed", "1", "--ros-args"]
    assert without_ros_arguments(given) == ["--out", "a", "--seed", "1"]


def test_a_calibrated_lens_replaces_the_model_of_the_rigs_own(tmp_path):
    lens = "{width: 640, height: 480, fx: 400, fy: 400, cx: 320, cy: 240}"
    pose = "parent: flange, translation: [0.05, 0, 0.05], quaternion_xyzw: [0, 0, 0, 1]"
    (tmp_path / "e.yaml").write_text(f"cameras: {{wrist: {{{pose}, intrinsics: {lens}}}}}")
    fisheye = "{distortion_model: equidistant, distortion: [0.1, 0, 0, 0]}"
    (tmp_path / "rig.yaml").write_text(
        f"extrinsics: e.yaml\ncameras: {{wrist: {{intrinsics: {fisheye}}}}}"
    )
    assert not load_rig(tmp_path / "rig.yaml").cameras["wrist"].intrinsics.distorts


def test_a_shipped_rig_goes_by_its_name_and_never_moves_a_real_arm(tmp_path, monkeypatch):
    files = sorted((Path(__file__).parents[3] / "config/rigs").iterdir())
    monkeypatch.chdir(tmp_path)
    for file in files:
        assert load_rig(Path(file.stem)) == load_rig(file) != load_rig()
        said = "omni_base" if load_rig(file).base else f"Copy .*{file.name}, describe your own"
        with pytest.raises(InputError, match=said):
            require_own_rig(file.stem)
    Path("ur5e").write_text("arm: {model: fr3}")
    assert load_rig(Path("ur5e")).arm.model == "fr3"
    require_own_rig("ur5e")
