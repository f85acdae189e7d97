"""Isaac Sim's PhysX, stepped by hand. The timeline never plays, so rendering cannot advance it."""

from collections.abc import Mapping

import numpy as np
from isaacsim.core.experimental.prims import Articulation, RigidPrim
from isaacsim.core.simulation_manager import SimulationManager

from franka_vla_core.errors import Fault
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.isaac_world.conventions import matrices, pair_sums
from franka_vla_sim.isaac_world.physics import MAX_CONTACTS, SUBSTEP_S
from franka_vla_sim.isaac_world.stage.robot import ROBOT_PATH


class KitEngine:
    """The `PhysxEngine` in Isaac Sim. `bodies` maps names to the stage's prims, the table last."""

    def __init__(self, bodies: Mapping[str, str]) -> None:
        SimulationManager.set_device("cpu")  # for one arm it is the faster, and it repeats exactly
        SimulationManager.initialize_physics()
        engine = SimulationManager.get_active_physics_engine()
        steps_s = [scene.get_dt() for scene in SimulationManager.get_physics_scenes()]
        if engine != "physx" or steps_s != [SUBSTEP_S]:
            raise Fault(
                f"Isaac Sim steps {engine} by {steps_s} s, not physx by {SUBSTEP_S:g} s. "
                "Reset its user settings."
            )
        paths = list(bodies.values())
        self._arm = Articulation(ROBOT_PATH)
        # With as many filters as prims, RigidPrim would pair them off one to one.
        self._bodies = RigidPrim(
            paths[:-1], contact_filter_paths=paths, max_contact_count=MAX_CONTACTS
        )
        self.joint_names: list[str] = self._arm.dof_names

    def substep(self, positions: FloatArray, velocities: FloatArray) -> None:
        self._arm.set_dof_position_targets(positions[None].astype(np.float32))
        self._arm.set_dof_velocity_targets(velocities[None].astype(np.float32))
        SimulationManager.step(steps=1)

    def joint_positions(self) -> FloatArray:
        return np.array(self._arm.get_dof_positions().numpy()[0], float)

    def joint_velocities(self) -> FloatArray:
        return np.array(self._arm.get_dof_velocities().numpy()[0], float)

    def body_poses(self) -> FloatArray:
        positions_m, quaternions_wxyz = self._bodies.get_world_poses()
        return matrices(positions_m.numpy(), quaternions_wxyz.numpy())

    def body_velocities_m_s(self) -> FloatArray:
        return np.array(self._bodies.get_velocities()[0].numpy(), float)

    def normal_forces_n(self) -> FloatArray:
        return np.array(self._bodies.get_contact_force_matrix(dt=SUBSTEP_S).numpy(), float)

    def friction_forces_n(self) -> FloatArray:
        forces_n, _, counts, starts = self._bodies.get_friction_data(dt=SUBSTEP_S)
        return pair_sums(forces_n.numpy(), counts.numpy(), starts.numpy())
