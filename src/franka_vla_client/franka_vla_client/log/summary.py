"""What summary.json holds: how a run was set up, how it ended, and figures from its log."""

from typing import Literal

from franka_vla_core.errors import FaultKind
from franka_vla_core.support.documents import Document

LOG_NAME = "run.mcap"
SUMMARY_NAME = "summary.json"
REPORT_NAME = "report.html"

type Outcome = Literal["succeeded", "completed", "task_not_achieved", "fault", "cut_off"]


class RunSetup(Document):
    """What a run was started with."""

    server: str
    policy_label: str
    prompt: str
    robot: Literal["simulated", "ros"]
    mode: str
    exec_horizon: int | None
    real_time_chunking: bool
    task: str | None = None
    seed: int | None = None


class RunResult(Document):
    """How a run ended."""

    outcome: Outcome
    """`cut_off` stands for a log that ends without a result, whose counts are then unknown."""
    fault: str | None
    fault_kind: FaultKind | None = None
    """Of the first cause. Logs of the first release have none."""
    at_rest: bool
    """Whether the arm was seen to be at rest in the end."""
    steps: int | None
    chunks: int
    clamped_targets: int | None

    def with_fault(self, message: str) -> "RunResult":
        """Return this result as a fault of the equipment, keeping an earlier cause in front."""
        if message in (self.fault or ""):
            return self
        fault = f"{self.fault} {message}" if self.fault else message
        kind = "equipment" if self.fault_kind in (None, "stopped") else self.fault_kind
        return self.model_copy(update={"outcome": "fault", "fault": fault, "fault_kind": kind})


class LimitShares(Document):
    """The peak of the 1 kHz command over all joints, where 1 is the rig's scaled limit."""

    position: float
    """From the middle of a joint's range, where 1 is its end."""
    velocity: float
    acceleration: float
    jerk: float


class TrackingError(Document):
    """Measured joints against the controller's reference."""

    max_rad: float
    rms_rad: float
    """Of the worst joint at each moment."""


class Latency(Document):
    """The time from request to reply. The first stands apart, since it may compile the model."""

    first_s: float
    median_s: float
    p95_s: float
    max_s: float


class RunFigures(Document):
    """What is computed from a run's log. A figure is null where the log holds nothing for it."""

    duration_s: float = 0.0
    goals: int = 0
    rejected_goals: int = 0
    gripper_changes: int = 0
    idle_share: float | None = None
    """Time spent waiting for the policy, as a share of the time after the first chunk."""
    limit_shares: LimitShares | None = None
    tracking_error: TrackingError | None = None
    latency: Latency | None = None
    max_external_force_n: float | None = None


class RunSummary(RunFigures):
    """The content of summary.json."""

    version: Literal[1] = 1
    setup: RunSetup
    result: RunResult
    arm_model: str
    limit_scale: float
