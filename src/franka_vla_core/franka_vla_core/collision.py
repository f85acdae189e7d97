"""Does a pose put the arm into the table or itself, or the hand outside the workspace?"""

from itertools import product

import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_core.kinematics import FLANGE, FLANGE_T_HAND, HAND_TO_TCP_M, link_poses
from franka_vla_core.rig import Rig
from franka_vla_core.subdivision import subdivided

# Balls (x, y, z, radius in mm, in each link's frame) that enclose franka_description's collision
# meshes. They stand out by up to 25 mm, and by 35 mm at the base.
# fmt: off
BALLS_MM: dict[str, list[tuple[float, ...]]] = {
    "the base": [(-20, 52, 30, 61), (-14, -49, 35, 61), (25, 0, 42, 71), (-106, 22, 29, 64),
                 (-101, -33, 29, 63), (-12, -1, 70, 98)],
    "link 1": [(0, -39, -8, 76), (0, -27, -79, 77), (0, 0, -137, 79), (0, -72, -14, 71)],
    "link 2": [(0, -15, 72, 73), (0, -84, 25, 77), (-1, -10, 37, 77), (0, -139, 0, 79)],
    "link 3": [(82, 42, 0, 72), (11, 6, -68, 77), (0, 0, -71, 76), (47, 28, -35, 77)],
    "link 4": [(-82, 73, 0, 77), (-9, 9, 36, 78), (-58, 67, 14, 80), (-9, 9, 52, 73)],
    "link 5": [(0, 43, -48, 64), (-16, -10, -228, 55), (0, 30, -102, 64), (-1, 16, -159, 65),
               (0, 45, -158, 62), (15, -14, -227, 54), (0, 78, -7, 64), (0, 60, -83, 66),
               (0, 53, -3, 65), (1, 16, -208, 74)],
    "link 6": [(68, 40, 4, 63), (39, -9, 8, 61), (88, -8, 0, 64), (1, 2, 15, 60)],
    "link 7": [(2, -17, 80, 49), (44, 24, 81, 43), (-15, 7, 78, 48), (27, 44, 80, 42)],
    "the hand": [(0, 24, 45, 36), (0, -78, 39, 35), (0, 18, 13, 43), (0, -74, 1, 33),
                 (0, 67, 16, 39), (0, 73, 44, 35), (0, -33, 11, 41), (0, -29, 43, 36)],
    "a finger": [(0, -42, 88, 34), (0, 0, 92, 28), (0, 42, 88, 34)],
}
# fmt: on
_CAMERA = "the wrist camera"
_UPPER_ARM = ("the base", "link 1", "link 2")
_TOOL = ("the hand", "a finger", _CAMERA)
_CAN_MEET = [
    *product(("link 5", "link 6", "link 7", *_TOOL), _UPPER_ARM),
    *product(_TOOL, ("link 3", "link 4", "link 5")),
]

# Fingers work right at the table, so there the corners of the open fingers stand in for the balls.
_FINGER_CORNERS_MM: list[tuple[float, ...]] = [
    (x * 10.5, y * half_width, z, 0)
    for x, y in product((-1, 1), repeat=2)
    for half_width, z in ((55.2, 112.4), (66.4, 79.4))
]
_MAX_SAMPLE_GAP_RAD = 0.015
_SAMPLES_AT_ONCE = 256
_TOUCH_M = 1e-4
_ROUNDING_M = 1e-9


class CollisionModel:
    """The arm as balls, among the rig's table and workspace box. It knows no held object."""

    def __init__(self, rig: Rig) -> None:
        self._workspace = rig.workspace
        camera_m = FLANGE_T_HAND[:3, :3].T @ rig.cameras["wrist"].pose.translation
        camera_mm = [(*(camera_m * 1e3), rig.workspace.wrist_camera_radius_m * 1e3)]
        groups = [*BALLS_MM.items(), (_CAMERA, camera_mm), ("a fingertip", _FINGER_CORNERS_MM)]
        names = [name for name, balls in groups for _ in balls]
        balls_m = np.array([ball for _, balls in groups for ball in balls]) / 1e3
        self._links = np.array([min(i, FLANGE) for i, (_, b) in enumerate(groups) for _ in b])
        self._radii_m = balls_m[:, 3]
        self._centres = np.column_stack([balls_m[:, :3], np.ones(len(names))])
        on_hand = self._links == FLANGE
        self._centres[on_hand] = self._centres[on_hand] @ FLANGE_T_HAND.T

        indices = range(len(names))
        self._above_table = [
            i for i in indices if names[i] not in ("the base", "link 1", "a finger")
        ]
        pairs = [(i, j) for i, j in product(indices, repeat=2) if (names[i], names[j]) in _CAN_MEET]
        self._first, self._second = np.array(pairs).T
        self._descriptions = [
            *(f"put {names[i]} into the table" for i in self._above_table),
            *(f"bring {names[i]} against {names[j]}" for i, j in pairs),
            *(f"take the hand out of the workspace box, below its least {axis}" for axis in "xyz"),
            *(
                f"take the hand out of the workspace box, past its greatest {axis}"
                for axis in "xyz"
            ),
        ]

    def first_violation(self, joints_rad: FloatArray, *, may_escape: bool = False) -> str | None:
        """Say what would go wrong along straight lines through poses (n, 7), or return None.

        With `may_escape`, what the first pose already breaks is allowed while it gets no worse.
        """
        samples = _densified(joints_rad)
        start_m = self.clearances_m(samples[:1]) if may_escape else 0.0
        # The touch is allowed once, and not on top of the start: or many paths would creep deeper.
        allowed_m = np.minimum(start_m, -_TOUCH_M)
        for start in range(0, len(samples), _SAMPLES_AT_ONCE):
            slack_m = self.clearances_m(samples[start : start + _SAMPLES_AT_ONCE]) - allowed_m
            broken = slack_m.min(axis=1) < -_ROUNDING_M
            if broken.any():
                return self._descriptions[int(slack_m[broken.argmax()].argmin())]
        return None

    def clearances_m(self, joints_rad: FloatArray) -> FloatArray:
        """Return every distance that must stay positive: (n, 7) to (n, distances)."""
        links = link_poses(joints_rad)
        centres = np.einsum("nbij,bj->nbi", links[:, self._links, :3], self._centres)
        heights = (centres[:, :, 2] - self._radii_m)[:, self._above_table]
        products = centres @ centres.transpose(0, 2, 1)
        squares = np.einsum("nbb->nb", products)
        first, second = self._first, self._second
        apart = np.sqrt(squares[:, first] + squares[:, second] - 2 * products[:, first, second])
        tcp = links[:, FLANGE, :3, 3] + HAND_TO_TCP_M * links[:, FLANGE, :3, 2]
        return np.hstack(
            [
                heights - self._workspace.table_z_m,
                apart - (self._radii_m[first] + self._radii_m[second]),
                tcp - self._workspace.min_m,
                self._workspace.max_m - tcp,
            ]
        )


def _densified(joints_rad: FloatArray) -> FloatArray:
    gaps_rad = np.abs(np.diff(joints_rad, axis=0)).max(axis=1, initial=0)
    counts = np.maximum(np.ceil(gaps_rad / _MAX_SAMPLE_GAP_RAD), 1).astype(np.int64)
    return subdivided(joints_rad, counts)
