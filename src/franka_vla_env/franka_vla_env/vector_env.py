"""`FrankaVectorEnv`: many simulated worlds in one process, for reinforcement learning."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from franka_vla_core.cameras.camera import Pixels
from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig
from franka_vla_core.support.arrays import BoolArray, IntArray
from franka_vla_core.support.documents import Document, validated
from franka_vla_env.observation_space import state_space
from franka_vla_sim.batch.cameras import BatchedCameras
from franka_vla_sim.batch.opening import MAX_SCENES, MAX_WORLDS, BatchWorldName
from franka_vla_sim.mujoco_world.model import SUBSTEPS
from franka_vla_sim.scenes import SceneSpec
from franka_vla_sim.worlds import require_world
from sim_datagen.goals.episodes import FAULTS
from sim_datagen.goals.hand_servo import ACTION_RATE_HZ, ACTION_SIZE
from sim_datagen.goals.opening import goal_scenes, open_episodes
from sim_datagen.goals.progress import OBSERVATION_BOUND, OBSERVATION_SIZE

STATE_KEY = "robot_state"
MAX_OPENGL_WORLDS = 64
"""With pictures. Each keeps a scene loaded."""


class _Settings(Document):
    num_envs: Annotated[int, Field(ge=1, le=MAX_WORLDS)]
    observations: Literal["state", "pictures"]
    image_size: tuple[Pixels, Pixels]
    scenes: Annotated[int, Field(ge=1, le=MAX_SCENES)]
    first_seed: Annotated[int, Field(ge=0)]
    world: BatchWorldName
    substeps: Annotated[int, Field(ge=2, le=64)]
    threads: Annotated[int, Field(ge=1, le=1024)] | None
    autoreset_mode: Literal["NextStep", "SameStep"]
    render_mode: None


class FrankaVectorEnv(VectorEnv[Any, Any, NDArray[Any]]):
    """A Gymnasium vector environment on a batch of worlds, with a dense reward.

    An action is the hand's velocity and the gripper, as seven numbers from -1 to 1, and lasts
    0.1 s. `docs/gym.md` has the details. It never moves a real arm.

    Args:
        num_envs: How many worlds.
        task: A built-in task's name or a task's file. It must have a goal, or move one part once.
        config: A rig file. By default, the packaged rig.
        observations: "state" is what only a simulator knows, as 64 numbers. "pictures" is a
            dictionary of the robot's state and the policy's cameras.
        image_size: The (width, height) of those pictures.
        scenes: How many are built at the start. Each episode takes one of them at random.
        first_seed: The scenes are those of this seed and the next ones.
        scene: Further fields of a `SceneSpec`, such as `{"objects": "unseen"}`.
        world: "mujoco" steps on the CPU's threads, and "warp" on a GPU.
        substeps: Of the physics, in each 1/60 s. Fewer are quicker, and make contacts softer.
        threads: For "mujoco". By default, one for each core.
        autoreset_mode: Gymnasium's NEXT_STEP or SAME_STEP.
        render_mode: Only None. To see a world, observe its pictures.

    Raises:
        InputError: An argument, or a file that it names, is not as it must be.
    """

    def __init__(
        self,
        num_envs: int = 64,
        task: str | Path = "pick_place",
        config: str | Path | None = None,
        *,
        observations: Literal["state", "pictures"] = "state",
        image_size: tuple[int, int] = (128, 96),
        scenes: int = 64,
        first_seed: int = 0,
        scene: dict[str, Any] | None = None,
        world: BatchWorldName = "mujoco",
        substeps: int = SUBSTEPS,
        threads: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: None = None,
    ) -> None:
        arguments = locals() | {"autoreset_mode": getattr(autoreset_mode, "value", autoreset_mode)}
        given = {name: arguments[name] for name in _Settings.model_fields}
        self._settings = it = validated(_Settings, given, "FrankaVectorEnv")
        has_pictures = it.observations == "pictures"
        if has_pictures and it.world == "mujoco" and it.num_envs > MAX_OPENGL_WORLDS:
            raise InputError(
                f"OpenGL draws at most {MAX_OPENGL_WORLDS} worlds. Give fewer, or world='warp'."
            )
        require_world(it.world)
        self.rig = rig = load_rig(None if config is None else Path(config))
        spec = validated(SceneSpec, (scene or {}) | {"task": str(task), "seed": 0}, "The scene")
        seeds = range(it.first_seed, it.first_seed + it.scenes)
        self.scenes = goal_scenes(rig, [spec.model_copy(update={"seed": seed}) for seed in seeds])
        cores = it.threads or len(os.sched_getaffinity(0))
        self._episodes = open_episodes(rig, self.scenes, it.num_envs, it.world, it.substeps, cores)
        self._cameras: BatchedCameras | None = None
        self.single_observation_space = spaces.Box(
            -OBSERVATION_BOUND, OBSERVATION_BOUND, (OBSERVATION_SIZE,)
        )
        if has_pictures:
            looks, (width, height) = [each.looks for each in self.scenes], it.image_size
            self._cameras = BatchedCameras(self._episodes.physics, looks, it.image_size, it.world)
            picture = spaces.Box(0, 255, (height, width, 3), np.uint8)
            entries = {STATE_KEY: state_space(rig)} | dict.fromkeys(rig.policy.cameras, picture)
            self.single_observation_space = spaces.Dict(dict(entries))
        self.num_envs, self._worlds = it.num_envs, np.arange(it.num_envs)
        self.single_action_space = spaces.Box(-1, 1, (ACTION_SIZE,))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.metadata = {
            "autoreset_mode": AutoresetMode(it.autoreset_mode),
            "render_fps": ACTION_RATE_HZ,
        }
        self._has_ended: BoolArray | None = None

    @property
    def prompts(self) -> list[str]:
        """Of the scene that each world holds now."""
        return [self.scenes[scene].prompt for scene in self._episodes.physics.scenes]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode in every world. The seed decides which scenes come, and the noise."""
        if options:
            raise InputError(f"reset takes no options, and was given {', '.join(options)}.")
        super().reset(seed=seed)
        self._episodes.physics.random = self.np_random
        self._begin(self._worlds)
        self._has_ended = np.zeros(self.num_envs, bool)
        return self._observed(self._worlds), {}

    def step(
        self, actions: ArrayLike
    ) -> tuple[Any, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        """Play one action in each world. `is_success` and `fault` say how an episode ended."""
        if self._has_ended is None:
            raise InputError("No episode is running. Call reset().")
        outcome, counts = self._episodes.step(self._numbers(actions)), ~self._has_ended
        terminated, truncated = outcome.terminated & counts, outcome.timed_out & counts
        ends = terminated | truncated
        info: dict[str, Any] = {
            "is_success": outcome.succeeded & ends,
            "fault": np.array(FAULTS, object)[outcome.fault * ends],
        }
        info |= {f"_{key}": ends for key in info}
        if self._settings.autoreset_mode == "NextStep":
            starting, self._has_ended = self._has_ended, ends
        else:
            starting = ends
            if ends.any():
                final = self._each_observed(np.flatnonzero(ends))
                info |= {
                    "final_obs": final,
                    "_final_obs": ends,
                    "final_info": dict(info),
                    "_final_info": ends,
                }
        if starting.any():
            self._begin(np.flatnonzero(starting))
        return self._observed(self._worlds), outcome.reward * counts, terminated, truncated, info

    def close_extras(self, **_: Any) -> None:
        if self._cameras:
            self._cameras.close()

    def _begin(self, worlds: IntArray) -> None:
        self._episodes.reset(worlds, self.np_random.integers(len(self.scenes), size=len(worlds)))

    def _numbers(self, actions: ArrayLike) -> NDArray[np.float64]:
        wanted = f"Actions are {self.num_envs} rows of {ACTION_SIZE} finite numbers."
        try:
            numbers = np.asarray(actions, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"{wanted} These are not: {error}.") from error
        if numbers.shape != (self.num_envs, ACTION_SIZE):
            raise InputError(f"{wanted} These have the shape {numbers.shape}.")
        if not np.isfinite(numbers).all():
            raise InputError(f"{wanted} These hold NaN or inf. Check what computes them.")
        return numbers

    def _observed(self, worlds: IntArray) -> Any:
        if self._cameras is None:
            return self._episodes.progress.observation()[worlds].astype(np.float32)
        state = self._episodes.state
        measured = self.rig.vectors.encode_state(state.joints_rad[worlds], state.fingers_m[worlds])
        return {STATE_KEY: measured.astype(np.float32), **self._cameras.pictures(worlds)}

    def _each_observed(self, worlds: IntArray) -> NDArray[np.object_]:
        """Return an entry for every world: one of these worlds' observations, or None."""
        each, seen = np.full(self.num_envs, None), self._observed(worlds)
        for row, world in enumerate(worlds):
            each[world] = {k: v[row] for k, v in seen.items()} if self._cameras else seen[row]
        return each
