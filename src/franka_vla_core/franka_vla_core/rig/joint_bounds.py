"""A guard's bound on each joint, which the arm, a base and a hand take from keys of their own."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from franka_vla_core.embodiment.kinematics import Chain
from franka_vla_core.support.arrays import FloatArray

type Setting = tuple[str, float]
"""A key of the rig, and its value."""


@dataclass(frozen=True)
class JointBounds:
    """For each joint, its bound and the key that sets it."""

    keys: tuple[str, ...]
    values: FloatArray

    @classmethod
    def of_groups(cls, chain: Chain, arm: Setting, base: Setting | None, fingers: Setting) -> Self:
        each = [arm] * len(chain.joints) + ([base, base, arm] if base else [])
        keys, values = zip(*each, *[fingers] * len(chain.finger_joints), strict=True)
        return cls(keys, np.array(values))

    def worst_beyond(self, amounts: FloatArray) -> int | None:
        """Return the joint that is farthest past its bound, if any is past it."""
        shares = amounts / self.values
        return None if shares.max() <= 1 else int(shares.argmax())  # NaN is within no bound.

    def stated(self, joint: int) -> str:
        return f"{self.keys[joint]} is {self.values[joint]}"
