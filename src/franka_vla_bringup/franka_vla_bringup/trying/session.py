"""Showing a scene, reading an instruction, and letting a policy carry it out."""

import select
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from itertools import count
from pathlib import Path

import pygame
from PIL import Image

from franka_vla_bringup.trying import words
from franka_vla_bringup.trying.window import Window
from franka_vla_client.control.policy_call import SimulatedTime
from franka_vla_client.control.rollout import Tick
from franka_vla_client.run import RunOptions, Simulation, run_connected
from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_core.policy import Announcement, Policy
from franka_vla_core.rig import Rig
from franka_vla_core.support.signals import stop_on_signals
from franka_vla_env.pictures import side_by_side
from franka_vla_eval.latency import DEFAULT_LATENCY_S
from franka_vla_eval.simulated_trial import trial_steps
from franka_vla_sim.robot.simulated_robot import SimulatedRobot
from franka_vla_sim.scenes import Scene
from franka_vla_sim.stored.trace import SceneTrace
from franka_vla_sim.tasks.success import between_fingers
from franka_vla_sim.worlds import open_world

NEXT_SCENE = ("", "new")
_FRAME_S = 0.1
_WITHDRAWING_S = 1.5
MAX_CHARACTERS = 200
_LONGEST_LINE = 1 << 16
"""More than a terminal holds, so that nothing of a line is left for the shell."""
_PICTURE_HEIGHT = 480


class Session:
    """One user's instructions. Each starts from its scene as it was shown."""

    def __init__(self, rig: Rig, policy: Policy, announcement: Announcement, out: Path) -> None:
        self._rig, self._policy, self._announcement, self._out = rig, policy, announcement, out
        self._numbers = count(1)
        self._window: Window | None = None

    def run(self, scenes: Iterator[Scene]) -> None:
        """Go on until the input ends or the window is closed."""
        with ExitStack() as cleanup, suppress(EOFError):
            self._world = cleanup.enter_context(closing(open_world(self._rig)))
            with suppress(pygame.error):
                self._window = cleanup.enter_context(closing(Window()))
            for scene in scenes:
                frames = _frames(self._reset(scene))
                self._introduce(scene, frames)
                caption = "Type an instruction in the terminal."
                while (instruction := self._typed(frames, caption)).lower() not in NEXT_SCENE:
                    frames, caption = self._carry_out(scene, instruction)

    def _reset(self, scene: Scene) -> SimulatedRobot:
        self._world.reset(scene.layout, scene.looks)
        return SimulatedRobot(self._world, self._rig)

    def _introduce(self, scene: Scene, frames: dict[CameraName, CameraFrame]) -> None:
        print(f"\n{words.contents(scene)}")
        if self._window is None:
            self._out.mkdir(parents=True, exist_ok=True)
            picture = self._out.absolute() / f"scene-{scene.spec.seed}.png"
            Image.fromarray(side_by_side(frames.values(), _PICTURE_HEIGHT)).save(picture)
            print(f"There is no desktop to show it on, so here is its picture: {picture}")
        print(
            f'Say what to do, such as "{scene.prompt}". Enter alone sets a new scene. Ctrl-D ends.'
        )

    def _typed(self, frames: dict[CameraName, CameraFrame], caption: str) -> str:
        # Unbuffered, or `select` would not see lines that were typed ahead.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as typing:
            while True:
                print("> ", end="", flush=True)
                while self._window:
                    self._window.show(frames, caption)
                    if self._window.was_closed:
                        raise EOFError
                    if select.select([typing], [], [], _FRAME_S)[0]:
                        break
                if not (line := typing.readline(_LONGEST_LINE)):
                    raise EOFError
                text = "".join(c if c.isprintable() else " " for c in line.decode(errors="replace"))
                if len(text := " ".join(text.split())) <= MAX_CHARACTERS:
                    return text
                print(f"An instruction may have {MAX_CHARACTERS} characters. Type a shorter one.")

    def _carry_out(
        self, scene: Scene, instruction: str
    ) -> tuple[dict[CameraName, CameraFrame], str]:
        """Return the last pictures, and what came of it."""
        assert scene.task
        robot, out = self._reset(scene), self._out / f"run-{next(self._numbers)}"
        before, began_s, shown_s = robot.world_state, time.monotonic(), 0.0
        held_s: float | None = None

        def watch(tick: Tick) -> None:
            nonlocal held_s, shown_s
            state, now_s = robot.world_state, tick.state.time_s
            if any(between_fingers(state, name) for name in state.part_poses):
                held_s = now_s
            if self._window and now_s >= shown_s + _FRAME_S:
                shown_s = now_s
                time.sleep(max(began_s + now_s - time.monotonic(), 0))
                self._window.show(_frames(robot), instruction)

        def is_over() -> bool:
            """The scene's own test of success knows nothing of what was typed."""
            has_let_go = held_s is not None and robot.now_s() > held_s + _WITHDRAWING_S
            return has_let_go or bool(self._window and self._window.was_closed)

        simulation = Simulation(
            SimulatedTime(DEFAULT_LATENCY_S),
            scene.spec.task,
            scene.spec.seed,
            is_over=is_over,
            scene=SceneTrace(scene, lambda: robot.world_state),
        )
        options = RunOptions("this process", out, instruction, trial_steps(scene.task, self._rig))
        with stop_on_signals() as stop:
            result = run_connected(
                robot, self._rig, options, self._policy, self._announcement, stop, watch, simulation
            ).result
        if stop.is_set():
            raise KeyboardInterrupt
        account = words.changes(scene, before, robot.world_state)
        lines = (result.fault, account, f"Report and video: {out.absolute() / 'report.html'}")
        print(*filter(None, lines), sep="\n")
        return _frames(robot), account


def _frames(robot: SimulatedRobot) -> dict[CameraName, CameraFrame]:
    return {name: snapshot.frame for name, snapshot in robot.snapshots().items()}
