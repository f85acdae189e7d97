"""What a rig's own cell adds to every scene: its obstacles, and the shape of its table."""

from dataclasses import replace

from franka_vla_core.embodiment.description import part_of
from franka_vla_core.embodiment.odometry import Odometry
from franka_vla_core.pose import Pose
from franka_vla_core.rig import Rig
from franka_vla_core.rig.workspace import CellObstacle
from franka_vla_sim.layout import Layout, Part, Rgb, Shape
from franka_vla_sim.robot.bodies import WRIST_CAMERA
from franka_vla_sim.rooms.floor_plan import FLOOR, FURNITURE, WALL, bare_room

_OBSTACLE_COLOUR: Rgb = (0.62, 0.62, 0.6)
_TABLE_DEPTH_M = 0.2


def with_scenery(layout: Layout, rig: Rig) -> Layout:
    """Return the layout with all that collides in `parts`: its own, distractors, and obstacles."""
    taken = {"world", "table", "background", "poster", WRIST_CAMERA, *rig.embodiment.parts}
    parts = (*layout.parts, *layout.distractors)
    own, plan = {part.name for part in parts}, layout.floor_plan
    if base := rig.embodiment.base:
        taken, plan = taken | {FLOOR, WALL, FURNITURE}, plan or bare_room(-base.height_m)
    obstacles = tuple(
        Part(
            f"obstacle {each.name}"
            if each.name in own or part_of(each.name) in taken
            else each.name,
            (Shape(each.shape, each.size_m),),
            _in_world(each, layout, rig),
            _OBSTACLE_COLOUR,
            "fixed",
            is_scenery=True,
        )
        for each in rig.workspace.obstacles
    )
    return replace(layout, parts=(*parts, *obstacles), distractors=(), floor_plan=plan)


def _in_world(obstacle: CellObstacle, layout: Layout, rig: Rig) -> Pose:
    """A mobile robot's rig gives its obstacles from where it starts."""
    if not rig.base:
        return Pose(translation=obstacle.translation, quaternion_xyzw=obstacle.quaternion_xyzw)
    start = Odometry(rig.embodiment.kinematics, layout.start_rad).world_T_start
    return Pose.from_matrix(start @ obstacle.matrix)


def solid_table(rig: Rig, layout: Layout) -> Shape:
    """Return the table as a box in the world frame. Without edges it is wider than any reach."""
    if layout.floor_plan:
        return layout.floor_plan.counter_shape(rig.workspace.table_z_m)
    edges, top_m = rig.workspace.table_edges, rig.workspace.table_z_m
    (x0, y0), (x1, y1) = (edges.min_m, edges.max_m) if edges else ((-3, -3), (3, 3))
    centre = Pose(translation=((x0 + x1) / 2, (y0 + y1) / 2, top_m - _TABLE_DEPTH_M / 2))
    return Shape("box", (x1 - x0, y1 - y0, _TABLE_DEPTH_M), centre)
