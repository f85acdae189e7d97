"""From generated episodes through lerobot's policies to the simulated arm."""

import hashlib
import json
import shutil
import socket
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from small_networks import shrink_paligemma, small_tokenizer
from typer.testing import CliRunner

from franka_vla_bringup.cli import app
from franka_vla_bringup.simulated_run import SceneChoice, run_in_simulation
from franka_vla_client.run import RunOptions
from franka_vla_core.cameras.camera import CameraFrame
from franka_vla_core.errors import FrankaVlaError, InputError
from franka_vla_core.observation import pack_observation
from franka_vla_core.rig import load_rig
from franka_vla_core.transport.remote_policy import RemotePolicy
from franka_vla_data.reader import Dataset
from franka_vla_policy.learning.demonstrations import Demonstrations
from franka_vla_policy.learning.manifest import read_manifest
from franka_vla_policy.server import PolicyServer
from franka_vla_sim.randomization import Randomization
from sim_datagen.job import generate_dataset
from sim_datagen.settings import GenerationSettings

RIG = load_rig(overrides={"policy": {"step_rate_hz": 10, "camera_keys": {"front_2": None}}})
WRIST_RIG = load_rig(
    overrides={"policy": {"step_rate_hz": 10, "camera_keys": {"front_1": None, "front_2": None}}}
)


def generated(folder, episodes, rig=RIG, **settings):
    settings = GenerationSettings(task="pick_place", image_size=(32, 24), **settings)
    generate_dataset(rig, settings, episodes, folder, workers=1)
    return folder


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return generated(tmp_path_factory.mktemp("learning") / "data", 3)


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Training and serving the cpu preset must not so much as look another host up."""
    resolve, hosts = socket.getaddrinfo, set()

    def guarded(host, *arguments, **options):
        hosts.add(host)
        assert host == "127.0.0.1"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert hosts <= {"127.0.0.1"}


def train(dataset, out, policy="act", steps=3, preset="cpu", stop=threading.Event, **changes):
    from franka_vla_policy.learning.preparation import chosen_recipe
    from franka_vla_policy.learning.training import train_policy

    recipe = chosen_recipe(
        policy, preset, Dataset(dataset).contract, out, **{"batch_size": 4} | changes
    )
    return train_policy(Demonstrations([dataset]), recipe, steps, out, stop)


def request_at(dataset, episode, frame):
    """Pack a recorded frame as the client packs a live one."""
    data = Dataset(dataset)
    frames = {
        name: CameraFrame(
            list(data.images(episode, f"observation.images.{name}"))[frame], camera.intrinsics
        )
        for name, camera in data.contract.cameras.items()
    }
    shown = data.episode(episode)
    state = shown.states[frame]
    return pack_observation(data.contract, state[:7], state[7:], frames, shown.prompt)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("policy", ["act", "diffusion"])
def test_a_trained_policy_is_served_and_drives_the_arm(dataset, tmp_path, monkeypatch, policy):
    from franka_vla_policy.checkpoint import load_policy
    from franka_vla_policy.learning.trainer import Trainer

    out, fed, make_batch = tmp_path / "policy", {}, Trainer.batch

    def watched(trainer, rows):
        fed["rows"], fed["batch"] = rows, make_batch(trainer, rows)
        return fed["batch"]

    monkeypatch.setattr(Trainer, "batch", watched)
    history = train(dataset, out, policy)
    assert history.step == 3
    assert {"checkpoint.json", "loss.csv", "loss.png", "model.safetensors"} < files(out).keys()
    assert "frames.cache" not in files(out)
    assert read_manifest(out).datasets[0].held_out == (2,)

    served, seen = load_policy(out), []
    predict = served.network.predict_action_chunk
    served.network.predict_action_chunk = lambda batch: seen.append(batch) or predict(batch)
    # The last batch of a training is of the held-out episode, which follows the other two.
    frame = fed["rows"][0] - sum(len(Dataset(dataset).episode(i).states) for i in (0, 1))
    with PolicyServer(lambda: served, served.announcement) as server:
        with RemotePolicy(server.url) as remote:
            assert remote.announcement.contract == Dataset(dataset).contract
            weights = hashlib.sha256((out / "model.safetensors").read_bytes()).hexdigest()
            assert remote.metadata["franka_vla"]["weights"] == weights
            reply = remote.infer(request_at(dataset, 2, frame))
        options = RunOptions(server.url, tmp_path / "run", steps=12)
        summary = run_in_simulation(RIG, options, SceneChoice(), latency_s=0.1)

    for key in ("observation.state", "observation.images.front_1", "observation.images.wrist"):
        assert torch.equal(seen[0][key][0], fed["batch"][key][0]), key
    assert reply["actions"].shape == (16, 8)
    assert reply["policy_timing"]["infer_ms"] > 0
    assert (summary.result.outcome, summary.result.fault) == ("completed", None)
    assert summary.result.chunks >= 3
    assert not torch.equal(seen[-1]["observation.state"], seen[1]["observation.state"])


def test_a_resumed_training_ends_with_the_same_weights(dataset, tmp_path):
    from franka_vla_policy.learning.tensor_files import read_tensors

    stop = threading.Event()
    stop.set()
    train(dataset, tmp_path / "whole", steps=4)
    assert train(dataset, tmp_path / "parts", steps=4, stop=lambda: stop).step == 1
    assert train(dataset, tmp_path / "parts", steps=4).step == 4
    whole, parts = (read_tensors(tmp_path / n / "model.safetensors")[0] for n in ("whole", "parts"))
    assert all(torch.equal(whole[name], parts[name]) for name in whole)
    assert whole["model.action_head.weight"].any()


def test_trained_weights_are_never_overwritten(dataset, tmp_path):
    from franka_vla_policy.checkpoint import load_policy

    out = tmp_path / "policy"
    train(dataset, out)
    before = files(out)
    assert train(dataset, out, steps=2).step == 3
    with pytest.raises(InputError, match="policy is act there and diffusion here"):
        train(dataset, out, "diffusion")
    with pytest.raises(InputError, match="already in use"):
        train(dataset, dataset)
    assert files(out) == before
    (out / "training_state.safetensors").unlink()
    with pytest.raises(InputError, match="cannot go on"):
        train(dataset, out, steps=9)
    (out / "model.safetensors").write_bytes(before["model.safetensors"][:999])
    with pytest.raises(InputError, match=r"Cannot read .*model\.safetensors"):
        load_policy(out)


def test_a_loss_that_is_not_finite_saves_nothing(dataset, tmp_path, monkeypatch):
    from franka_vla_policy.learning.trainer import Trainer

    with monkeypatch.context() as broken:
        broken.setattr(Trainer, "step", lambda *_: float("nan"))
        with pytest.raises(FrankaVlaError, match="loss is nan at step 1"):
            train(dataset, tmp_path)
    assert "model.safetensors" not in files(tmp_path)
    assert train(dataset, tmp_path, steps=1, learning_rate=1e-4).step == 1


def test_datasets_of_one_contract_mix(dataset, tmp_path):
    still = generated(tmp_path / "still", 1, seed=1, randomization=Randomization(cameras=False))
    mixed = Demonstrations([still, dataset])
    assert mixed.contract == Dataset(dataset).contract
    first = Dataset(still).episode(0).actions
    np.testing.assert_array_equal(
        mixed.chunks(np.array([len(first) - 2]), 4)[0], first[[-2, -1, -1, -1]]
    )
    assert len(mixed.held_out_rows) == len(Dataset(dataset).episode(2).actions)
    assert not set(mixed.held_out_rows) & set(mixed.training_rows)
    with pytest.raises(InputError, match=r"differ in policy\.camera_keys"):
        Demonstrations([dataset, generated(tmp_path / "wrist", 1, WRIST_RIG)])
    with pytest.raises(InputError, match="same episodes"):
        Demonstrations([dataset, shutil.copytree(dataset, tmp_path / "copy")])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--policy", "pi0"], "'diffusion', 'smolvla' or 'pi05'"),
        (["--tune", "lora"], "act takes all"),
        (["--pretrained", "some/weights"], "add --preset full"),
        (["--pretrained", "weights/slip", "--preset", "full"], "weights/slip, which is no folder"),
        (["--tokenizer", "weights/slip", "--policy", "pi05", "--preset", "full"], "is no folder"),
        (["--policy", "pi05", "--preset", "cpu"], "no CPU preset"),
        (["--batch-size", "0"], "batch_size"),
        (["--tokenizer", "words"], "--tokenizer is for Pi 0.5"),
        (["--policy", "pi05", "--preset", "full", "--ignore-prompts"], "always reads the prompt"),
    ],
)
def test_bad_options_leave_no_folder(dataset, tmp_path, options, message, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights").mkdir()
    result = CliRunner().invoke(
        app, ["train", str(dataset), "--out", str(tmp_path / "x"), *options]
    )
    assert isinstance(result.exception, InputError)
    assert message in str(result.exception)
    assert not (tmp_path / "x").exists()


def test_several_tasks_are_trained_without_prompts_only_by_choice(
    franka_vla, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    released = Path(__file__).parent / "released/v1"
    mix = ("train", released / "dataset_v3.0", released / "dataset_own_task", "--batch-size", 2)
    command = (
        *mix,
        "--policy",
        "diffusion",
        "--preset",
        "cpu",
        "--out",
        tmp_path / "out",
        "--steps",
    )
    assert "different tasks (pick_place, own_task.py)" in franka_vla(*command, 1)[1]
    assert not (tmp_path / "out").exists()
    assert franka_vla(*command, 1, "--ignore-prompts")[1] is None
    assert franka_vla(*command, 2)[1] is None


def test_full_act_starts_from_a_resnet_and_predicts_100_steps(dataset, tmp_path):
    from safetensors.torch import save_file
    from torchvision.models import resnet18

    from franka_vla_policy.learning.architectures import lerobot_config, new_network
    from franka_vla_policy.learning.preparation import chosen_recipe, planned
    from franka_vla_policy.learning.pretrained import load_pretrained, pretrained_file

    resnet = resnet18().state_dict()
    save_file(resnet, tmp_path / "model.safetensors")
    out = tmp_path / "policy"
    manifest = planned(
        chosen_recipe("act", "full", Dataset(dataset).contract, out), Demonstrations([dataset]), out
    )
    network = new_network(manifest, lerobot_config(manifest, out, "cpu"))
    load_pretrained(network, "act", pretrained_file(str(tmp_path)))
    assert network.config.chunk_size == 100
    assert torch.equal(
        network.model.backbone.layer4[1].conv2.weight, resnet["layer4.1.conv2.weight"]
    )
    save_file({"conv1.weight": resnet["conv1.weight"]}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="another network"):
        load_pretrained(network, "act", tmp_path / "model.safetensors")


@pytest.fixture
def tokenizer(tmp_path):
    small_tokenizer(tmp_path / "words")
    return str(tmp_path / "words")


def test_a_copied_tokenizer_does_not_say_where_it_came_from(tmp_path):
    from transformers import GemmaTokenizer

    from franka_vla_policy.learning.pretrained import copy_tokenizer

    source = tmp_path / "secret"
    GemmaTokenizer().save_pretrained(source)
    paths = dict.fromkeys(("name_or_path", "vocab_file", "special_tokens_map_file"), str(source))
    config = source / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | paths))
    copy_tokenizer(str(source), tmp_path / "copy")
    assert not any(b"secret" in content for content in files(tmp_path / "copy").values())


def test_pi05_is_configured_and_its_processors_run(dataset, tokenizer, tmp_path):
    from franka_vla_policy.learning.architectures import lerobot_config
    from franka_vla_policy.learning.pictures import network_images
    from franka_vla_policy.learning.preparation import chosen_recipe, planned
    from franka_vla_policy.learning.pretrained import copy_tokenizer
    from franka_vla_policy.learning.processing import Processing

    out, shown = tmp_path / "policy", Demonstrations([dataset])
    copy_tokenizer(tokenizer, out / "tokenizer")
    manifest = planned(chosen_recipe("pi05", "full", Dataset(dataset).contract, out), shown, out)
    config = lerobot_config(manifest, out, "cpu")
    config.validate_features()
    processing, rows, request = (
        Processing(manifest, config),
        np.array([20]),
        request_at(dataset, 0, 20),
    )
    images = network_images(manifest.contract, request, manifest.recipe.image_size, "stretch")[None]
    actions = shown.chunks(rows, 50)
    batch = processing.batch(shown.states(rows), images, shown.prompts(rows), actions)

    assert (config.chunk_size, config.push_to_hub) == (50, False)
    sent = torch.tensor(request["images"]["cam_high"][:, 28:-28])
    assert torch.equal(batch["observation.images.front_1"][0], sent / 255)
    stored = json.loads(manifest.model_dump_json())["state_statistics"]
    shares = (request["state"] - stored["q01"]) / np.subtract(stored["q99"], stored["q01"])
    tokens = batch["observation.language.tokens"][0].numpy()
    np.testing.assert_allclose(tokens[tokens < 256], np.floor(256 * shares).clip(0, 255), atol=1)
    assert request["prompt"] in batch["task"][0]
    np.testing.assert_allclose(
        processing.actions(shown.states(rows), batch["action"]), actions, atol=1e-5
    )


def test_a_shrunken_pi05_trains_and_keeps_to_the_unplayed_actions(
    dataset, tokenizer, tmp_path, monkeypatch
):
    from lerobot.policies.pi05 import modeling_pi05 as pi05

    from franka_vla_policy.checkpoint import load_policy
    from franka_vla_policy.learning.preparation import chosen_recipe
    from franka_vla_policy.learning.tensor_files import write_tensors
    from franka_vla_policy.learning.training import train_policy

    shrink_paligemma(monkeypatch)
    base = pi05.PI05Pytorch(pi05.PI05Config(device="cpu")).state_dict()
    write_tensors(tmp_path / "base" / "model.safetensors", base, {})
    out, start = tmp_path / "policy", str(tmp_path / "base")
    recipe = chosen_recipe(
        "pi05", "full", Dataset(dataset).contract, out, batch_size=1, pretrained=start
    )
    train_policy(Demonstrations([dataset]), recipe, 1, out, tokenizer=tokenizer)

    assert train_policy(Demonstrations([dataset]), recipe, 1, out, tokenizer=tokenizer).step == 1
    words = Path(tokenizer, "tokenizer.json")
    words.write_text(words.read_text().replace('"255"', '"cube"'))
    with pytest.raises(InputError, match="another tokenizer"):
        train_policy(Demonstrations([dataset]), recipe, 2, out, tokenizer=tokenizer)

    served, request = load_policy(out), request_at(dataset, 0, 20)
    moved = served.network.model.action_out_proj.weight.cpu() - base["action_out_proj.weight"]
    assert 0 < moved.abs().max() < 1e-3
    assert served.announcement.real_time_chunking
    rest = Dataset(dataset).episode(0).actions[20:40]
    free = served.infer(request)["actions"]
    guided = served.infer(request | {"prev_actions": rest, "inference_delay": 5})["actions"]
    assert free.shape == guided.shape == (50, 8)
    assert np.abs(guided[:5] - rest[:5]).mean() < np.abs(free[:5] - rest[:5]).mean() / 3


def test_a_dataset_that_lerobot_trimmed_is_still_one_task_under_its_contract(
    dataset, tmp_path, monkeypatch
):
    from lerobot.datasets import dataset_tools as tools

    from franka_vla_policy.learning.prompts import need_for_prompts

    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    whole = tools.LeRobotDataset("lab/whole", dataset, video_backend="pyav")
    trimmed = tools.delete_episodes(whole, [1], tmp_path / "trimmed", "lab/trimmed")
    blind = tools.remove_feature(
        trimmed, "observation.images.front_1", tmp_path / "blind", "lab/blind"
    )
    spans = [*Demonstrations([blind.root], WRIST_RIG).spans, *Demonstrations([dataset]).spans]
    assert len({span.prompt for span in spans[:2]}) == 2
    assert need_for_prompts(spans) is None
    assert train(blind.root, tmp_path / "policy", steps=1).step == 1
