"""The folder written for openpi, and the parts of its script that run without openpi."""

import json
import runpy
import shlex
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from small_demonstrations import PROMPT, write_dataset

from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.policy import METADATA_KEY, read_announcement
from franka_vla_core.rig import load_rig
from franka_vla_data.reader import Dataset
from franka_vla_policy.learning.demonstrations import Demonstrations
from franka_vla_policy.openpi_route import export as exporting
from franka_vla_policy.openpi_route.export import SCRIPT_NAME, commands, export
from franka_vla_policy.openpi_route.franka_pi05 import delta_mask

FOREIGN = {
    "state_key": 'observation/"joints"\n',
    "state_layout": "joints_gripper",
    "prompt_key": "task",
    "images_key": None,
    "camera_keys": {"front_1": None, "front_2": "side", "wrist": "hand"},
    "image_layout": "hwc",
    "image_width": 96,
    "image_height": 64,
    "actions_key": "action",
    "gripper": {"open": 0, "closed": 1, "threshold": 0.5},
}
WRIST_ONLY = {"camera_keys": {"front_1": None, "front_2": None}}


def exported(folder, policy):
    rig = load_rig(overrides={"policy": policy})
    dataset = write_dataset(folder / "it's $data", rig, format="v2.1")
    export([dataset], folder / "out", lora=True)
    settings = json.loads((folder / "out/settings.json").read_text())
    return dataset, settings, runpy.run_path(str(folder / "out" / SCRIPT_NAME))


def first_frame_as_lerobot_gives_it(root):
    dataset = Dataset(root)
    episode = dataset.episode(0)
    frame = {"observation.state": episode.states[0], "action": episode.actions, "prompt": PROMPT}
    for key in dataset.info.video_keys:
        frame[key] = next(dataset.images(0, key)).transpose(2, 0, 1).astype(np.float32) / 255
    return frame


@pytest.mark.parametrize(
    ("policy", "cameras"),
    [
        ({}, ["front_1", "front_2", "wrist"]),
        (FOREIGN, ["front_2", "wrist", None]),
        (WRIST_ONLY, [None, "wrist", None]),
    ],
    ids=["packaged", "foreign", "wrist-only"],
)
def test_the_model_gets_the_same_from_a_frame_as_from_the_client(policy, cameras, tmp_path):
    dataset, settings, script = exported(tmp_path, policy)
    inputs, frame = script["FrankaInputs"](settings), first_frame_as_lerobot_gives_it(dataset)
    shown = Demonstrations([dataset])
    served = inputs(next(shown.requests(shown.spans[0])))
    trained = inputs(script["FrameAsRequest"](settings)(frame))
    np.testing.assert_array_equal(trained.pop("actions"), frame["action"])
    np.testing.assert_equal(trained, served)
    assert served["prompt"] == PROMPT
    slots = ["base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb"]
    assert served["image_mask"] == {s: bool(c) for s, c in zip(slots, cameras, strict=True)}
    assert settings["slots"] == {c: s for s, c in zip(slots, cameras, strict=True) if c}

    reply = script["FrankaOutputs"](shown.contract.policy.actions_key, 8)(
        {"actions": np.eye(50, 32)}
    )
    np.testing.assert_equal(reply, {shown.contract.policy.actions_key: np.eye(50, 8)})
    assert read_announcement({METADATA_KEY: settings | {"version": 1}}).contract == shown.contract


def test_a_request_that_openpi_would_misread_is_refused(tmp_path):
    dataset, settings, script = exported(tmp_path, {})
    request = script["FrameAsRequest"](settings)(first_frame_as_lerobot_gives_it(dataset))
    turned = {key: image.transpose(1, 2, 0) for key, image in request["images"].items()}
    with pytest.raises(ValueError, match="Send 9 numbers"):
        script["FrankaInputs"](settings)(request | {"state": np.zeros(8)})
    with pytest.raises(ValueError, match="laid out as chw"):
        script["FrankaInputs"](settings)(request | {"images": turned})


def test_statistics_cover_chunks_as_training_sees_them(tmp_path):
    dataset, settings, script = exported(tmp_path, {})
    ((states, chunks),) = script["episode_chunks"]([dataset], settings["keys"], 50)
    shown = Demonstrations([dataset])
    np.testing.assert_array_equal(states, shown.states(range(len(shown))))
    np.testing.assert_array_equal(chunks, shown.chunks(np.arange(len(states)), 50))


def test_a_still_dimension_is_widened_and_no_other(tmp_path):
    _, settings, script = exported(tmp_path, FOREIGN)
    low, high = np.array([-1.0] + [0.3] * 7), np.array([1.0] + [0.3] * 7)
    low, high = script["widened"](low, high, settings["floors"]["actions"])
    assert high - low == pytest.approx([2] + [0.05] * 6 + [0.25])
    assert (high + low) / 2 == pytest.approx([0] + [0.3] * 7)


def test_no_text_of_the_users_becomes_code(tmp_path):
    dataset, settings, _ = exported(tmp_path, FOREIGN)
    script = tmp_path / "out" / SCRIPT_NAME
    assert script.read_bytes() == Path(exporting.__file__).with_name(SCRIPT_NAME).read_bytes()
    assert (script.parent / settings["datasets"][0]).resolve() == dataset.resolve()
    assert shlex.split(commands([dataset], dataset)[0]) == [
        "uv",
        "run",
        "python",
        str(dataset / SCRIPT_NAME),
        "stats",
    ]

    dataset.rename(tmp_path / "moved")
    ended = subprocess.run([sys.executable, script, "train"], capture_output=True, text=True)
    assert (ended.returncode, "Traceback" in ended.stderr) == (1, False)
    assert 'Correct "datasets"' in ended.stderr


def test_what_openpi_cannot_use_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(InputError, match=r"--format v2\.1"):
        export([write_dataset(tmp_path / "new", load_rig())], tmp_path / "out", lora=True)
    old = write_dataset(tmp_path / "old", load_rig(), format="v2.1")
    with pytest.raises(InputError, match="step_rate_hz"):
        export([old], tmp_path / "out", True, load_rig(overrides={"policy": {"step_rate_hz": 10}}))
    with pytest.raises(InputError, match="already in use"):
        export([old], tmp_path / "new", lora=True)
    assert not (tmp_path / "out").exists()


def test_a_far_dataset_is_named_in_the_commands_and_not_in_the_folder(tmp_path):
    dataset = write_dataset(tmp_path / "far/secret/pick", load_rig(), format="v2.1")
    export([dataset], tmp_path / "out", lora=True)
    assert "secret" not in (tmp_path / "out/settings.json").read_text()
    _, _, _, *stats = shlex.split(commands([dataset], tmp_path / "out")[0])
    ended = subprocess.run([sys.executable, *stats], capture_output=True, text=True)
    assert ended.stderr.startswith(
        "This Python has no openpi"
    )  # It got past the check of the dataset.


@pytest.mark.parametrize(
    ("words", "is_refused"),
    [
        ("serve --host gpu-box", True),
        ("serve --port 1 --port=2", True),
        ("serve --host gpu-box --no-api-key", False),
        ("serve", False),
    ],
)
def test_openpis_server_is_opened_to_a_network_only_by_choice(words, is_refused, monkeypatch):
    script = runpy.run_path(str(Path(exporting.__file__).with_name(SCRIPT_NAME)))
    monkeypatch.setattr(sys, "argv", [SCRIPT_NAME, *words.split()])
    with pytest.raises(SystemExit) if is_refused else nullcontext():
        script["_options"]()


@pytest.mark.parametrize(
    "words",
    [
        "stats --dataset a --data b",
        "train --batch-size 8 --batch_size=16",
        "train --wandb-enabled --no-wandb-enabled",
        "train --model.pi05 --model.no-pi05",
        "train --model.action-horizon 16",
    ],
)
def test_no_spelling_lets_a_second_option_win(words, monkeypatch):
    script = runpy.run_path(str(Path(exporting.__file__).with_name(SCRIPT_NAME)))
    monkeypatch.setattr(sys, "argv", [SCRIPT_NAME, *words.split()])
    with pytest.raises(SystemExit):
        script["_options"]()


@pytest.mark.parametrize(
    ("rig", "joints", "columns"), [("mobile_gripper", 10, 11), ("mobile_hand", 26, 26)]
)
def test_every_joint_and_no_gripper_is_learned_as_an_offset(rig, joints, columns):
    contract = Contract.of_rig(load_rig(Path(rig)))
    settings = {"contract": contract.model_dump(), "floors": exporting._floors(contract.vectors)}
    assert delta_mask(settings) == tuple(column < joints for column in range(columns))
