"""All that a worker must be told to produce any episode of a dataset."""

from collections.abc import Mapping
from typing import Self

from pydantic import JsonValue

from franka_vla_core.contract import Contract
from franka_vla_core.embodiment.description import checksum
from franka_vla_core.embodiment.model_files import without_paths
from franka_vla_core.rig import Rig
from franka_vla_core.support.documents import Document
from franka_vla_data.description import Description
from franka_vla_sim.randomization import camera_ranges
from franka_vla_sim.scenes import build_scene
from franka_vla_sim.worlds import require_fit
from sim_datagen.effects import require_no_contradiction
from sim_datagen.expert.learned.expert import LearnedExpert, experts_for
from sim_datagen.expert.runner import required_steps
from sim_datagen.extras import extra_columns
from sim_datagen.goals.aim import required_goal
from sim_datagen.settings import GenerationSettings


class DatasetSpec(Document):
    """The rig, the settings and the dataset's description, as each worker receives them."""

    rig: Rig
    settings: GenerationSettings
    description: Description
    modified_ns: dict[str, int]
    """Of the user's files, when the description took their checksums."""
    experts: dict[str, LearnedExpert] = {}  # noqa: RUF012
    """By `task_name`. They are small, so they travel to each worker in here."""

    @classmethod
    def checked(cls, rig: Rig, settings: GenerationSettings) -> Self:
        """Build each task's first scene, to refuse a bad task or file before writing anything."""
        rig.vectors.require_recordable()
        require_fit(rig, settings.world)
        for option, is_chosen in (
            ("--expert learned", settings.expert == "learned"),
            ("--planner curobo", settings.planner == "curobo"),
        ):
            if is_chosen:
                rig.require_arm_and_gripper(option)
        settings = settings.with_absolute_paths()
        require_no_contradiction(rig, settings)
        scenes = [build_scene(settings.scene_spec(i), rig) for i in range(len(settings.tasks))]
        is_learned = settings.expert == "learned"
        for scene in scenes:
            (required_goal if is_learned else required_steps)(scene)
        experts = experts_for(settings.tasks, settings.expert_folders) if is_learned else {}
        ranges = camera_ranges(rig, settings.randomization)
        contract = Contract.of_rig(rig, settings.image_size, ranges)
        seen = {name: contract.cameras[name] for name in rig.policy.cameras}
        description = Description(
            format=settings.format,
            contract=contract.model_copy(update={"cameras": seen}),
            extras=extra_columns(rig, max(len(scene.layout.parts) for scene in scenes)),
            labels=settings.labels,
            source=_source(rig, settings, experts),
        )
        modified_ns = settings.files.modification_times_ns()
        return cls(
            rig=rig,
            settings=settings,
            description=description,
            modified_ns=modified_ns,
            experts=experts,
        )


def _source(
    rig: Rig, settings: GenerationSettings, experts: Mapping[str, LearnedExpert]
) -> dict[str, JsonValue]:
    """Return what shapes the episodes. The contract holds the cameras and the policy interface."""
    sections = rig.model_dump(
        mode="json",
        include={
            "arm": True,
            "gripper": True,
            "base": True,
            "workspace": True,
            "randomization": True,
            "guards": {"max_external_force_n"},
        },
    )
    for key, section in (("arm", rig.arm), ("gripper", rig.gripper)):
        if section.own_model:
            sections[key]["own_model"] = f"sha256:{checksum(without_paths(section.own_model))}"
    fingerprinted = settings.with_files(settings.files.checksums())
    newer = {"scene_seed": None, "start": "varied", "expert": "scripted"}  # 0.1.0 has none.
    unset = {key for key, usual in newer.items() if getattr(settings, key) == usual}
    source = fingerprinted.model_dump(mode="json", exclude=unset | {"expert_folders"})
    if experts:
        source["experts"] = {task: each.checksum for task, each in experts.items()}
    return source | {"rig": sections}
