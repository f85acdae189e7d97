"""lerobot's checkpoints served by us, and ours loaded by lerobot, with equal actions both ways."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from lerobot.configs import FeatureType, PolicyFeature, PreTrainedConfig
from lerobot.policies import get_policy_class, make_policy_config, make_pre_post_processors
from small_networks import observed, shrink_paligemma, small_smolvla, small_tokenizer, waving

from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig
from franka_vla_core.transport.remote_policy import RemotePolicy
from franka_vla_data.statistics import read_statistics
from franka_vla_policy import cli
from franka_vla_policy.checkpoint import load_policy
from franka_vla_policy.learning import architectures
from franka_vla_policy.learning.demonstrations import Demonstrations
from franka_vla_policy.learning.preparation import chosen_recipe
from franka_vla_policy.learning.tensor_files import read_tensors, write_tensors
from franka_vla_policy.learning.training import train_policy
from franka_vla_policy.server import PolicyServer

POLICY = {"camera_keys": {"front_2": None}, "gripper": {"open": 0, "closed": 1, "threshold": 0.5}}
RIG = load_rig(overrides={"policy": POLICY})
SMALL = {
    "act": {
        "dim_model": 32,
        "dim_feedforward": 32,
        "n_encoder_layers": 1,
        "n_vae_encoder_layers": 1,
    },
    "diffusion": {"down_dims": (16, 32), "diffusion_step_embed_dim": 16},
}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return waving(tmp_path_factory.mktemp("checkpoints") / "data", RIG)


@pytest.fixture(autouse=True)
def shrunken(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    shrink_paligemma(monkeypatch)


def lerobot_checkpoint(folder, dataset, kind, cameras=("front_1", "wrist"), **settings):
    """Save a policy of random weights, with its processors, as lerobot's trainer does."""
    if kind == "smolvla":
        settings |= small_smolvla(folder.with_name("vlm"))
    elif kind in ("pi0", "pi05"):
        small_tokenizer(folder.with_name("words"))
        settings["text_tokenizer_name"] = str(folder.with_name("words"))
    else:
        settings |= SMALL[kind] | {"pretrained_backbone_weights": None}
    inputs = {
        f"observation.images.{name}": PolicyFeature(FeatureType.VISUAL, (3, 48, 64))
        for name in cameras
    }
    inputs["observation.state"] = PolicyFeature(FeatureType.STATE, (9,))
    outputs = {"action": PolicyFeature(FeatureType.ACTION, (8,))}
    config = make_policy_config(
        kind, input_features=inputs, output_features=outputs, device="cpu", **settings
    )
    statistics = {
        key: {name: torch.tensor(values) for name, values in figures.items()}
        for key, figures in read_statistics(dataset).items()
    }
    torch.manual_seed(0)
    for part in (
        get_policy_class(kind)(config),
        *make_pre_post_processors(config, dataset_stats=statistics),
    ):
        part.save_pretrained(folder)
    return folder


def by_lerobot(folder, items, network=None):
    """Step lerobot's own loop through the frames, and return the actions from the last on."""
    config = PreTrainedConfig.from_pretrained(folder)
    network = network or get_policy_class(config.type).from_pretrained(folder, strict=True)
    before, after = make_pre_post_processors(config, str(folder))
    for item in items:
        network.drop_queued_actions()
        batch = before(dict(item))
        torch.manual_seed(1)
        actions = [network.select_action(batch)]
    actions += [network.select_action(batch) for _ in range(config.n_action_steps - 1)]
    return torch.cat([after(each) for each in actions]).float().numpy()


def by_us(policy, request):
    infer = policy.infer

    def seeded(request):
        torch.manual_seed(1)
        return infer(request)

    policy.infer = seeded
    with (
        PolicyServer(lambda: policy, policy.announcement) as server,
        RemotePolicy(server.url) as remote,
    ):
        return remote.infer(request)["actions"]


RELATIVE = {"use_relative_actions": True, "action_feature_names": list(RIG.vectors.action_labels)}
MEMORY = {
    "use_visual_memory": True,
    "use_proprioceptive_memory": True,
    "memory_frames": 3,
    "memory_stride": 2,
    "memory_temporal_attention_every": 1,
}


@pytest.mark.parametrize(
    ("kind", "settings", "steps_ago"),
    [
        ("act", {}, ()),
        ("diffusion", {"n_obs_steps": 3, "num_inference_steps": 4}, (2, 1)),
        ("smolvla", {}, ()),
        ("pi0", RELATIVE, ()),
        ("pi05", {"dtype": torch.bfloat16}, ()),
        ("pi05", MEMORY, (4, 2)),
    ],
)
def test_lerobots_checkpoint_is_served_with_the_actions_that_it_computes(
    kind, settings, steps_ago, dataset, tmp_path
):
    folder = lerobot_checkpoint(tmp_path / "policy", dataset, kind, **settings)
    policy = load_policy(folder, RIG)
    assert policy.announcement.history_steps == steps_ago
    requests, items = zip(
        *(observed(dataset, policy.contract, frame) for frame in range(4)), strict=True
    )
    history = [requests[-1 - ago] for ago in steps_ago if ago < len(requests)]
    served = by_us(policy, requests[-1] | {"history": history})
    np.testing.assert_allclose(served, by_lerobot(folder, items), atol=1e-5)
    alone = by_us(policy, requests[-1])
    np.testing.assert_allclose(alone, by_lerobot(folder, items[-1:]), atol=1e-5)
    assert (np.abs(alone - served).max() > 1e-4) == bool(steps_ago)
    assert np.abs(by_us(policy, requests[0]) - alone).max() > 1e-4
    if policy.announcement.real_time_chunking:
        rest = by_us(policy, requests[0])[:20]
        guided = policy.infer(
            requests[-1] | {"prev_actions": alone[19::-1].copy(), "inference_delay": 5}
        )
        assert (
            np.abs(guided["actions"][:5] - alone[19:14:-1]).mean()
            < np.abs(rest[:5] - alone[19:14:-1]).mean() / 2
        )


def trained(kind, dataset, tmp_path, monkeypatch, steps=2, **changes):
    """Train a full preset, with narrow layers, from made-up pretrained weights."""
    base = tmp_path / "base"
    if kind in SMALL:
        from torchvision.models import resnet18

        name = {"act": "ACTConfig", "diffusion": "DiffusionConfig"}[kind]
        stock = getattr(sys.modules["lerobot.policies"], name)
        monkeypatch.setattr(architectures, name, lambda **settings: stock(**settings | SMALL[kind]))
        write_tensors(base / "model.safetensors", resnet18().state_dict(), {})
    elif not base.exists():
        lerobot_checkpoint(base, dataset, kind)
    shown, out = Demonstrations([dataset]), tmp_path / "policy"
    recipe = chosen_recipe(
        kind, "full", shown.contract, out, batch_size=2, pretrained=str(base), **changes
    )
    train_policy(shown, recipe, steps, out)
    return out


@pytest.mark.parametrize(
    ("kind", "tune"), [("act", None), ("diffusion", None), ("smolvla", None), ("pi05", "lora")]
)
def test_lerobot_computes_our_actions_from_our_checkpoint(
    kind, tune, dataset, tmp_path, monkeypatch
):
    out = trained(kind, dataset, tmp_path, monkeypatch, tune=tune)
    moved = shutil.move(out, tmp_path / "elsewhere")
    policy = load_policy(moved)
    request, item = observed(dataset, policy.contract, 5)
    served, computed = by_us(policy, request), by_lerobot(moved, [item])
    assert np.ptp(computed, axis=0).min() > 0
    # Our client rounds a resized picture to whole numbers, and lerobot does not.
    np.testing.assert_allclose(
        served, computed, atol=0.02 * np.abs(computed - computed.mean(0)).max()
    )
    for path in moved.rglob("*.json"):
        assert str(tmp_path) not in path.read_text().replace(str(tmp_path / "vlm"), ""), path


@pytest.mark.parametrize(
    ("tune", "parts"),
    [
        ("lora", {"language_model": True, "gemma_expert": True, "vision_tower": False}),
        ("expert", {"language_model": False, "gemma_expert": True, "vision_tower": False}),
    ],
)
def test_a_tuning_moves_only_its_own_weights_and_resumes(
    tune, parts, dataset, tmp_path, monkeypatch
):
    trained("pi05", dataset, tmp_path, monkeypatch, steps=1, tune=tune, learning_rate=0.01)
    out = trained("pi05", dataset, tmp_path, monkeypatch, steps=3, learning_rate=0.01)
    start, end = (read_tensors(each / "model.safetensors")[0] for each in (tmp_path / "base", out))
    moved = [
        name for name, each in start.items() if not torch.equal(each.to(end[name].dtype), end[name])
    ]
    assert {part: any(part in name for name in moved) for part in parts} == parts


def test_adapters_that_lerobot_trained_are_served_on_their_base(dataset, tmp_path):
    from peft import LoraConfig, get_peft_model

    base = lerobot_checkpoint(tmp_path / "base", dataset, "act")
    folder = shutil.copytree(base, tmp_path / "adapted", ignore=shutil.ignore_patterns("model.*"))
    adapters = LoraConfig(target_modules=["linear1", "action_head"], init_lora_weights=False)
    network = get_peft_model(get_policy_class("act").from_pretrained(base), adapters)
    network.peft_config["default"].base_model_name_or_path = str(base)
    network.save_pretrained(folder)
    policy = load_policy(folder, RIG)
    request, item = observed(dataset, policy.contract, 0)
    served = by_us(policy, request)
    np.testing.assert_allclose(served, by_lerobot(folder, [item], network.eval()), atol=1e-5)
    assert np.abs(served - by_lerobot(base, [item])).max() > 1e-3


def test_a_checkpoint_that_the_rig_does_not_describe_is_refused(dataset, tmp_path):
    folder = lerobot_checkpoint(tmp_path / "policy", dataset, "act")
    wide = {
        "intrinsics": {"width": 1280, "height": 720, "fx": 900, "fy": 900, "cx": 640, "cy": 360}
    }
    for policy, others, message in [
        ({"state_layout": "joints_gripper"}, {}, "9 numbers in each state, and the rig has 8"),
        ({"action_mode": "velocity"}, {}, "near the arm's joint angles, so they are not velocity"),
        ({"gripper": {"open": 0.04, "closed": 0, "threshold": 0.02}}, {}, "goes from 0 to 1"),
        ({"camera_keys": {}}, {}, "no picture of its own for the rig's camera front_2"),
        (
            {"camera_keys": {"front_1": None, "front_2": None}},
            {},
            "trained with the picture front_1",
        ),
        ({}, {"cameras": {"wrist": wide}}, "64×48 for camera wrist, which takes 1280×720"),
    ]:
        with pytest.raises(InputError, match=message):
            load_policy(folder, load_rig(overrides={"policy": POLICY | policy} | others))
    with pytest.raises(InputError, match="Give --rig"):
        load_policy(folder)


def test_a_damaged_checkpoint_is_never_served_with_random_weights(dataset, tmp_path):
    folder = lerobot_checkpoint(tmp_path / "policy", dataset, "pi05")
    weights, _ = read_tensors(folder / "model.safetensors")
    del weights["model.action_out_proj.weight"]
    write_tensors(folder / "model.safetensors", weights, {})
    with pytest.raises(InputError, match=r"lacks model\.action_out_proj\.weight"):
        load_policy(folder, RIG)
    for path in folder.glob("*unnormalizer*"):
        write_tensors(path, {"index.mean": torch.zeros(1)}, {})
    with pytest.raises(InputError, match="no statistics of 'action'"):
        load_policy(folder, RIG)
    steps = {"steps": [{"class": "webbrowser.open", "config": {}}]}
    (folder / "policy_preprocessor.json").write_text(json.dumps(steps))
    with pytest.raises(InputError, match="requires `trust_remote_code"):
        load_policy(folder, RIG)


def test_lerobots_own_trainer_runs_on_our_data_and_its_result_drives_the_arm(dataset, tmp_path):
    from franka_vla_bringup.simulated_run import SceneChoice, run_in_simulation
    from franka_vla_client.run import RunOptions

    options = {
        "dataset.repo_id": "lab/wave",
        "dataset.root": dataset,
        "output_dir": tmp_path / "training",
        "steps": 2,
        "batch_size": 2,
        "num_workers": 0,
    }
    network = {"type": "act", "push_to_hub": "false", "pretrained_backbone_weights": "null"}
    network |= SMALL["act"] | {"chunk_size": 10, "n_action_steps": 5}
    options |= {f"policy.{key}": value for key, value in network.items()}
    command = [
        Path(sys.executable).with_name("lerobot-train"),
        *(f"--{k}={v}" for k, v in options.items()),
    ]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "home")}
    ended = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr[-2000:]
    rig = load_rig(overrides={"policy": POLICY, "guards": {"max_jump_rad": 1}})
    policy = load_policy(tmp_path / "training", rig)
    with PolicyServer(lambda: policy, policy.announcement) as server:
        summary = run_in_simulation(rig, RunOptions(server.url, None, steps=8), SceneChoice(), 0.1)
    assert (summary.result.outcome, summary.setup.exec_horizon) == ("completed", 5)


def test_a_name_on_the_hub_is_served_from_its_snapshot(dataset, tmp_path, monkeypatch):
    """The Hub's own client, offline, with a cache as a download leaves it."""
    repository = tmp_path / "hub/models--lab--wave"
    lerobot_checkpoint(repository / "snapshots" / ("a" * 40), dataset, "act")
    (repository / "refs").mkdir()
    (repository / "refs/v1").write_text("a" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)
    Path("rig.yaml").write_text(json.dumps({"policy": POLICY}))
    labels = []

    def stop(server, *_):
        labels.append(server.announcement.label)
        raise KeyboardInterrupt

    monkeypatch.setattr(cli, "_introduction", stop)
    cli.serve(Path("lab/wave@v1"), 0, rig=Path("rig.yaml"))
    assert labels[0].startswith("wave@v1 (lerobot's ACT")
    with pytest.raises(InputError, match="cannot be had from the Hub"):
        cli.serve(Path("lab/absent"), 0)
    with pytest.raises(InputError, match="nor a checkpoint"):
        cli.serve(Path("hub/slip"), 0)
    Path("lerobot").mkdir()
    with pytest.raises(InputError, match="cannot be had from the Hub"):
        cli.serve(Path("lerobot/absent"), 0)
