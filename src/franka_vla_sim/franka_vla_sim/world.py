"""What tasks, experts and the simulated arm need of a simulator."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_core.errors import Fault
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.appearance.looks import Looks
from franka_vla_sim.layout import Layout

PHYSICS_RATE_HZ = 60
FINGERS_STILL_M_S, FINGERS_STILL_STEPS = 0.001, 2
"""The gripper is busy until its fingers have been slower than this for so many steps."""


class Diverged(Fault):
    """A scene's physics has broken down. Another scene's may not."""


@dataclass(frozen=True)
class Contact:
    """Two things that press on each other.

    Each is a part's name, or `table`, a link of the arm from `link0` on, `hand`, `left_finger`,
    `right_finger` or `wrist_camera`.
    """

    first: str
    second: str
    force_n: float


@dataclass(frozen=True)
class WorldState:
    """One instant, in the world frame. It holds all that is needed to draw that instant."""

    time_s: float
    joints_rad: FloatArray
    velocities_rad_s: FloatArray
    fingers_m: FloatArray
    gripper_busy: bool
    """The fingers have neither arrived nor come to rest on an object."""
    external_force_n: FloatArray
    """The sum of the contact forces on the arm, shape (3,). A squeeze cancels out.

    It is the mean over the last step, so a short tap counts in full wherever in the step it falls.
    """
    part_poses: Mapping[str, FloatArray]
    """world_T_part. For a fixed arm, the world frame is that of its base."""
    part_speeds_m_s: Mapping[str, float]
    part_joints: Mapping[str, float]
    contacts: Sequence[Contact]
    pictured: "WorldState | None" = None
    """The earlier instant that the cameras show now, if they are late."""


@dataclass(frozen=True)
class Labels:
    """What each pixel of a camera shows. Both arrays have shape (height, width)."""

    depth_m: NDArray[np.float32]
    """Along the optical axis."""
    segments: NDArray[np.uint8]
    names: Mapping[int, str]
    """The name of each segment id: those of `Contact`, `poster`, and `background` for id 0."""


class World(Protocol):
    """A simulator with one scene in it: the robot of a rig, a table, and the parts of a layout."""

    def reset(self, layout: Layout, looks: Looks) -> None:
        """Build a scene, with the arm at rest, the gripper open and the time at zero."""

    def step(self, position_rad: FloatArray, velocity_rad_s: FloatArray, close: float) -> None:
        """Advance by 1/60 s, while the arm's reference moves on to this position and velocity.

        The arm follows with the gains of the real effort controller and gravity compensation. The
        gripper moves at the rig's speed and squeezes with the rig's force. It closes by the share
        `close` of its travel, which is true or false unless the rig commands widths.
        """

    def state(self) -> WorldState: ...

    def render(
        self, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, CameraFrame]:
        """Draw any state of this scene, without disturbing the physics."""

    def render_labels(
        self, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, Labels]:
        """Return the depth and segmentation that belong to the pictures of `render`."""

    def close(self) -> None: ...


@runtime_checkable
class DrawsInBatches(Protocol):
    """A `World` that is quicker when it is given many states at once."""

    def render_all(
        self, states: Sequence[WorldState], cameras: Sequence[CameraName]
    ) -> Iterator[dict[CameraName, CameraFrame]]: ...


def rendered(
    world: World, states: Sequence[WorldState], cameras: Sequence[CameraName]
) -> Iterator[dict[CameraName, CameraFrame]]:
    """Yield the pictures of each state, as quickly as the world can."""
    if isinstance(world, DrawsInBatches):
        return world.render_all(states, cameras)
    return (world.render(state, cameras) for state in states)
