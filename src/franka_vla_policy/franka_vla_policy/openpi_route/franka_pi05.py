"""Pi 0.5 on a Franka, with an unchanged openpi. In its checkout: `uv run python FILE`.

All that depends on the datasets is in settings.json, beside this file.
"""
# mypy: disable-error-code="import-not-found, import-untyped"

import argparse
import hashlib
import importlib.util
import ipaddress
import json
import os
import runpy
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from pyarrow import parquet

HERE = Path(__file__).resolve().parent
NAME = "franka_pi05"
ASSET_ID = "franka"
MAX_LOADERS = 16
WARM_UP_SHARE = 1 / 30
SLOTS = ("base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb")

Data = dict[str, Any]


def delta_mask(settings: Data) -> tuple[bool, ...]:
    """Joint targets are learned as offsets from the state, and all other actions as they are."""
    has_targets = settings["contract"]["policy"]["action_mode"] == "absolute"
    has_hand = bool(settings["contract"].get("robot", {}).get("finger_joints"))
    joints = len(settings["floors"]["actions"]) - 1
    return (has_targets,) * joints + (has_targets and has_hand,)


def request_of(interface: Data, state: Any, images: Data, prompt: str) -> Data:
    """Return what the client sends, given each camera's uint8 (height, width, 3) picture."""
    from openpi_client import image_tools

    size = (interface["image_height"], interface["image_width"])
    axes = (2, 0, 1) if interface["image_layout"] == "chw" else (0, 1, 2)
    packed = {
        interface["camera_keys"][camera]: image_tools.resize_with_pad(image, *size).transpose(axes)
        for camera, image in images.items()
    }
    nested = {interface["images_key"]: packed} if interface["images_key"] else packed
    return {interface["state_key"]: state, interface["prompt_key"]: prompt, **nested}


@dataclass(frozen=True)
class FrameAsRequest:
    """Training only. From here on, a dataset's frame and a client's request take the same way."""

    settings: Data

    def __call__(self, frame: Data) -> Data:
        images = {}
        for camera in self.settings["slots"]:
            floats = np.asarray(frame[self.settings["image_keys"][camera]]).transpose(1, 2, 0)
            images[camera] = np.rint(255 * floats).astype(np.uint8)
        keys, interface = self.settings["keys"], self.settings["contract"]["policy"]
        request = request_of(interface, np.asarray(frame[keys["state"]]), images, frame["prompt"])
        return request | {"actions": np.array(frame[keys["actions"]])}


@dataclass(frozen=True)
class FrankaInputs:
    """From a request to the model's inputs."""

    settings: Data

    def __call__(self, request: Data) -> Data:
        interface, size = self.settings["contract"]["policy"], len(self.settings["floors"]["state"])
        state = np.asarray(request[interface["state_key"]], np.float32)
        if state.shape != (size,):  # openpi would take a short state, and write another prompt.
            raise ValueError(f"The state has the shape {state.shape}. Send {size} numbers.")
        sent = request[interface["images_key"]] if interface["images_key"] else request
        axes = (1, 2, 0) if interface["image_layout"] == "chw" else (0, 1, 2)
        images = {
            slot: np.asarray(sent[interface["camera_keys"][camera]]).transpose(axes)
            for camera, slot in self.settings["slots"].items()
        }
        if any(image.dtype != np.uint8 or image.shape[2] != 3 for image in images.values()):
            raise ValueError(f"Send uint8 RGB images laid out as {interface['image_layout']}.")
        black = np.zeros_like(next(iter(images.values())))
        inputs = {
            "state": state,
            "image": {slot: images.get(slot, black) for slot in SLOTS},
            "image_mask": {slot: np.bool_(slot in images) for slot in SLOTS},
            "prompt": request[interface["prompt_key"]],
        }
        return inputs | ({"actions": request["actions"]} if "actions" in request else {})


@dataclass(frozen=True)
class FrankaOutputs:
    """From the model's padded actions to the reply."""

    actions_key: str
    size: int

    def __call__(self, outputs: Data) -> Data:
        return {self.actions_key: np.asarray(outputs["actions"][:, : self.size], np.float32)}


def train_config(settings: Data, dataset: Path) -> Any:
    from openpi import transforms
    from openpi.models.pi0_config import Pi0Config
    from openpi.training import config, weight_loaders

    lora = {"paligemma_variant": "gemma_2b_lora", "action_expert_variant": "gemma_300m_lora"}
    model = Pi0Config(pi05=True, action_horizon=50, **(lora if settings["lora"] else {}))
    size = len(settings["floors"]["actions"])
    outputs = FrankaOutputs(settings["contract"]["policy"]["actions_key"], size)
    franka = transforms.Group(
        inputs=[FrankaInputs(settings), transforms.DeltaActions(delta_mask(settings))],
        outputs=[transforms.AbsoluteActions(delta_mask(settings)), outputs],
    )
    data = config.SimpleDataConfig(
        # lerobot appends it to its cache's path, which an absolute one resets.
        repo_id=str(dataset),
        assets=config.AssetsConfig(asset_id=ASSET_ID),
        data_transforms=lambda _: franka,
        base_config=config.DataConfig(
            repack_transforms=transforms.Group(inputs=[FrameAsRequest(settings)]),
            action_sequence_keys=(settings["keys"]["actions"],),
            prompt_from_task=True,
        ),
    )
    return config.TrainConfig(
        name=NAME,
        exp_name="run",
        model=model,
        data=data,
        weight_loader=weight_loaders.CheckpointWeightLoader(
            "gs://openpi-assets/checkpoints/pi05_base/params"
        ),
        freeze_filter=model.get_freeze_filter(),
        ema_decay=None if settings["lora"] else 0.99,
        assets_base_dir=str(HERE / "assets"),
        checkpoint_base_dir=str(HERE / "checkpoints"),
        resume=True,
        # Decoding a batch takes about a second of one core, and openpi's default is two workers.
        num_workers=min(len(os.sched_getaffinity(0)), MAX_LOADERS),
        wandb_enabled=False,
        policy_metadata={"franka_vla": {"version": 1, "contract": settings["contract"]}},
    )


def widened(low: Any, high: Any, floors: list[float]) -> tuple[Any, Any]:
    """Pi 0.5 divides by q99 - q01 without clipping, so a still joint's noise would become huge."""
    middle, half = (low + high) / 2, np.maximum(high - low, floors) / 2
    return middle - half, middle + half


def episode_chunks(datasets: list[Path], keys: Data, horizon: int) -> Iterator[tuple[Any, Any]]:
    """Yield each episode's states, and the chunk from each on, padded as lerobot pads it."""
    for file in (
        file for each in datasets for file in sorted(each.glob("data/*/episode_*.parquet"))
    ):
        table = parquet.read_table(file, columns=[keys["state"], keys["actions"]])
        states, actions = (np.array(column.to_pylist()) for column in table.columns)
        rows = np.arange(len(actions))[:, None] + np.arange(horizon)
        yield states, actions[np.minimum(rows, len(actions) - 1)]


def compute_statistics(config: Any, settings: Data, datasets: list[Path]) -> None:
    """As openpi's compute_norm_stats.py does, but without decoding every video for hours."""
    from openpi import transforms
    from openpi.shared import normalize
    from tqdm import tqdm

    to_deltas = transforms.DeltaActions(delta_mask(settings))
    running = {key: normalize.RunningStats() for key in settings["floors"]}
    episodes = episode_chunks(datasets, settings["keys"], config.model.action_horizon)
    for states, chunks in tqdm(episodes, "Episodes"):
        for key, values in to_deltas({"state": states, "actions": chunks}).items():
            running[key].update(values)
    statistics = {key: each.get_statistics() for key, each in running.items()}
    for key, each in statistics.items():
        each.q01, each.q99 = widened(each.q01, each.q99, settings["floors"][key])
    normalize.save(config.assets_dirs / ASSET_ID, statistics)
    print(f"Wrote {config.assets_dirs / ASSET_ID}")


def with_options(config: Any, options: list[str]) -> Any:
    """Apply the options of openpi's train.py. The learning rate falls over the steps asked for."""
    import tyro

    usual = config.lr_schedule
    config = replace(config, resume="--overwrite" not in options)
    config = tyro.extras.overridable_config_cli({NAME: (NAME, config)}, args=[NAME, *options])
    steps = config.num_train_steps
    scaled = {"warmup_steps": int(steps * WARM_UP_SHARE), "decay_steps": steps}
    unset = {k: v for k, v in scaled.items() if getattr(config.lr_schedule, k) == getattr(usual, k)}
    return replace(config, lr_schedule=replace(config.lr_schedule, **unset))


def mix(datasets: list[Path]) -> None:
    """Let openpi's loader, which takes one dataset, draw frames evenly from all of these."""
    from openpi.training import data_loader
    from torch.utils.data import ConcatDataset

    single = data_loader.create_torch_dataset

    def several(config: Any, *others: Any) -> Any:
        parts = [single(replace(config, repo_id=str(each)), *others) for each in datasets]
        return ConcatDataset(parts)

    data_loader.create_torch_dataset = several


def require_video_decoder() -> None:
    """lerobot takes torchcodec wherever it is installed, and that needs the system's FFmpeg."""
    if importlib.util.find_spec("torchcodec"):
        try:
            importlib.import_module("torchcodec.decoders")
        except (ImportError, OSError, RuntimeError):
            sys.exit("openpi's video decoder cannot load FFmpeg. Run 'sudo apt install ffmpeg'.")


def train(config: Any, datasets: list[Path], options: list[str]) -> None:
    import openpi.transforms

    if not (config.assets_dirs / ASSET_ID).exists():
        sys.exit("There are no statistics yet. Run the stats command first.")
    config = with_options(config, options)
    require_video_decoder()
    mix(datasets)
    # openpi installs in editable mode, so its scripts lie beside its package.
    checkout = Path(openpi.transforms.__file__).parents[2]
    runpy.run_path(str(checkout / "scripts/train.py"))["main"](config)


def serve(config: Any, settings: Data, options: argparse.Namespace) -> None:
    from openpi.policies.policy_config import create_trained_policy
    from openpi.serving.websocket_policy_server import WebsocketPolicyServer

    run = HERE / "checkpoints" / NAME / options.exp_name
    steps = sorted(int(path.name) for path in run.glob("*") if path.name.isdigit())
    step = max(steps, default=None) if options.step is None else options.step
    if step not in steps:
        sys.exit(f"{run} has the steps {steps}. Train first, or give --step one of them.")
    policy = create_trained_policy(config, run / str(step))
    black = dict.fromkeys(settings["slots"], np.zeros((224, 224, 3), np.uint8))
    state = np.zeros(len(settings["floors"]["state"]), np.float32)
    policy.infer(request_of(settings["contract"]["policy"], state, black, "warm up"))
    saved = datetime.fromtimestamp((run / str(step)).stat().st_mtime, UTC)
    label = f"{HERE.name} (openpi's Pi 0.5, {run.name}/{step}, {saved:%Y-%m-%d %H:%M})"
    identity = {"label": label, "weights": _checksum(run / str(step))}
    metadata = {"franka_vla": policy.metadata["franka_vla"] | identity}
    print(f"Serving {label}, at ws://{options.host}:{options.port}", flush=True)
    WebsocketPolicyServer(policy, options.host, options.port, metadata).serve_forever()


def fingerprint(dataset: Path) -> str:
    """Return text that changes with what a dataset's numbers mean, and not as it grows."""
    info = json.loads((dataset / "meta/info.json").read_bytes())
    described = dataset / "meta/franka_vla.json"
    contract = json.loads(described.read_bytes())["contract"] if described.is_file() else None
    meaning = [info["codebase_version"], info["fps"], info["features"], contract]
    return hashlib.sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()[:16]


def _require_datasets(datasets: list[Path], settings: Data) -> None:
    for dataset in datasets:
        if (
            not (dataset / "meta/info.json").is_file()
            or fingerprint(dataset) not in settings["fingerprints"]
        ):
            sys.exit(
                f"{dataset} is not a v2.1 dataset with the contract in settings.json. "
                'Correct "datasets" there, give --dataset, or run franka-vla openpi again.'
            )


def _checksum(folder: Path) -> str:
    """By this, `franka-vla eval` knows the policy again although it answers at random."""
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("params/**/*"), *folder.glob("assets/**/*")]):
        if path.is_file():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _options() -> tuple[argparse.Namespace, list[str]]:
    """Return this script's options, and those that are left for openpi's train.py."""
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for reading in (
        commands.add_parser("stats", allow_abbrev=False),
        commands.add_parser(
            "train",
            add_help=False,
            allow_abbrev=False,
            help="takes the options of openpi's train.py",
        ),
    ):
        reading.add_argument(
            "--dataset", type=Path, nargs="+", help="default: as settings.json says"
        )
    serving = commands.add_parser("serve", allow_abbrev=False)
    serving.add_argument("--host", default="127.0.0.1", help="any other needs --no-api-key")
    serving.add_argument("--no-api-key", action="store_true", help="admit anybody who can connect")
    serving.add_argument("--port", type=int, default=8000)
    serving.add_argument("--exp-name", default="run")
    serving.add_argument("--step", type=int, help="default: the newest")
    options, others = parser.parse_known_args()
    if others and options.command != "train":
        parser.error(f"unknown arguments: {' '.join(others)}")
    # openpi's parser takes `_` for `-`, and `--no-x` as the other value of `--x`.
    words = [word.partition("=")[0].replace("_", "-") for word in sys.argv if word[:2] == "--"]
    given = [word.replace("--no-", "--").replace(".no-", ".") for word in words]
    if repeated := [word for word, name in zip(words, given, strict=True) if given.count(name) > 1]:
        parser.error(f"{repeated[0]} is given twice, and only one would count")
    if unserved := [word for word in given if word.startswith(("--model.", "--data."))]:
        sys.exit(
            f"{unserved[0]} would not reach the serve command. Edit train_config in {__file__}."
        )
    if options.command == "serve" and not (_is_loopback(options.host) or options.no_api_key):
        sys.exit(
            f"openpi's server takes no API key, so with --host {options.host} anybody on the "
            "network could use it. Leave --host out and reach it through an SSH tunnel, or add "
            "--no-api-key on a network that you trust."
        )
    return options, others


def main() -> None:
    options, others = _options()
    settings = json.loads((HERE / "settings.json").read_bytes())
    named = getattr(options, "dataset", None) or [HERE / each for each in settings["datasets"]]
    datasets = [each.resolve() for each in named]
    if options.command != "serve":
        _require_datasets(datasets, settings)
    if not importlib.util.find_spec("openpi"):
        sys.exit("This Python has no openpi. Run the script in its checkout, with 'uv run python'.")
    os.environ["HF_HUB_OFFLINE"] = "1"  # lerobot would ask the Hub for any file that it misses.
    config = train_config(settings, datasets[0])
    if options.command == "stats":
        compute_statistics(config, settings, datasets)
    elif options.command == "train":
        train(config, datasets, others)
    else:
        serve(config, settings, options)


if __name__ == "__main__":
    main()
