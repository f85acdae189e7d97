"""Finding the checkpoint that a user names: a folder of ours or of lerobot's, or one on the Hub."""

import re
from pathlib import Path

from franka_vla_core.errors import InputError
from franka_vla_policy.learning.manifest import LEROBOT_CONFIG_FILE, STATE_FILE, is_checkpoint

SHIPPED_POLICY = "tabletop"
"""Its rig has the same name."""
SHIPPED_FOLDER = Path(__file__).with_name("shipped") / SHIPPED_POLICY
_INSIDE_A_TRAINING = (
    "",
    "pretrained_model",
    "last/pretrained_model",
    "checkpoints/last/pretrained_model",
)
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w./-]+)?")
_LEROBOT = "lerobot"
"""It owns most checkpoints on the Hub, and a clone of its code often lies in the working folder."""
_NEEDED = ["*.json", "*.safetensors", "tokenizer/*"]
"""A pickle is never fetched."""


def lerobot_folder(path: Path) -> Path | None:
    """Return the checkpoint in a folder that lerobot wrote, which may be a whole training's."""
    folders = () if is_checkpoint(path) else (path / inside for inside in _INSIDE_A_TRAINING)
    return next((each for each in folders if (each / LEROBOT_CONFIG_FILE).is_file()), None)


def is_shipped(name: Path | str | None) -> bool:
    """Return whether this is the shipped policy's name, and no folder's."""
    return str(name) == SHIPPED_POLICY and not Path(SHIPPED_POLICY).exists()


def unless_shipped[Name: Path | str | None](name: Name) -> Name | str:
    """Return the name as it is, or else the shipped policy's folder."""
    return str(SHIPPED_FOLDER) if is_shipped(name) else name


def is_on_hub(source: Path | str) -> bool:
    """Return whether to ask the Hub. A slip in the name of a folder must not be sent there."""
    if not _HUB_NAME.fullmatch(str(source)) or Path(source).exists():
        return False
    owner = Path(source).parts[0]
    return owner == _LEROBOT or not Path(owner).exists()


def require_folder_or_hub(option: str, source: str) -> None:
    if not Path(source).is_dir() and not is_on_hub(source):
        raise InputError(
            f"{option} is {source}, which is no folder. Correct it, or name a Hub repository as "
            "USER/NAME, where no folder here is called USER."
        )


def local_copy(source: Path) -> Path:
    """Return a folder as it is, and download `USER/NAME` or `USER/NAME@REVISION` from the Hub."""
    source = Path(unless_shipped(source))
    if not is_on_hub(source):
        return source
    from huggingface_hub import snapshot_download

    repo, _, revision = str(source).partition("@")
    try:
        return Path(
            snapshot_download(
                repo,
                revision=revision or None,
                allow_patterns=_NEEDED,
                ignore_patterns=[STATE_FILE, "checkpoints/*", "training_state/*"],
            )
        )
    except Exception as error:  # Its HTTP and storage libraries share no narrower class.
        cause = str(error).strip().partition("\n")[0][:160]
        raise InputError(
            f"{source} is no folder here, and cannot be had from the Hub ({cause}). Check the "
            "name and the connection. For a private repository, run 'hf auth login'."
        ) from error
