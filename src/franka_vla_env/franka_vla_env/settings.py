"""Checking what the environment and teleoperation are given, and opening the cell it describes."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from franka_vla_core.camera import Pixels
from franka_vla_core.documents import Document, validated
from franka_vla_core.rig import load_rig, require_own_rig
from franka_vla_env.cell import Cell, RealCell
from franka_vla_sim.worlds import WorldName

MAX_PROMPT_LENGTH = 1000


class CellSettings(Document):
    sim: Annotated[bool, Field(strict=True)]
    """Strict, so that nothing but False itself chooses the real arm."""
    config: Path | None = None
    task: str | Path | None = None
    prompt: Annotated[str, Field(max_length=MAX_PROMPT_LENGTH)] | None = None
    image_size: tuple[Pixels, Pixels] | None = None
    scene: dict[str, Any] | None = None
    """Further fields of a `SceneSpec`."""
    world: WorldName = "mujoco"

    def open(self, most_limit_scale: float = 1.0) -> Cell:
        """Nothing is connected or moved yet. The real arm ignores what describes a scene."""
        if not self.sim:
            require_own_rig(self.config)
        rig = load_rig(self.config)
        if rig.motion.limit_scale > most_limit_scale:
            rig = load_rig(self.config, {"motion": {"limit_scale": most_limit_scale}})
        if not self.sim:
            return RealCell(rig, self.image_size, self.prompt or "")
        from franka_vla_env.simulated_cell import SimulatedCell
        from franka_vla_sim.scenes import SceneSpec

        fields = (self.scene or {}) | {"task": self.task and str(self.task), "seed": 0}
        spec = validated(SceneSpec, fields, "The scene")
        return SimulatedCell(rig, self.image_size, self.prompt, spec, self.world)
