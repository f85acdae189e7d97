"""The simulated arm in a new scene for each episode. Only this module needs a simulator."""

from franka_vla_core.contract import Contract
from franka_vla_core.rig import Rig
from franka_vla_env.backend import EpisodeContext
from franka_vla_sim.randomization import camera_ranges
from franka_vla_sim.robot.simulated_robot import SimulatedRobot
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.stored import scene_record
from franka_vla_sim.stored.trace import SceneTrace
from franka_vla_sim.world import World
from franka_vla_sim.worlds import WorldName, open_world, require_world


class SimulatedBackend:
    """The simulated arm, in a new scene for each episode."""

    is_simulated = True

    def __init__(
        self,
        rig: Rig,
        image_size: tuple[int, int] | None,
        prompt: str | None,
        spec: SceneSpec,
        world: WorldName = "mujoco",
    ) -> None:
        require_world(world)
        build_scene(spec, rig)  # Refuses a bad task or file now, and not at the first reset.
        self.rig = rig
        self.contract = Contract.of_rig(rig, image_size, camera_ranges(rig, spec.randomization))
        self._image_size, self._prompt, self._spec = image_size, prompt, spec
        self._world_name = world
        self._world: World | None = None

    def begin(self, seed: int) -> EpisodeContext:
        scene = build_scene(self._spec.model_copy(update={"seed": seed}), self.rig)
        # Opened late, since a vector environment forks after it has made one to ask for spaces.
        self._world = self._world or open_world(self.rig, self._image_size, self._world_name)
        self._world.reset(scene.layout, scene.looks)
        robot = SimulatedRobot(self._world, self.rig)
        spec, notes = scene_record(scene)
        return EpisodeContext(
            robot,
            prompt=scene.prompt if self._prompt is None else self._prompt,
            succeeded=lambda: scene.succeeded(robot.world_state),
            scene=spec,
            scene_notes=notes,
            task=scene.spec.task,
            seed=seed,
            trace=SceneTrace(scene, lambda: robot.world_state) if scene.task else None,
        )

    def close(self) -> None:
        world, self._world = self._world, None
        if world:
            world.close()
