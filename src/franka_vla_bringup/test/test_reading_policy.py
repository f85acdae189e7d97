"""The CPU preset that reads the prompt, with the real text encoder."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch

from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig
from franka_vla_data.reader import Dataset
from franka_vla_policy.checkpoint import load_policy
from franka_vla_policy.learning.demonstrations import Demonstrations
from franka_vla_policy.learning.grounding import network, text_encoder
from franka_vla_policy.learning.grounding.jitter import jittered, moved_pixels
from franka_vla_policy.learning.grounding.side_targets import SideTargets
from franka_vla_policy.learning.grounding.views import Views
from franka_vla_policy.learning.grounding.wordings import reworded, takes_sides
from franka_vla_policy.learning.manifest import WEIGHTS_FILE, read_manifest
from franka_vla_sim.randomization import Randomization
from sim_datagen.job import GenerationSettings, generate_dataset

RIG = load_rig(Path("tabletop"))
SIZE = (64, 48)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    out, plain = tmp_path_factory.mktemp("reading") / "data", Randomization(textures=False)
    tasks = ("pick_by_name", "open_drawer")
    settings = GenerationSettings(
        task=tasks, objects="blocks", image_size=SIZE, labels=True, randomization=plain
    )
    generate_dataset(RIG, settings, 2, out, workers=1)
    return out


def test_side_targets_fall_on_the_things_that_they_name(data):
    shown, dataset = Demonstrations([data]), Dataset(data)
    targets, notes = SideTargets(shown, SIZE), dataset.details(0).notes
    found = targets.of(np.zeros(1, int), np.random.default_rng(0), "cpu")
    segments = next(dataset.labels(0, "front_1")).segments
    columns, rows = found[network.TRUE_PIXELS][0, 0].round().int().T
    close, let_go, *named = (notes["segments"][str(each)] for each in segments[rows, columns])
    assert (close, let_go) == ("object", "target")
    assert set(named) <= {"object", "same_shape", "same_colour", "other"}
    last = targets.of(np.array([len(shown) - 1]), np.random.default_rng(0), "cpu")
    assert last[network.TRUE_HEIGHTS].isnan().all()


def test_a_push_has_targets_though_the_gripper_never_acts(franka_vla, tmp_path):
    settings = GenerationSettings(task="push", objects="blocks", image_size=SIZE)
    generate_dataset(RIG, settings, 1, tmp_path / "data", workers=1)
    targets = SideTargets(Demonstrations([tmp_path / "data"]), SIZE)
    found = targets.of(np.zeros(1, int), np.random.default_rng(0), "cpu")
    assert (found[network.TRUE_HEIGHTS][0, :2] < 0.04).all()
    begins, ends = found[network.TRUE_PIXELS][0, 0, :2]
    assert (begins - ends).norm() > 3
    train = ("train", tmp_path / "data", "--preset", "cpu", "--batch-size", 2, "--steps", 1)
    assert "reading the prompt" in franka_vla(*train, "--out", tmp_path / "policy")[0]


def test_data_that_need_the_prompt_get_a_policy_that_reads_it(
    data, franka_vla, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    train = ("train", data, "--preset", "cpu", "--batch-size", 4, "--steps")
    output, error = franka_vla(*train, 6, "--out", tmp_path / "one")
    assert error is None
    assert "reading the prompt" in output
    assert (tmp_path / "one" / WEIGHTS_FILE).stat().st_size < 5e6

    policy, shown = load_policy(tmp_path / "one"), Demonstrations([data])
    with closing(shown.requests(shown.spans[0])) as requests:
        request = next(requests)
    prompts = ("open the drawer", "open the drawer", "take the red cube", "", "é" * 1000)
    first, again, *others = (policy.infer(request | {"prompt": p})["actions"] for p in prompts)
    assert first.shape == (16, 8)
    assert (first == again).all()
    assert all(np.isfinite(each).all() and (each != first).any() for each in others)

    # A point that a camera sees comes back where it is, in the frame of the hand.
    views, joints_rad = Views(shown.contract, SIZE), shown.states(np.array([20]))[:, :7]
    hand, point_m = views.kinematics.tcp_pose(joints_rad), np.array([[[0.5, -0.05, 0.03]]])
    geometry = {network.CAMERA_POSES: views.poses(joints_rad), network.MOVER_POSES: hand[:, None]}
    pixels = torch.tensor(views.pixels(views.poses(joints_rad), point_m)).float()
    offsets_m = policy.network._from_movers(
        {key: torch.tensor(value).float() for key, value in geometry.items()},
        pixels,
        torch.tensor([[0.03]]),
    )
    expected_m = np.linalg.solve(hand[0], [*point_m[0, 0], 1])[:3]
    assert offsets_m[0, :, 0].numpy() == pytest.approx(np.tile(expected_m, (2, 1)), abs=1e-4)

    more = (*train, 1, "--pretrained", tmp_path / "one", "--out", tmp_path / "two")
    assert "always reads the prompt" in franka_vla(*more, "--ignore-prompts")[1]
    assert franka_vla(*more)[1] is None
    assert read_manifest(tmp_path / "two").recipe.reads_prompt
    assert franka_vla(*train, 1, "--ignore-prompts", "--out", tmp_path / "deaf")[1] is None
    assert not read_manifest(tmp_path / "deaf").recipe.reads_prompt


def test_a_rewording_keeps_what_is_asked():
    prompt = "pick up the red cube and place it onto the blue tray"
    wordings = {reworded(prompt, np.random.default_rng(seed)) for seed in range(40)}
    assert len(wordings) > 30
    assert all(0 < each.index("red cube") < each.index("blue tray") for each in wordings)
    turned = {reworded("put the cube on the tray", np.random.default_rng(s)) for s in range(200)}
    assert {"on the tray, put the cube", "the cube goes on the tray"} <= turned
    assert not any("on the cube" in each or "put the tray" in each for each in turned)
    for prompt in ("put the cup on the plate and shut the lid", "move the hand close to the cup"):
        others = [reworded(prompt, np.random.default_rng(seed)) for seed in range(40)]
        assert all(each.count(prompt.split(maxsplit=2)[2]) for each in others)
    assert "{left}" in reworded("go {left}", np.random.default_rng(0))
    assert all("open" not in reworded("close the lid", np.random.default_rng(s)) for s in range(20))


def test_a_missing_or_changed_text_encoder_is_named(monkeypatch, tmp_path):
    def unreachable(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr(text_encoder, "snapshot_download", unreachable)
    with pytest.raises(InputError, match="cannot be downloaded: no route"):
        text_encoder.load_text_encoder.__wrapped__()
    for name in text_encoder._FILES:
        (tmp_path / name).write_text("{}")
    monkeypatch.setattr(text_encoder, "snapshot_download", lambda *_, **__: tmp_path)
    with pytest.raises(InputError, match="not those that policies here are trained with"):
        text_encoder.load_text_encoder.__wrapped__()


def test_a_jittered_picture_says_where_its_pixels_came_from():
    torch.manual_seed(0)
    pictures = torch.zeros(20, 3, 48, 64)
    pictures[:, :, 19:22, 39:42] = 10
    moved, back = jittered(pictures)
    weights = (moved[:, 0] - 1).clamp(min=0).flatten(1)
    pixels = torch.cartesian_prod(torch.arange(48.0), torch.arange(64.0)).flip(1)
    found = (weights @ pixels / weights.sum(dim=1, keepdim=True))[:, None]
    assert found.std(dim=0).min() > 2
    assert (back.det() < 0).any()
    assert (jittered(pictures, not takes_sides("take the Left cube"))[1].det() > 0).all()
    assert moved_pixels(found, back).numpy() == pytest.approx(
        np.tile([40, 20], (20, 1, 1)), abs=0.2
    )
