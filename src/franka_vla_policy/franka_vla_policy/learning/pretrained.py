"""The weights and the tokenizer that the full presets start from. Only these are downloaded."""

from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError

from franka_vla_core.errors import InputError
from franka_vla_policy.learning.manifest import WEIGHTS_FILE
from franka_vla_policy.learning.recipe import PolicyName
from franka_vla_policy.learning.tensor_files import fitting, read_tensors

PALIGEMMA = "google/paligemma-3b-pt-224"
_RESNET_STAGES = {"conv1": 0, "bn1": 1, "layer1": 4, "layer2": 5, "layer3": 6, "layer4": 7}


def pretrained_file(source: str) -> Path:
    """Return the weights in a folder, or those of a Hub repository."""
    if Path(source).is_dir():
        return Path(source) / WEIGHTS_FILE
    try:
        return Path(hf_hub_download(source, WEIGHTS_FILE))
    except (HfHubHTTPError, OSError, ValueError) as error:
        raise InputError(
            f"Cannot get {WEIGHTS_FILE} of '{source}' from the Hub ({_first_line(error)}). "
            "Check the connection, or give --pretrained a folder that holds that file."
        ) from error


def load_pretrained(network: Any, policy: PolicyName, path: Path) -> None:
    weights, _ = read_tensors(path)
    resnet = {name: value for name, value in weights.items() if not name.startswith("fc.")}
    with fitting(path):
        if policy == "pi05":
            # lerobot's from_pretrained carries on with random weights when loading fails.
            network.load_state_dict(network._convert_openpi_state_dict(weights))
        elif policy == "act":
            network.model.backbone.load_state_dict(resnet)
        else:
            for encoder in network.diffusion.rgb_encoder:
                encoder.backbone.load_state_dict({_numbered(key): resnet[key] for key in resnet})


def copy_tokenizer(source: str, folder: Path) -> None:
    """Keep the tokenizer in the checkpoint, so that serving needs no account and no network."""
    from transformers import AutoTokenizer

    try:
        AutoTokenizer.from_pretrained(source, trust_remote_code=False).save_pretrained(folder)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot get the tokenizer '{source}' ({_first_line(error)}). Accept the licence of "
            f"{PALIGEMMA} on the Hub and run 'hf auth login', or give --tokenizer a folder."
        ) from error


def _numbered(key: str) -> str:
    """Diffusion Policy keeps the ResNet's stages in a list."""
    stage, _, rest = key.partition(".")
    return f"{_RESNET_STAGES.get(stage, stage)}.{rest}"


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:160]
