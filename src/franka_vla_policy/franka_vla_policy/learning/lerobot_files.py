"""The files with which lerobot's own `from_pretrained` and processors load a checkpoint of ours."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lerobot.policies import make_pre_post_processors
from lerobot.processor import (
    AbsoluteActionsProcessorStep,
    ImageCropResizeProcessorStep,
    NormalizerProcessorStep,
    RelativeActionsProcessorStep,
)

from franka_vla_core.support.output import atomic_path
from franka_vla_data.info import ACTION
from franka_vla_policy.learning.architectures import lerobot_config
from franka_vla_policy.learning.manifest import Manifest
from franka_vla_policy.learning.pretrained import PALIGEMMA
from franka_vla_policy.learning.processing import lerobot_statistics


def write_lerobot_files(manifest: Manifest, folder: Path, device: str) -> None:
    """Write a configuration, and processors that take a dataset's frame and return its actions."""
    recipe, vectors = manifest.recipe, manifest.contract.vectors
    config: Any = lerobot_config(manifest, folder, device)
    statistics, has_offsets = lerobot_statistics(manifest), recipe.action_space == "joints"
    if has_offsets and vectors.has_gripper:
        # The network's gripper is an opening. Where 1 means closed, the spread becomes negative.
        closed, opened = vectors.interface.gripper.closed, vectors.interface.gripper.open
        for name, values in statistics[ACTION].items():
            values[-1] *= (opened - closed) / vectors.finger_travel_m
            values[-1] += 0 if name == "std" else closed
    before, after = make_pre_post_processors(config, dataset_stats=statistics)
    relative = RelativeActionsProcessorStep(has_offsets, ["gripper"], list(vectors.action_labels))
    steps = [each for each in before.steps if not isinstance(each, RelativeActionsProcessorStep)]
    at = next(i for i, each in enumerate(steps) if isinstance(each, NormalizerProcessorStep))
    resize = ImageCropResizeProcessorStep(resize_size=recipe.image_size[::-1])
    before.steps = [*steps[:at], resize, relative, *steps[at:]]
    first, *rest = (
        each for each in after.steps if not isinstance(each, AbsoluteActionsProcessorStep)
    )
    after.steps = [first, AbsoluteActionsProcessorStep(has_offsets, relative), *rest]
    with TemporaryDirectory() as scratch:
        for each in (_shareable(config, manifest), before, after):
            each.save_pretrained(scratch)
        # The only folder is the tokenizer's, which is there already.
        for path in filter(Path.is_file, Path(scratch).iterdir()):
            with atomic_path(folder / path.name) as copy:
                shutil.copyfile(path, copy)


def _shareable(config: Any, manifest: Manifest) -> Any:
    """Name no folder of this computer, and leave off what `select_action` refuses."""
    if manifest.recipe.policy == "pi05":
        return replace(
            config,
            rtc_config=None,
            text_tokenizer_name=PALIGEMMA,
            use_relative_actions=manifest.recipe.action_space == "joints",
            action_feature_names=list(manifest.contract.vectors.action_labels),
        )
    if manifest.recipe.policy == "smolvla":
        return replace(
            config, rtc_config=None, vlm_model_name=manifest.architecture["vlm_model_name"]
        )
    return config
