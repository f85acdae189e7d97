"""A trained checkpoint as a `Policy`."""

import hashlib
import threading
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch

from franka_vla_core.cameras.camera import CameraFrame
from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.observation import pack_observation
from franka_vla_core.policy import Announcement
from franka_vla_core.rig import Rig
from franka_vla_data.info import ACTION
from franka_vla_policy.foreign.checkpoint import LerobotPolicy
from franka_vla_policy.foreign.loading import explained
from franka_vla_policy.learning.architectures import lerobot_config, new_network
from franka_vla_policy.learning.devices import prepared_device
from franka_vla_policy.learning.manifest import WEIGHTS_FILE, read_manifest
from franka_vla_policy.learning.pictures import network_images
from franka_vla_policy.learning.processing import Processing
from franka_vla_policy.learning.recipe import LANGUAGE_POLICIES, POLICY_TITLES
from franka_vla_policy.learning.tensor_files import fitting, read_tensors
from franka_vla_policy.request import check_request, read_state, read_unplayed, rtc_guidance
from franka_vla_policy.sources import lerobot_folder


class LearnedPolicy:
    """A trained network as a `Policy`.

    It keeps nothing between requests, so clients may share it.
    """

    def __init__(self, folder: Path) -> None:
        self.manifest = manifest = read_manifest(folder)
        if not (folder / WEIGHTS_FILE).exists():
            raise InputError(
                f"{folder} has no {WEIGHTS_FILE} yet. Wait for its training to save, or resume it."
            )
        weights, notes = read_tensors(folder / WEIGHTS_FILE)
        self.contract, self.device = manifest.contract, prepared_device()
        config = lerobot_config(manifest, folder, self.device)
        self._processing = Processing(manifest, config)
        self.network = new_network(manifest, config).eval()
        with fitting(folder / WEIGHTS_FILE):
            self.network.load_state_dict(weights)
            trained = f"{POLICY_TITLES[manifest.recipe.policy]} after {notes['step']} steps"
        with (folder / WEIGHTS_FILE).open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        self.announcement = Announcement(
            label=f"{folder.resolve().name} ({trained}, {checksum[:6]})",
            weights=checksum,
            contract=manifest.contract,
            exec_horizon=manifest.recipe.exec_horizon,
            real_time_chunking=manifest.recipe.policy in LANGUAGE_POLICIES,
        )
        self._lock = threading.Lock()

    def infer(self, request: Mapping[str, Any]) -> dict[str, Any]:
        contract = self.manifest.contract
        interface, vectors = contract.policy, contract.vectors
        check_request(vectors, request)
        states = read_state(vectors, request)[None]
        recipe = self.manifest.recipe
        images = network_images(contract, request, recipe.image_size, recipe.fit)[None]
        prompts = [request.get(interface.prompt_key, "")]
        unplayed = (
            read_unplayed(vectors.action_size, request)
            if self.announcement.real_time_chunking
            else None
        )
        rest = unplayed[0][None, : recipe.chunk_steps] if unplayed else None
        with self._lock, torch.no_grad():
            batch = self._processing.batch(states, images, prompts, rest)
            guidance = rtc_guidance(batch.pop(ACTION), unplayed[1]) if unplayed else {}
            predicted = self.network.predict_action_chunk(batch, **guidance)
            actions = self._processing.actions(states, predicted)
        return {interface.actions_key: actions[0].astype(np.float32)}


def load_policy(path: Path, rig: Rig | None = None) -> LearnedPolicy | LerobotPolicy:
    """Return a checkpoint's policy, warmed up, on the GPU if there is one.

    Its `infer` takes what `pack_observation` makes, and its `announcement` has the contract.

    Args:
        path: A folder that `train` or lerobot's trainer wrote.
        rig: Supplies the contract of a checkpoint of lerobot's. One of ours has its own.

    Raises:
        InputError: The folder holds no checkpoint, a damaged one, or one that does not fit `rig`.
    """
    try:
        foreign = lerobot_folder(path)
        policy = LerobotPolicy(foreign, rig, path) if foreign else LearnedPolicy(path)
        # The first request takes far longer than the rest.
        with explained(path) if foreign else nullcontext():
            policy.infer(_made_up_request(policy.contract))
    except torch.OutOfMemoryError as error:
        raise InputError(
            f"{path} does not fit in the GPU's free memory. End other programs that use it, or "
            "serve it on a larger one."
        ) from error
    return policy


def _made_up_request(contract: Contract) -> dict[str, Any]:
    limits = contract.chain.limits.arrays()
    frames = {
        name: CameraFrame(np.zeros((lens.height, lens.width, 3), np.uint8), lens)
        for name, lens in ((name, each.intrinsics) for name, each in contract.cameras.items())
    }
    joints_rad = (limits.lower_rad + limits.upper_rad) / 2
    return pack_observation(contract, joints_rad, np.zeros(2), frames, "")
