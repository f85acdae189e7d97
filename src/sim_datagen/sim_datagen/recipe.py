"""All that a worker must be told to produce any episode of a dataset."""

from typing import Self

import numpy as np
from pydantic import JsonValue

from franka_vla_core.contract import Contract
from franka_vla_core.documents import Document
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_data.description import Description
from franka_vla_sim.randomization import camera_ranges
from franka_vla_sim.scenes import build_scene
from sim_datagen.effects import require_no_contradiction
from sim_datagen.extras import extra_columns
from sim_datagen.settings import GenerationSettings
from sim_datagen.user_files import fingerprinted, modification_times_ns


class Recipe(Document):
    """The rig, the settings and the dataset's description, as each worker receives them."""

    rig: Rig
    settings: GenerationSettings
    description: Description
    modified_ns: dict[str, int]
    """Of the user's files, when the description took their checksums."""

    @classmethod
    def checked(cls, rig: Rig, settings: GenerationSettings) -> Self:
        """Build each task's first scene, to refuse a bad task or file before writing anything."""
        rig.policy.encode_actions(np.array([rig.arm.home_rad]), np.zeros(1))  # refuses deltas
        settings = settings.with_absolute_paths()
        require_no_contradiction(settings)
        scenes = [build_scene(settings.scene_spec(i), rig) for i in range(len(settings.tasks))]
        ranges = camera_ranges(rig, settings.randomization)
        contract = Contract.of_rig(rig, settings.image_size, ranges)
        seen = {name: contract.cameras[name] for name in rig.policy.cameras}
        description = Description(
            format=settings.format,
            contract=contract.model_copy(update={"cameras": seen}),
            extras=extra_columns(max(len(scene.layout.parts) for scene in scenes)),
            labels=settings.labels,
            source=_source(rig, settings),
        )
        modified_ns = modification_times_ns(settings)
        return cls(rig=rig, settings=settings, description=description, modified_ns=modified_ns)

    def require_unchanged_files(self) -> None:
        """An edit during a run would mix two kinds of episode under one description."""
        if changed := modification_times_ns(self.settings).items() ^ self.modified_ns.items():
            raise InputError(
                f"{min(changed)[0]} changed during the run. No finished episode is lost: "
                "with the file as it was, the same command continues."
            )


def _source(rig: Rig, settings: GenerationSettings) -> dict[str, JsonValue]:
    """Return what shapes the episodes. The contract holds the cameras and the policy interface."""
    sections = rig.model_dump(
        mode="json",
        include={
            "arm": True,
            "gripper": True,
            "workspace": True,
            "guards": {"max_external_force_n"},
        },
    )
    return fingerprinted(settings).model_dump(mode="json") | {"rig": sections}
