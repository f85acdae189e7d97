"""lerobot's policies, configured from a checkpoint's manifest. Nothing here reaches the network."""

from pathlib import Path
from typing import Any

import torch
from lerobot.configs import FeatureType, PolicyFeature, PreTrainedConfig
from lerobot.policies import (
    ACTConfig,
    DiffusionConfig,
    PI05Config,
    RTCConfig,
    SmolVLAConfig,
    get_policy_class,
)
from torch import nn

from franka_vla_core.errors import InputError
from franka_vla_data.description import image_key
from franka_vla_data.info import ACTION, STATE
from franka_vla_policy.learning.grounding.network import GroundedAct
from franka_vla_policy.learning.grounding.views import Views
from franka_vla_policy.learning.manifest import TOKENIZER_FOLDER, Manifest
from franka_vla_policy.learning.recipe import LANGUAGE_POLICIES
from franka_vla_policy.learning.small_backbone import ActBackbone, SmallBackbone
from franka_vla_policy.learning.weights import empty_network

_SMALL_WIDTH = 64
_SMALL_ACT: dict[str, Any] = {
    "dim_model": _SMALL_WIDTH,
    "n_heads": 4,
    "dim_feedforward": 2 * _SMALL_WIDTH,
    "n_encoder_layers": 2,
    "pre_norm": True,
    "use_vae": False,
    "dropout": 0.0,
}
_SMALL_DIFFUSION: dict[str, Any] = {
    "down_dims": (32, 64),
    "kernel_size": 3,
    "diffusion_step_embed_dim": 32,
    "prediction_type": "sample",
}
_DENOISING_STEPS = 10


def lerobot_config(manifest: Manifest, folder: Path, device: str) -> PreTrainedConfig:
    recipe = manifest.recipe
    width, height = recipe.image_size
    image = PolicyFeature(FeatureType.VISUAL, (3, height, width))
    state = PolicyFeature(FeatureType.STATE, (len(manifest.state_statistics.mean),))
    images = {image_key(name): image for name in manifest.contract.policy.cameras}
    shared: dict[str, Any] = {
        "input_features": {STATE: state, **images},
        "output_features": {
            ACTION: PolicyFeature(FeatureType.ACTION, (manifest.contract.vectors.action_size,))
        },
        # A client asks at uneven times, so no policy is given past observations.
        "n_obs_steps": 1,
        "n_action_steps": recipe.chunk_steps,
        "optimizer_lr": recipe.learning_rate,
        "device": device,
        "push_to_hub": False,
    }
    small = recipe.preset == "cpu"
    if recipe.policy in LANGUAGE_POLICIES:
        if not (folder / TOKENIZER_FOLDER).is_dir():
            raise InputError(f"{folder} has no {TOKENIZER_FOLDER}/. Copy the whole checkpoint.")
        shared |= {
            "chunk_size": recipe.chunk_steps,
            "rtc_config": RTCConfig(),
            "train_expert_only": recipe.tune == "expert",
            "optimizer_fused": True,  # The other kinds hold a copy of every moment during a step.
        }
    if recipe.policy == "smolvla":
        local = {"vlm_model_name": str(folder / TOKENIZER_FOLDER)}
        return SmolVLAConfig(**manifest.architecture | local | shared)
    if recipe.policy == "pi05":
        return PI05Config(
            dtype=torch.bfloat16,
            gradient_checkpointing=True,
            text_tokenizer_name=str(folder / TOKENIZER_FOLDER),
            **shared,
        )
    if recipe.policy == "act":
        return ACTConfig(
            chunk_size=recipe.chunk_steps,
            optimizer_lr_backbone=recipe.learning_rate,
            pretrained_backbone_weights=None,
            **shared | (_SMALL_ACT if small else {}),
        )
    return DiffusionConfig(
        horizon=recipe.chunk_steps,
        noise_scheduler_type="DDIM",
        num_inference_steps=_DENOISING_STEPS,
        pretrained_backbone_weights=None,
        **shared | (_SMALL_DIFFUSION if small else {}),
    )


def new_network(manifest: Manifest, config: PreTrainedConfig) -> Any:
    """Return lerobot's policy. Its weights are random, or unset if it is always pretrained."""
    recipe = manifest.recipe
    if recipe.policy in LANGUAGE_POLICIES:
        return empty_network(config).to(config.device)
    if recipe.reads_prompt:
        return GroundedAct(config, Views(manifest.contract, recipe.image_size)).to(config.device)
    network: Any = get_policy_class(recipe.policy)(config)
    if recipe.preset == "cpu":
        shrink = _shrink_act if recipe.policy == "act" else _shrink_diffusion
        # From zero, a network starts at the mean motion and not at a jagged one.
        for parameter in shrink(network, recipe.image_size).parameters():
            nn.init.zeros_(parameter)
    return network.to(config.device)


def _shrink_act(network: Any, size: tuple[int, int]) -> Any:
    """Replace the ResNet, and return the last layer."""
    network.model.backbone = ActBackbone(size, 96)
    network.model.encoder_img_feat_input_proj = nn.Conv2d(96, _SMALL_WIDTH, 1)
    return network.model.action_head


def _shrink_diffusion(network: Any, size: tuple[int, int]) -> Any:
    """Replace each ResNet, and return the last layer."""
    encoders = network.diffusion.rgb_encoder
    for index, stock in enumerate(encoders):
        backbone = SmallBackbone(size, 64)
        summary = nn.Linear(backbone.feature_count, stock.feature_dim)
        encoders[index] = nn.Sequential(backbone, nn.Flatten(), summary)
    return network.diffusion.unet.final_conv[-1]
