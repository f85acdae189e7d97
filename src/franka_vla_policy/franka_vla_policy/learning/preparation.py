"""From what the user asked to a manifest, in a folder that is new or holds this same training."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.support.documents import Document, validated
from franka_vla_core.support.resuming import OtherSettings, changed_settings
from franka_vla_policy.learning.action_spaces import action_space
from franka_vla_policy.learning.demonstrations import Demonstrations
from franka_vla_policy.learning.devices import gpu_bytes, prepared_device
from franka_vla_policy.learning.manifest import (
    FRAMES_FILE,
    Manifest,
    Statistics,
    has_trained,
    is_checkpoint,
    read_manifest,
)
from franka_vla_policy.learning.pretrained import (
    is_same_source,
    own_checkpoint,
    shareable_source,
    smolvla_architecture,
)
from franka_vla_policy.learning.recipe import (
    TUNINGS,
    PolicyName,
    Preset,
    Recipe,
    can_learn_to_read,
    preset_fields,
)
from franka_vla_policy.sources import require_folder_or_hub

_SAMPLED_TARGETS = 200_000
_COVERING_MARGIN = 0.1
_LEAST_BYTES_FOR_ALL_OF_PI05 = 46e9
_OF_THE_NETWORK = (
    "action_space",
    "image_size",
    "fit",
    "chunk_steps",
    "exec_horizon",
    "reads_prompt",
)
_OPTIONS = "An option is out of range"


class _Choice(Document):
    policy: PolicyName
    preset: Preset


def chosen_recipe(
    policy: str | None,
    preset: str | None,
    contract: Contract,
    out: Path,
    should_read: bool = False,
    **changes: Any,
) -> Recipe:
    """Return a preset with each change that is not None.

    A begun training keeps its network, and so does one that starts from a checkpoint of ours.
    """
    given = {name: value for name, value in changes.items() if value is not None}
    is_begun, parent = has_trained(out), own_checkpoint(given.get("pretrained"))
    folder = out if is_begun else parent
    known = read_manifest(folder).recipe if folder else None
    preset = preset or (known.preset if known else "full" if prepared_device() == "cuda" else "cpu")
    named = {
        "policy": (policy or (known.policy if known else "act")).lower(),
        "preset": preset.lower(),
    }
    choice = validated(_Choice, named, _OPTIONS)
    reads = known.reads_prompt if known else should_read
    reads = reads and can_learn_to_read(choice.policy, choice.preset, contract)
    fields = preset_fields(choice.policy, choice.preset, contract, reads)
    if choice.policy == "pi05" and 0 < gpu_bytes() < _LEAST_BYTES_FOR_ALL_OF_PI05:
        fields["tune"] = "lora"
    if known and (known.policy, known.preset) == (choice.policy, choice.preset):
        fields |= known.model_dump(include={*_OF_THE_NETWORK, *["tune"] * is_begun})
    elif known and not is_begun:
        raise InputError(
            f"{parent} is {known.policy} with the {known.preset} preset. Leave --policy and "
            "--preset out to start from it."
        )
    if choice.preset == "cpu" and "pretrained" in given and not folder:
        raise InputError(
            "The cpu preset starts only from a folder that 'franka-vla train' wrote. Give "
            "--pretrained one, or add --preset full."
        )
    if "pretrained" in given and not is_begun:
        require_folder_or_hub("--pretrained", given["pretrained"])
    recipe = validated(Recipe, fields | given, _OPTIONS)
    if recipe.tune not in TUNINGS[recipe.policy]:
        choices = " or ".join(TUNINGS[recipe.policy])
        raise InputError(f"--tune is {recipe.tune}, and {recipe.policy} takes {choices}.")
    return recipe


def planned(recipe: Recipe, shown: Demonstrations, out: Path) -> Manifest:
    """Return the manifest in `out` if it is of this training, or else a new one."""
    typed, start = recipe.pretrained, shareable_source(recipe.pretrained)
    if is_checkpoint(out):
        stored = read_manifest(out)
        differences = list(_differences(stored, recipe, shown))
        if not is_same_source(stored.recipe.pretrained, typed, start):
            differences.append(f"pretrained is {stored.recipe.pretrained} there and {start} here")
        if not differences:
            # The first release stored whole paths, which are now replaced.
            kept = start if stored.recipe.pretrained == typed else stored.recipe.pretrained
            recipe = recipe.model_copy(update={"pretrained": kept})
            changes = {"version": 2, "recipe": recipe, "datasets": shown.sources}
            return stored.model_copy(update=changes)
        # Settings that trained nothing must not keep corrected ones out.
        if has_trained(out):
            raise OtherSettings(out, differences)
        pictures = ((each.image_size, each.fit) for each in (stored.recipe, recipe))
        if _has_other_data(stored, shown) or len(set(pictures)) > 1:
            (out / FRAMES_FILE).unlink(missing_ok=True)
    manifest = _new_manifest(recipe.model_copy(update={"pretrained": start}), shown)
    if parent := own_checkpoint(typed):
        return _continuing(manifest, parent)
    if recipe.policy == "smolvla" and typed:
        return manifest.model_copy(update={"architecture": smolvla_architecture(typed)})
    return manifest


def _new_manifest(recipe: Recipe, shown: Demonstrations) -> Manifest:
    space, rows = action_space(recipe.action_space, shown.contract), shown.training_rows
    shuffled = np.random.default_rng(0).choice(rows, min(len(rows), _SAMPLED_TARGETS), False)
    sample = shuffled[: _SAMPLED_TARGETS // recipe.chunk_steps]
    coded = space.encode(shown.states(sample), shown.chunks(sample, recipe.chunk_steps))
    return Manifest(
        recipe=recipe,
        contract=shown.contract,
        datasets=shown.sources,
        state_statistics=Statistics.of(space.inputs(shown.states(np.sort(shuffled)))),
        action_statistics=Statistics.of(coded.reshape(-1, coded.shape[-1])),
        example=shown.example,
    )


def _continuing(manifest: Manifest, folder: Path) -> Manifest:
    """Keep the parent's normalization where it covers the data, so that it starts as it ended."""
    parent = read_manifest(folder)
    robots = [
        each.chain.model_dump(include={"arm", "gripper", "base"})
        | {"policy": each.policy.model_dump()}
        for each in (parent.contract, manifest.contract)
    ]
    if changes := changed_settings(*robots):
        raise InputError(
            f"{folder} was trained under another contract than these data have: {changes[0]}. "
            "Give data of its rig, or leave --pretrained out."
        )
    kept: dict[str, object] = {"architecture": parent.architecture}
    for key in ("state_statistics", "action_statistics"):
        old, new = getattr(parent, key), getattr(manifest, key)
        margin = _COVERING_MARGIN * np.subtract(old.max, old.min)
        if (
            np.maximum(np.subtract(old.min, new.q01), np.subtract(new.q99, old.max)) <= margin
        ).all():
            kept[key] = old
    return manifest.model_copy(update=kept)


def _has_other_data(stored: Manifest, shown: Demonstrations) -> bool:
    sides = [[each.fingerprint for each in side] for side in (stored.datasets, shown.sources)]
    return sides[0] != sides[1] or stored.contract != shown.contract


def _differences(stored: Manifest, recipe: Recipe, shown: Demonstrations) -> Iterator[str]:
    dumps = (each.model_dump(exclude={"pretrained"}) for each in (stored.recipe, recipe))
    yield from changed_settings(*dumps)
    if _has_other_data(stored, shown):
        sizes = ", ".join(
            f"{each.path.name} with {each.episodes} episodes" for each in stored.datasets
        )
        yield f"it began on other data ({sizes})"
