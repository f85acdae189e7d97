"""How a trial can end, and whom a fault is charged to."""

import re
from typing import Literal

Outcome = Literal[
    "succeeded",
    "never_reached",
    "wrong_object",
    "missed_grasp",
    "dropped",
    "not_released",
    "not_placed",
    "failed",
    "collision",
    "unsafe_path",
    "bad_actions",
    "other_fault",
    "not_scored",
]

MEANINGS: dict[Outcome, str] = {
    "succeeded": "The task was done.",
    "never_reached": "The hand never touched the object, nor came to where it is grasped.",
    "wrong_object": "Another object was carried, and the right one never.",
    "missed_grasp": "The hand came to the object, and never carried it.",
    "dropped": "The object slipped from the closed fingers, or was let go in the air.",
    "not_released": "The object was still in the hand at the end.",
    "not_placed": "The object was handled, and did not end where the task wants it.",
    "failed": "The operator judged it a failure of no other kind.",
    "collision": "The arm or the fingers pressed on something until a guard or a reflex tripped.",
    "unsafe_path": "The client refused a path into the table, the arm or out of the workspace.",
    "bad_actions": "The client refused a reply: NaN, a jump, or a target out of range.",
    "other_fault": "Another fault ended the run. Its message is among the trials.",
    "not_scored": "The server or the equipment failed, or the trial was called off.",
}

_FAULTS: dict[Outcome, tuple[str, ...]] = {
    "not_scored": (
        "The policy server",
        "The connection to",
        "The request is too large",
        "The policy's (reply has no|actions have)",
        "Stopped on request",
        "The link to the arm",
        ".* could not be written",
    ),
    "collision": (
        "An external force",
        "The tracking error",
        "The gripper did not finish",
        "The (simulated )?arm .{0,40}reflex",
    ),
    "unsafe_path": ("The path would",),
    "bad_actions": ("The policy sent", "The policy's (first target|target|gripper value)"),
}
"""By how the client's message begins. A server's own words never come first."""


def outcome_of_fault(message: str) -> Outcome:
    """A server that dies, hangs, raises or breaks the protocol says nothing of its policy."""
    for outcome, beginnings in _FAULTS.items():
        if re.match("|".join(beginnings), message):
            return outcome
    return "other_fault"


def worded(outcome: Outcome) -> str:
    return outcome.replace("_", " ")
