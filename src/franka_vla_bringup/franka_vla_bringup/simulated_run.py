"""A run on the simulated arm, in this process and on the simulation's own clock."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from franka_vla_client.control.policy_call import SimulatedTime
from franka_vla_client.control.rollout import Tick
from franka_vla_client.log.summary import RunSummary
from franka_vla_client.run import RunOptions, Simulation, run_connected
from franka_vla_core.errors import InputError
from franka_vla_core.policy import Announcement, Replay
from franka_vla_core.rig import Rig
from franka_vla_core.support.documents import validated
from franka_vla_core.support.signals import stop_on_signals
from franka_vla_core.transport.remote_policy import RemotePolicy
from franka_vla_sim.robot.simulated_robot import SimulatedRobot
from franka_vla_sim.scene_options import ObjectSet, Split, Start
from franka_vla_sim.scenes import Scene, SceneSpec, build_scene
from franka_vla_sim.stored import rebuilt_scene
from franka_vla_sim.stored.trace import SceneTrace
from franka_vla_sim.worlds import WorldName, open_world, require_world


@contextmanager
def simulated_robot(
    scene: Scene, rig: Rig, world_name: WorldName = "mujoco"
) -> Iterator[SimulatedRobot]:
    with closing(open_world(rig, world=world_name)) as world:
        world.reset(scene.layout, scene.looks)
        yield SimulatedRobot(world, rig)


@dataclass(frozen=True)
class SceneChoice:
    """What the user said of the scene. No task means an empty table."""

    task: str | None = None
    seed: int | None = None
    user_objects: Path | None = None
    objects: ObjectSet | None = None
    start: Start | None = None
    rooms: Split | None = None

    def scene(self, rig: Rig, announcement: Announcement) -> Scene:
        """Return a replay's recorded scene, unless the user asked for another."""
        replay = announcement.replay
        spec, recorded = self.spec(replay), self._recorded(replay)
        if replay is None or recorded is None:
            return build_scene(spec, rig)
        chosen = ("seed", "objects", "start", "rooms")
        if any(getattr(recorded, key) != getattr(spec, key) for key in chosen):
            return build_scene(spec, rig)
        if self.user_objects and not recorded.user_objects:
            raise InputError(
                "--user-objects has no effect, since the replayed scene has only built-in objects. "
                "Leave it out, or give --seed for another scene."
            )
        return rebuilt_scene(spec, rig, replay.prompt, announcement.replay_details or {})

    def spec(self, replay: Replay | None = None) -> SceneSpec:
        """Return the scene asked for. A replay of the same task fills in what was left open."""
        spec = SceneSpec(
            task=self.task,
            seed=self.seed or 0,
            objects=self.objects or "seen",
            start=self.start or "varied",
            rooms=self.rooms,
            user_objects=self.user_objects,
        )
        recorded = self._recorded(replay)
        if recorded is None:
            return spec
        if recorded.user_objects and not self.user_objects:
            raise InputError(
                f"The replayed scene has objects from {recorded.user_objects.name!r}. "
                "Give that file with --user-objects."
            )
        # No path is taken from a server: it does not choose which files are opened here.
        return spec.model_copy(
            update={
                "seed": recorded.seed if self.seed is None else self.seed,
                "objects": self.objects or recorded.objects,
                "start": self.start or recorded.start,
                "randomization": recorded.randomization.model_copy(
                    update={"texture_folder": None, "backdrops": None}
                ),
            }
        )

    def _recorded(self, replay: Replay | None) -> SceneSpec | None:
        if self.task is None or replay is None or replay.scene is None:
            return None
        recorded = validated(SceneSpec, replay.scene, "The server's scene")
        return recorded if Path(recorded.task or "").name == Path(self.task).name else None


def run_in_simulation(
    rig: Rig,
    options: RunOptions,
    choice: SceneChoice,
    latency_s: float | None = None,
    on_tick: Callable[[Tick], None] | None = None,
    world: WorldName = "mujoco",
) -> RunSummary:
    """Run a policy server on the simulated arm, and return the run's summary.

    A fault during the run is in that summary, and is not raised.

    Args:
        rig: The robot and its cameras, which must meet the server's contract.
        options: The server, the run's folder and how chunks are played.
        choice: The task and the seed of the scene.
        latency_s: The simulated time that each call takes, or else what it really took.
        on_tick: Called at each turn of the control loop.
        world: Which simulator.

    Raises:
        FrankaVlaError: The run could not start, for a reason that the message names.
    """
    require_world(world)
    with RemotePolicy(options.server, options.api_key) as policy:
        scene = choice.scene(rig, policy.announcement)
        with simulated_robot(scene, rig, world) as robot, stop_on_signals() as stop:
            simulation = Simulation(
                SimulatedTime(latency_s),
                task=choice.task,
                seed=scene.spec.seed,
                prompt=scene.prompt,
                succeeded=(lambda: scene.succeeded(robot.world_state)) if scene.task else None,
                scene=SceneTrace(scene, lambda: robot.world_state),
            )
            return run_connected(
                robot, rig, options, policy, policy.announcement, stop, on_tick, simulation
            )
