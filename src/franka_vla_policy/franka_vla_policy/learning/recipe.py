"""The choices that define a network and its training, and the presets that make them."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from franka_vla_core.cameras.camera import Pixels
from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.observation import fitted_size
from franka_vla_core.support.documents import Document
from franka_vla_policy.learning.action_spaces import ActionSpaceName

type PolicyName = Literal["act", "diffusion", "smolvla", "pi05"]
type Preset = Literal["cpu", "full"]
type Tuning = Literal["all", "lora", "expert"]

POLICY_TITLES = {
    "act": "ACT",
    "diffusion": "Diffusion Policy",
    "smolvla": "SmolVLA",
    "pi0": "Pi 0",
    "pi05": "Pi 0.5",
}
"""By lerobot's names. Pi 0 is only served."""
LANGUAGE_POLICIES = ("smolvla", "pi0", "pi05")
TUNINGS: dict[PolicyName, tuple[Tuning, ...]] = {
    "act": ("all",),
    "diffusion": ("all",),
    "smolvla": ("expert", "all"),
    "pi05": ("all", "lora", "expert"),
}

_CPU_CHUNK_S = 1.6
_CPU_PLAYED_S, _READING_PLAYED_S = 0.5, 0.3
_UNET_STRIDE = 4
_READING_SIDE, _READING_STRIDE = 128, 16


class Recipe(Document):
    """The choices that define a network and its training."""

    policy: PolicyName
    preset: Preset
    action_space: ActionSpaceName
    image_size: tuple[Pixels, Pixels]
    """(width, height) of what the network sees."""
    chunk_steps: Annotated[int, Field(ge=1, le=1000)]
    exec_horizon: PositiveInt | None
    """How many steps of a chunk a client should play before the next. None is all."""
    batch_size: Annotated[int, Field(ge=1, le=4096)]
    learning_rate: Annotated[float, Field(gt=0, le=1)]
    pretrained: str | None
    """The Hub repository or folder whose weights training starts from. A manifest gives a folder
    as its name and a checksum."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    fit: Literal["pad", "stretch"] = "pad"
    """How a picture of another shape comes to `image_size`."""
    tune: Tuning = "all"
    """Which weights are trained."""
    reads_prompt: bool = False
    """Whether the CPU preset's ACT stands behind a network that reads the prompt."""


DEFAULT_STEPS: dict[tuple[PolicyName, Preset], int] = {
    ("act", "cpu"): 5_000,
    ("diffusion", "cpu"): 5_000,
    ("act", "full"): 100_000,
    ("diffusion", "full"): 100_000,
    ("smolvla", "full"): 20_000,
    ("pi05", "full"): 30_000,
}

_RESNET = {"pretrained": "timm/resnet18.a1_in1k"}
_FULL: dict[PolicyName, dict[str, Any]] = {
    "act": {"chunk_steps": 100, "batch_size": 8, "learning_rate": 1e-5, **_RESNET},
    "diffusion": {"chunk_steps": 64, "batch_size": 64, "learning_rate": 1e-4, **_RESNET},
    "smolvla": {
        "chunk_steps": 50,
        "batch_size": 64,
        "learning_rate": 1e-4,
        "pretrained": "lerobot/smolvla_base",
    },
    "pi05": {
        "chunk_steps": 50,
        "batch_size": 32,
        "learning_rate": 2.5e-5,
        "pretrained": "lerobot/pi05_base",
    },
}
_LONGEST_SIDE = {"act": 224, "diffusion": 224, "smolvla": 512, "pi05": 224}


def can_learn_to_read(policy: str, preset: str, contract: Contract) -> bool:
    """Return whether a preset has a form with `reads_prompt`, which needs joints and targets."""
    return (policy, preset, contract.policy.action_mode) == ("act", "cpu", "absolute")


def preset_fields(
    policy: PolicyName, preset: Preset, contract: Contract, reads_prompt: bool = False
) -> dict[str, Any]:
    """Return the fields of a preset's recipe."""
    interface = contract.policy
    named = {"policy": policy, "preset": preset, "tune": TUNINGS[policy][0]}
    has_targets = interface.action_mode == "absolute"
    if preset == "full":
        return (
            named
            | _FULL[policy]
            | {
                "action_space": "joints" if has_targets else "recorded",
                "exec_horizon": _FULL[policy]["chunk_steps"] // 2
                if policy == "diffusion"
                else None,
                "image_size": _picture_size(contract, _LONGEST_SIDE[policy]),
                "fit": "stretch",
            }
        )
    if policy in LANGUAGE_POLICIES:
        raise InputError(
            f"{POLICY_TITLES[policy]} has no CPU preset, since it is too large to train without a "
            "GPU. Train it on one, or choose --policy act."
        )
    strides = max(round(_CPU_CHUNK_S * interface.step_rate_hz / _UNET_STRIDE), 1)
    small: dict[str, Any] = {
        "action_space": "hand" if has_targets else "recorded",
        "image_size": (64, 48),
        "chunk_steps": _UNET_STRIDE * strides,
        "exec_horizon": max(round(_CPU_PLAYED_S * interface.step_rate_hz), 1),
        "batch_size": 64,
        "learning_rate": 4e-3,
        "pretrained": None,
    }
    if reads_prompt:
        lens = contract.cameras[next(iter(interface.cameras))].intrinsics
        sides = _picture_size(contract, min(_READING_SIDE, max(lens.width, lens.height)))
        size = tuple(_READING_STRIDE * max(round(side / _READING_STRIDE), 1) for side in sides)
        small |= {"reads_prompt": True, "image_size": size, "fit": "stretch", "batch_size": 48}
        small["exec_horizon"] = max(round(_READING_PLAYED_S * interface.step_rate_hz), 1)
    return named | small


def _picture_size(contract: Contract, longest_side: int) -> tuple[int, int]:
    """Return the size of the first camera's picture in a request, without its padding."""
    name = next(iter(contract.policy.cameras))
    lens = contract.cameras[name].intrinsics
    room = (min(side, longest_side) for side in contract.sent_size(name))
    return fitted_size((lens.width, lens.height), (next(room), next(room)))
