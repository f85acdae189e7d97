"""How a trial can end, and whom a fault is charged to."""

from typing import Literal

from franka_vla_core.errors import FaultKind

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

OUTCOME_OF_FAULT: dict[FaultKind, Outcome] = {
    # A server that dies, hangs, raises or breaks the protocol says nothing of its policy.
    "server": "not_scored",
    "equipment": "not_scored",
    "stopped": "not_scored",
    "collision": "collision",
    "blocked_path": "unsafe_path",
    "bad_actions": "bad_actions",
    "other": "other_fault",
}


def worded(outcome: Outcome) -> str:
    return outcome.replace("_", " ")
