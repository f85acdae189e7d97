"""What an evaluation's folder holds: its terms, and one record for each attempt at a trial."""

from typing import Annotated, Literal

from pydantic import Field

from franka_vla_client.control.rollout import Mode
from franka_vla_core.rig import Rig
from franka_vla_core.support.documents import Document, left_out_if_none
from franka_vla_eval.conditions import Condition
from franka_vla_eval.outcomes import Outcome
from franka_vla_eval.signature import Signature
from franka_vla_sim.scene_options import ObjectSet, Split, Start

FIRST_HELD_OUT_SEED = 2**48
"""`generate` draws every scene's seed below this."""
MAX_SEED = 2**52
"""Some JSON readers round numbers from twice this on."""

type Identity = Literal["proved", "alike", "unchecked", "vouched"]
"""How it is known that all trials under one name are of one policy."""


class TrialSettings(Document):
    """What all trials in a folder share, so that they can be compared."""

    world: str
    """A simulator's name, or `real`."""
    rig: Rig
    mode: Mode
    exec_horizon: int | None
    steps: int | None
    latency_s: float | None = None
    user_objects: str | None = None
    """A checksum of the files."""


class PolicyEntry(Document):
    """A policy, as its server announced it."""

    name: str
    label: str
    server: str
    checksum: str
    """Of the server's metadata."""
    notes: tuple[str, ...] = ()
    """Where the rig's cameras differ from the contract, or that there is no contract."""
    has_contract: bool = Field(default=False, exclude=True)
    """Whether the server announced one in this sitting."""
    is_self_described: bool = False
    """Whether the label is that of our checkpoint or replay, and so changes with what is served."""
    signature: Signature | None = None
    identity: Identity = "proved"
    is_vouched_for: bool = Field(default=False, exclude=True)
    """By --same-policy, which holds for one sitting."""


class EvalConfig(Document):
    """The contents of `terms.json`: the settings, policies and task files that are scored."""

    version: Literal[1] = 1
    settings: TrialSettings
    policies: dict[str, PolicyEntry]
    task_files: dict[str, str] = Field(default_factory=dict)
    """The checksum of each task that is a user's file."""


class PolicyVariant(Document):
    """A policy with all its inputs or without one, under the key `player` in the stored files."""

    policy: str
    blank_images: bool = False
    blank_prompts: bool = False

    @property
    def is_blanked(self) -> bool:
        return self.blank_images or self.blank_prompts

    def __str__(self) -> str:
        blanked = "images" if self.blank_images else "prompts"
        return f"{self.policy}, {blanked} blanked" if self.is_blanked else self.policy


class Scenario(Document):
    """A task, its objects and a condition, under the key `situation` in the stored files."""

    task: str
    """On the arm, the prompt."""
    objects: ObjectSet | None
    condition: Condition
    scene_version: int = 1
    """Under another version, the same seed draws another scene. On the arm it is always 1."""
    start: Start = "varied"
    """Under version 1, the arm started at home whatever this says."""
    rooms: Split | None = None
    """For a mobile base, if they are not simply of the objects' split."""

    _as_stored = left_out_if_none("rooms")

    def __str__(self) -> str:
        objects = f", {self.objects} objects" if self.objects else ""
        start = ", from home" if self.start == "home" else ""
        rooms = f", {self.rooms} rooms" if self.rooms else ""
        return f"{self.task}{objects}{rooms}{start}, {self.condition}"


class Trial(Document):
    """One policy variant on one scene of a scenario. It is scored once."""

    player: PolicyVariant
    situation: Scenario
    seed: int
    """The scene's seed. On the arm, the scene's number."""


class Attempt(Document):
    """One run of a trial, and how it ended."""

    version: Literal[1] = 1
    id: Annotated[str, Field(pattern=r"^[\w-]+$")]
    """Names its record, its video and its run folder. Ids sort by time."""
    trial: Trial
    outcome: Outcome
    prompt: str = ""
    fault: str | None = None
    progress: Outcome | None = None
    """After a fault in simulation, the outcome that the physics alone would give."""
    steps: int | None = None
    duration_s: float | None = None
    round_trip_s: float | None = None
    """The median time that the server really took, whatever the simulation was charged."""

    @property
    def is_scored(self) -> bool:
        return self.outcome != "not_scored"

    @property
    def succeeded(self) -> bool:
        return self.outcome == "succeeded"
