"""The weights and the tokenizer that the full presets start from. Only these are downloaded."""

import hashlib
import shutil
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError

from franka_vla_core.errors import InputError
from franka_vla_policy.learning.manifest import WEIGHTS_FILE
from franka_vla_policy.learning.recipe import PolicyName
from franka_vla_policy.learning.tensor_files import fitting, read_tensors

PALIGEMMA = "google/paligemma-3b-pt-224"
_CHECKSUM_MARK = ", sha256:"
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


def shareable_source(source: str | None) -> str | None:
    """Return a Hub repository as it is, and a folder as its name and its weights' checksum."""
    if source is None:
        return None
    folder = Path(source)
    if (folder / WEIGHTS_FILE).is_file():
        with (folder / WEIGHTS_FILE).open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        return f"{folder.resolve().name}{_CHECKSUM_MARK}{checksum}"
    return folder.name if folder.is_absolute() or len(folder.parts) > 2 else source


def is_same_source(stored: str | None, typed: str | None, shareable: str | None) -> bool:
    """A folder may be renamed, and may be deleted once training has begun."""
    if stored is None or typed is None or shareable is None or stored in (typed, shareable):
        return stored in (typed, shareable)
    name, _, checksum = stored.partition(_CHECKSUM_MARK)
    if _CHECKSUM_MARK in shareable:
        return shareable.endswith(f"{_CHECKSUM_MARK}{checksum}")
    return name == Path(typed).name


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
    tokenizer = _tokenizer(source)
    # These would be saved too, and they say where on this computer it was loaded from.
    for key, value in list(tokenizer.init_kwargs.items()):
        if isinstance(value, str) and key.endswith(("_file", "_path", "_dir")):
            del tokenizer.init_kwargs[key]
    shutil.rmtree(folder, ignore_errors=True)
    try:
        tokenizer.save_pretrained(folder)
    except Exception as error:  # The tokenizers library raises nothing more specific.
        raise OSError(_first_line(error)) from error


def require_same_tokenizer(source: str, folder: Path) -> None:
    if _tokenizer(source).get_vocab() != _tokenizer(str(folder)).get_vocab():
        raise InputError(
            f"{folder.parent} was trained with another tokenizer than {source}, and keeps it. "
            "Leave --tokenizer out, or give --out a new folder."
        )


def _tokenizer(source: str) -> Any:
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(source, trust_remote_code=False)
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
