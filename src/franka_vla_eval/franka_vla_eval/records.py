"""What an evaluation's folder holds: its terms, and one record for each attempt at a trial."""

from typing import Annotated, Literal

from pydantic import Field

from franka_vla_client.control.rollout import Mode
from franka_vla_core.documents import Document
from franka_vla_core.rig import Rig
from franka_vla_eval.conditions import Condition
from franka_vla_eval.outcomes import Outcome
from franka_vla_eval.signature import Signature

FIRST_HELD_OUT_SEED = 2**48
"""`generate` draws every scene's seed below this."""
MAX_SEED = 2**52
"""Some JSON readers round numbers from twice this on."""

type Identity = Literal["proved", "alike", "unchecked", "vouched"]
"""How it is known that all trials under one name are of one policy."""


class Settings(Document):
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


class Contender(Document):
    """A policy, as its server announced it."""

    name: str
    label: str
    server: str
    checksum: str
    """Of the server's metadata."""
    notes: tuple[str, ...] = ()
    """Where the rig's cameras differ from the contract, or that there is no contract."""
    is_self_described: bool = False
    """Whether the label is that of our checkpoint or replay, and so changes with what is served."""
    signature: Signature | None = None
    identity: Identity = "proved"
    is_vouched_for: bool = Field(default=False, exclude=True)
    """By --same-policy, which holds for one sitting."""


class Terms(Document):
    version: Literal[1] = 1
    settings: Settings
    policies: dict[str, Contender]
    task_files: dict[str, str] = Field(default_factory=dict)
    """The checksum of each task that is a user's file."""


class Player(Document):
    """A policy with its images, or without."""

    policy: str
    blank_images: bool = False

    def __str__(self) -> str:
        return f"{self.policy}, images blanked" if self.blank_images else self.policy


class Situation(Document):
    """What players are compared in."""

    task: str
    """On the arm, the prompt."""
    objects: Literal["seen", "unseen"] | None
    condition: Condition
    scene_version: int = 1
    """Under another version, the same seed draws another scene. On the arm it is always 1."""

    def __str__(self) -> str:
        objects = f", {self.objects} objects" if self.objects else ""
        return f"{self.task}{objects}, {self.condition}"


class Trial(Document):
    player: Player
    situation: Situation
    seed: int
    """The scene's seed. On the arm, the scene's number."""


class Attempt(Document):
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
