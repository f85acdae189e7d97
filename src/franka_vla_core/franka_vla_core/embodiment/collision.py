"""Does a pose put the arm into the table, an obstacle or itself, or the hand out of bounds?"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from franka_vla_core.embodiment.description import HAND
from franka_vla_core.embodiment.embodiment import FLANGE, Embodiment, jointed_poses
from franka_vla_core.embodiment.obstacles import ObstacleField
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.polyline import subdivided

_MAX_SAMPLE_GAP_RAD = 0.015
_SKIMMING_M = 0.025
_SAMPLES_AT_ONCE = 256
_TOUCH_M = 1e-4
_ROUNDING_M = 1e-9
_BEYOND_EDGES_M = 0.1
"""The table counts as this much wider, since only the fingers' corners are held against it."""
_FAR_M = 0.08
_NEIGHBOUR_M = 0.01


@dataclass(frozen=True, eq=False)
class SphereGroup:
    """The collision spheres of one thing, as rows of x, y, z and radius in a frame of the arm."""

    name: str
    """As messages call it."""
    frame: str
    spheres: FloatArray


class CollisionModel:
    """The robot as spheres, among the rig's table, obstacles and workspace box."""

    def __init__(self, rig: Rig) -> None:
        self._workspace, robot = rig.workspace, rig.embodiment
        self._kinematics, self._gap_m = robot.kinematics, rig.obstacle_gap_m
        self._robot, arm = robot, link_spheres(rig)
        hand = _on_hand(f"the {HAND}", robot.gripper_links[0].spheres, robot)
        fingers, low_fingers, tips = _finger_groups(robot)
        cameras = camera_spheres(rig)
        carried = [hand, *fingers, *low_fingers, *cameras]
        tcp_m = robot.kinematics.flange_T_tcp[:3, 3]
        held = SphereGroup(
            "what the hand holds", FLANGE, np.array([(*tcp_m, rig.workspace.held_radius_m)])
        )
        groups = [*arm.values(), *carried, held, *tips]
        ends = np.cumsum([len(group.spheres) for group in groups]).tolist()
        rows = {g: range(end - len(g.spheres), end) for g, end in zip(groups, ends, strict=True)}
        names = [group.name for group in groups for _ in group.spheres]
        spheres = np.vstack([group.spheres for group in groups])
        self._radii_m = spheres[:, 3]
        # One product with the link poses then places every sphere.
        jointed = robot.gripper_links[1:] if robot.finger_joints else ()
        frames = [*robot.frames, *(link.name for link in jointed)]
        placing = np.zeros((len(frames), 4, len(spheres)))
        for group in groups:
            centres = np.column_stack([group.spheres[:, :3], np.ones(len(group.spheres))])
            placing[frames.index(group.frame), :, rows[group]] = centres
        self._placing = placing.reshape(-1, len(spheres))

        grounded, unjudged = robot.grounded_links, (*low_fingers, held)
        raised = (g for g in groups if g.frame not in grounded and g not in unjudged)
        self._above_table = [row for group in raised for row in rows[group]]
        can_meet = [(arm[later], arm[first]) for first, later in robot.collision_pairs]
        met = {group: frames_met_by(group, rig) for group in carried}
        can_meet += [(g, arm[link]) for g in carried for link in met[g] if link in arm]
        can_meet += [
            (tool, camera)
            for tool, camera in combinations(carried, 2)
            if camera.frame in met[tool] or _carrier(tool, robot) in met[camera]
        ]
        pairs = [pair for a, b in can_meet for pair in product(rows[a], rows[b])]
        self._first, self._second = np.array(pairs).T
        self._touching_m = self._radii_m[self._first] + self._radii_m[self._second]
        self._solid_count = rows[held].stop
        # A base that cannot move may touch a pedestal or a wall.
        self._moving = slice(0 if robot.base else rows[groups[0]].stop, self._solid_count)
        self._moving_names, self._field = (
            names[self._moving],
            ObstacleField(rig.workspace.obstacles),
        )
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
        """Say what would go wrong along straight lines through poses (n, joints), or return None.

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
                return self._description(int(slack_m[broken.argmax()].argmin()))
        return None

    def obstacle_within_reach(self, joints_rad: FloatArray) -> str | None:
        """Name an obstacle that reaches into one of the robot's spheres at a pose (joints,).

        From there, a path on which no sphere goes deeper could still bring a link against it.
        """
        if not (obstacles := self._workspace.obstacles):
            return None
        gaps_m = self.clearances_m(joints_rad[None])[0, len(self._descriptions) :]
        # The last row is of what it holds.
        of_robot_m = gaps_m.reshape(-1, len(obstacles))[:-1].min(axis=0)
        is_inside = of_robot_m.min() < -self._gap_m - 2 * _TOUCH_M
        return obstacles[of_robot_m.argmin()].name if is_inside else None

    def skims_the_table(self, joints_rad: FloatArray) -> bool:
        """Tell whether the tool's lowest place among poses (n, joints) is just above the table."""
        lowest_m = self._kinematics.tcp_pose(joints_rad)[:, 2, 3].min()
        return bool(0 < lowest_m - self._workspace.table_z_m < _SKIMMING_M)

    def nearest(self, joints_rad: FloatArray) -> tuple[float, str]:
        """Return the least clearance among poses (n, joints), and what would go wrong there."""
        least_m = self.clearances_m(joints_rad).min(axis=0)
        return float(least_m.min()), self._description(int(least_m.argmin()))

    def clearances_m(self, joints_rad: FloatArray) -> FloatArray:
        """Return every distance that must stay positive: (n, joints) to (n, distances)."""
        links = self._kinematics.link_poses(joints_rad)[:, :, :3]
        flange, robot = links[:, -1], self._robot
        if robot.finger_joints:
            fingers_rad = joints_rad[:, self._kinematics.fingers]
            _, *fingers = jointed_poses(robot.gripper_links, fingers_rad).values()
            on_hand = (flange @ robot.flange_T_hand)[:, None] @ np.stack(fingers, axis=1)
            links = np.concatenate([links, on_hand], axis=1)
        flat = links.swapaxes(1, 2).reshape(3 * len(links), len(self._placing))
        centres = (flat @ self._placing).reshape(len(links), 3, len(self._radii_m))
        solid = centres[:, :, : self._solid_count]
        products = solid.swapaxes(1, 2) @ solid
        squares = np.einsum("nbb->nb", products)
        first, second = self._first, self._second
        squared = squares[:, first] + squares[:, second] - 2 * products[:, first, second]
        tcp = flange @ self._kinematics.flange_T_tcp[:, 3]
        return np.hstack(
            [
                self._off_table_m(centres),
                np.sqrt(np.abs(squared)) - self._touching_m,
                tcp - self._workspace.min_m,
                self._workspace.max_m - tcp,
                self._off_obstacles_m(centres),
            ]
        )

    def _off_table_m(self, centres: FloatArray) -> FloatArray:
        beyond_m = centres[:, 2] - self._workspace.table_z_m
        if edges := self._workspace.table_edges:
            low, high = (np.array(each)[:, None] for each in (edges.min_m, edges.max_m))
            aside_m = np.maximum(low - centres[:, :2], centres[:, :2] - high).max(axis=1)
            beyond_m = np.maximum(beyond_m, aside_m - _BEYOND_EDGES_M)
        return np.asarray((beyond_m - self._radii_m)[:, self._above_table])

    def _off_obstacles_m(self, centres: FloatArray) -> FloatArray:
        """Return a column for each moving sphere and obstacle. One that is far reads `_FAR_M`."""
        count = len(self._workspace.obstacles)
        gaps_m = np.full((len(self._moving_names) * count, len(centres)), _FAR_M)
        if count and len(centres):
            tracks_m = np.ascontiguousarray(centres[:, :, self._moving].transpose(2, 0, 1))
            radii_m = self._radii_m[self._moving] + self._gap_m
            spheres, obstacles, near_m = self._field.near_gaps_m(tracks_m, radii_m, _FAR_M)
            gaps_m[spheres * count + obstacles] = np.minimum(near_m, _FAR_M)
        return gaps_m.T

    def _description(self, column: int) -> str:
        if column < len(self._descriptions):
            return self._descriptions[column]
        obstacles = self._workspace.obstacles
        sphere, obstacle = divmod(column - len(self._descriptions), len(obstacles))
        part, what = self._moving_names[sphere], f"the obstacle '{obstacles[obstacle].name}'"
        if self._gap_m > self._workspace.obstacle_margin_m:
            gap = f"{100 * self._gap_m:.0f} cm"
            return f"bring {part} within {gap} of {what} (a lower limit scale may come nearer)"
        return f"bring {part} against {what}"


def link_spheres(rig: Rig) -> dict[str, SphereGroup]:
    """Return the spheres of each link of the arm, by its name."""
    return {
        link.name: SphereGroup(
            f"link {index}" if index else "the base", link.name, np.array(link.spheres)
        )
        for index, link in enumerate(rig.embodiment.links[: len(rig.embodiment.arm_links)])
    }


def camera_spheres(rig: Rig) -> list[SphereGroup]:
    """Return a sphere around the lens of each camera that the arm carries."""
    radius_m = rig.workspace.wrist_camera_radius_m
    return [
        SphereGroup(f"the {name} camera", pose.parent, np.array([(*pose.translation, radius_m)]))
        for name, pose in rig.carried_cameras.items()
    ]


def frames_met_by(carried: SphereGroup, rig: Rig) -> tuple[str, ...]:
    """Return the links, and `flange` for the tool, that something on the arm is kept clear of.

    A camera on a link stands out from it, so it can hit links that its own never meets. Only near
    neighbours that it already reaches at home are left out.
    """
    robot = rig.embodiment
    if _carrier(carried, robot) == FLANGE:
        return robot.links_met_by(FLANGE)
    poses = robot.kinematics.link_poses(np.array(rig.home_rad))
    own = robot.frames.index(carried.frame)
    here = moved_spheres(poses[own], carried.spheres)
    tool = np.array([*robot.gripper_links[0].spheres, *robot.gripper.baked.finger_spheres])
    groups = [each.spheres for each in link_spheres(rig).values()]
    met = []
    for index, spheres in enumerate([*groups, moved_spheres(robot.flange_T_hand, tool)]):
        there = moved_spheres(poses[index], spheres)
        apart_m = np.linalg.norm(there[:, None, :3] - here[:, :3], axis=-1)
        is_clear = (apart_m - there[:, 3:] - here[:, 3]).min() > _NEIGHBOUR_M
        joints_between = abs(min(index, robot.kinematics.arm.stop) - own)
        if joints_between > 2 or (joints_between and is_clear):
            met.append(robot.frames[index])
    return tuple(met)


def moved_spheres(pose: FloatArray, spheres: FloatArray) -> FloatArray:
    """Return spheres (n, 4) in the frame that `pose` is given in."""
    return np.column_stack([spheres[:, :3] @ pose[:3, :3].T + pose[:3, 3], spheres[:, 3]])


def _on_hand(name: str, spheres: Sequence[Sequence[float]], robot: Embodiment) -> SphereGroup:
    return SphereGroup(name, FLANGE, moved_spheres(robot.flange_T_hand, np.array(spheres)))


def _finger_groups(robot: Embodiment) -> tuple[list[SphereGroup], ...]:
    """Return the fingers' spheres that stay above the table, the others, and corners for those.

    A gripper's cover its whole stroke. A hand's follow its joints.
    """
    if not robot.finger_joints:
        baked = robot.gripper.baked
        corners = [(*corner, 0.0) for corner in baked.fingertips_m]
        fingers = _on_hand("a finger", baked.finger_spheres, robot)
        return [], [fingers], [_on_hand("a fingertip", corners, robot)]
    groups: tuple[list[SphereGroup], ...] = [], [], []
    for link in robot.gripper_links[1:]:
        groups[bool(link.corners_m)].append(
            SphereGroup("a finger", link.name, np.array(link.spheres))
        )
        if link.corners_m:
            points = np.pad(link.corners_m, ((0, 0), (0, 1)))
            groups[2].append(SphereGroup("a fingertip", link.name, points))
    return groups


def _carrier(group: SphereGroup, robot: Embodiment) -> str:
    """Return the frame of the arm that a group moves with."""
    return group.frame if group.frame in robot.frames else FLANGE


def _densified(joints_rad: FloatArray) -> FloatArray:
    gaps_rad = np.abs(np.diff(joints_rad, axis=0)).max(axis=1, initial=0)
    counts = np.maximum(np.ceil(gaps_rad / _MAX_SAMPLE_GAP_RAD), 1).astype(np.int64)
    return subdivided(joints_rad, counts)
