"""The scenes that the worlds of a batch can be reset to, as MuJoCo models of one structure."""

from collections.abc import Sequence

import mujoco
import numpy as np

from franka_vla_core.embodiment.description import FINGERS
from franka_vla_core.rig import Rig
from franka_vla_sim.batch.padding import ABSENT, SPECK_M, padded
from franka_vla_sim.cell import with_scenery
from franka_vla_sim.layout import Layout
from franka_vla_sim.mujoco_world.model import SUBSTEPS, compiled, layout_spec, robot_spec
from franka_vla_sim.mujoco_world.state import start_positions
from franka_vla_sim.world import PHYSICS_RATE_HZ

# The columns of each model's sensor readings. The rest count the watched part's finger contacts.
FINGER_SPEED, ROBOT_CONTACTS, FORCE_BY_ROBOT, ON_WATCHED = 0, 1, slice(2, 5), slice(5, None)
_FOUND, _FORCE = (
    1 << int(mujoco.mjtConDataField.mjCONDATA_FOUND),
    1 << int(mujoco.mjtConDataField.mjCONDATA_FORCE),
)
_UNSORTED, _NET_FORCE = 0, 3
_FEWEST_FACES = 4


class ScenePool:
    """Layouts, compiled so that any world of a batch can take any of them.

    Args:
        rig: The robot and its cell.
        layouts: They may differ in everything, the number of parts included.
        watched: For each layout, the part whose pose and finger contacts a `BatchState` reports.
        substeps: In each 1/60 s. Fewer than usual are quicker, and make contacts softer.
    """

    def __init__(
        self,
        rig: Rig,
        layouts: Sequence[Layout],
        watched: Sequence[str | None] | None = None,
        substeps: int = SUBSTEPS,
    ) -> None:
        rig.require_arm_and_gripper("A batch of worlds")
        self.rig, self.substeps = rig, substeps
        self.watched = list(watched or [None] * len(layouts))
        self.layouts = [with_scenery(layout, rig) for layout in layouts]
        self._padded = padded(self.layouts, self.watched)
        self._watched_slots = sorted(
            {
                slot
                for layout, name in zip(self._padded, self.watched, strict=True)
                for slot, part in enumerate(layout.parts)
                if part.name == name
            }
        )
        self._robot = robot_spec(rig)
        self._robot.option.timestep = 1 / (PHYSICS_RATE_HZ * substeps)
        self._finger_links = [
            link for link in rig.embodiment.links if link.part in FINGERS and link.collision
        ]
        sides = [FINGERS.index(link.part) for link in self._finger_links]
        self.finger_of_reading = np.eye(len(FINGERS))[sides * len(self._watched_slots)]
        """Shape (readings, 2): it sums the columns `ON_WATCHED` for each finger."""
        self.models = _of_one_size([self._without_specks(i) for i in range(len(layouts))])
        self.start_qpos = np.array(
            [
                start_positions(model, rig.embodiment, layout)
                for model, layout in zip(self.models, self._padded, strict=True)
            ]
        )

    def spec(self, scene: int) -> mujoco.MjSpec:
        """Return a scene with all that fills its places, and with the sensors."""
        layout = self._padded[scene]
        spec = layout_spec(self._robot, self.rig, layout)
        for part in layout.parts:
            body = spec.body(part.name)
            # A symmetric body would get a sparser inertia matrix than the others in its place.
            body.simple, body.gravcomp = False, float(part.name.startswith(ABSENT))
        kinds, robot = mujoco.mjtObj, self.rig.embodiment
        opening = spec.actuators[robot.joint_count].target
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_JOINTVEL, objtype=kinds.mjOBJ_JOINT, objname=opening
        )
        contact = {"type": mujoco.mjtSensor.mjSENS_CONTACT}
        whole = {"objtype": kinds.mjOBJ_XBODY, "objname": robot.arm_links[0]}
        spec.add_sensor(**contact, **whole, intprm=(_FOUND | _FORCE, _NET_FORCE, 1))
        for slot in self._watched_slots:
            for link in self._finger_links:
                spec.add_sensor(
                    **contact,
                    objtype=kinds.mjOBJ_BODY,
                    objname=link.name,
                    reftype=kinds.mjOBJ_BODY,
                    refname=layout.parts[slot].name,
                    intprm=(_FOUND, _UNSORTED, 1),
                )
        return spec

    def _without_specks(self, scene: int) -> mujoco.MjSpec:
        """On a CPU each world has its own collision filter, so the specks need cost nothing."""
        spec = self.spec(scene)
        for part in self._padded[scene].parts:
            for geom, shape in zip(spec.body(part.name).geoms, part.shapes, strict=True):
                if max(shape.size_m) <= SPECK_M:
                    geom.contype = geom.conaffinity = 0
        return spec


def _of_one_size(specs: list[mujoco.MjSpec]) -> list[mujoco.MjModel]:
    """`Batch` wants equally many bounding volumes in all models. Unused meshes make them up.

    Only compiling tells how many a model has, so models that differ are compiled a second time.
    """
    models = [compiled(spec) for spec in specs]
    if len({model.nbvh for model in models}) == 1:
        return models
    wanted = max(model.nbvh for model in models) + 2 * (2 * _FEWEST_FACES - 1)
    for spec, model in zip(specs, models, strict=True):
        # A mesh has twice as many as it has faces, less one.
        missing = wanted - model.nbvh
        if missing % 2 == 0:
            _add_strip(spec, _FEWEST_FACES)
            missing -= 2 * _FEWEST_FACES - 1
        _add_strip(spec, (missing + 1) // 2)
    return [compiled(spec) for spec in specs]


def _add_strip(spec: mujoco.MjSpec, faces: int) -> None:
    along = np.arange(faces + 2)
    corners_m = 0.01 * np.column_stack([along, along % 2, along % 3])
    spec.add_mesh(
        name=f"filler {len(spec.meshes)}",
        uservert=corners_m.ravel(),
        userface=(along[:faces, None] + (0, 1, 2)).ravel(),
        inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
    )
