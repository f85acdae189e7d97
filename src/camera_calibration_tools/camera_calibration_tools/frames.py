"""The frames of a Franka that other tools give poses in, by the ends of their names."""

from collections.abc import Mapping

import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_core.kinematics import FLANGE_T_HAND, FLANGE_T_TCP

FLANGE_T_FRAME: Mapping[str, FloatArray] = {
    "flange": np.eye(4),
    "link8": np.eye(4),
    "hand": FLANGE_T_HAND,
    "hand_tcp": FLANGE_T_TCP,
    "EE": FLANGE_T_TCP,  # As in O_T_EE and panda_EE, while Desk has the Franka Hand.
}
BASE_T_FRAME: Mapping[str, FloatArray] = {"link0": np.eye(4), "base": np.eye(4)}


def known_frame(frame: str, known: Mapping[str, FloatArray]) -> FloatArray | None:
    """Return the transform of a frame such as `fr3_hand`, or None if its name is not known."""
    typed = "_" + frame.strip().lower().replace("/", "_")
    return next((at for name, at in known.items() if typed.endswith(f"_{name.lower()}")), None)
