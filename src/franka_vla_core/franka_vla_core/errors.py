"""Errors whose message is written for the user: it names the cause and the remedy."""

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from franka_vla_core.support.arrays import FloatArray

FaultKind = Literal[
    "stopped", "server", "bad_actions", "blocked_path", "collision", "equipment", "other"
]
"""What ended a run, for programs. Messages are for people, and may be reworded."""


class FrankaVlaError(Exception):
    """An error that a user can put right. Commands print its message without a traceback."""


class InputError(FrankaVlaError):
    """A file, an option or the installation is not as it must be."""


class Fault(FrankaVlaError):
    """An error that ends a run. The controller still plays its goal, so the arm is braked.

    `kind` tells programs what it was.
    """

    kind: FaultKind = "other"

    def __init__(self, *message: object, kind: FaultKind | None = None) -> None:
        super().__init__(*message)
        self.kind = kind or self.kind


class ChunkRefused(Fault):
    """A policy's actions did not pass the guards. None of them was sent.

    `rows` has each step's joint targets and opening, if the actions could be converted.
    """

    kind: FaultKind = "bad_actions"

    def __init__(
        self, *message: object, kind: FaultKind | None = None, rows: "FloatArray | None" = None
    ) -> None:
        super().__init__(*message, kind=kind)
        self.rows = rows


class PathBlocked(Fault):
    """A path would hit the table or the arm, or leave the workspace. None of it was sent."""

    kind: FaultKind = "blocked_path"


class GoalRejected(Fault):
    """The controller refused a goal and still plays the one before it."""


class ControlLost(Fault):
    """The controller may no longer play the last accepted goal, so nothing more is sent.

    Raised after a reflex, a user stop, an aborted goal, or a goal that was never answered.
    """


class GoalWithheld(ControlLost):
    """The controller's state was in doubt, so a goal was not sent."""


def with_notes(message: str, error: BaseException) -> str:
    """Add the notes that only a traceback would show, such as to press the stop button."""
    return " ".join([message, *getattr(error, "__notes__", ())])


def kind_of(error: BaseException | None) -> FaultKind:
    """Return the kind of whatever made a run fail."""
    if isinstance(error, KeyboardInterrupt):
        return "stopped"
    return error.kind if isinstance(error, Fault) else "other"
