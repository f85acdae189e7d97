"""How often a demonstration, replayed through the client at the rig's limits, succeeds again.

python benchmarks/replay_success.py [--task T ...] [--seeds 50] [--latency 0 0.45] [--rig FILE]
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import count, islice
from pathlib import Path

import numpy as np
from chosen_expert import add_expert_options, demonstrate_as_asked
from scripted_arm import play, small_rig

from franka_vla_core.embodiment.odometry import Odometry
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_policy.replay import ReplayPolicy
from franka_vla_sim.scenes import Scene, SceneSpec, build_scene
from franka_vla_sim.tasks.loading import MOBILE_TASK_NAMES, TASK_NAMES
from franka_vla_sim.worlds import open_world
from sim_datagen.expert import AttemptFailed

SPARE_STEPS = 60


def demonstrations(
    task: str, arguments: argparse.Namespace, rig: Rig
) -> Iterator[tuple[Scene, FloatArray, FloatArray]]:
    """Yield the scene, states and actions of each seed on which the expert succeeds."""
    with closing(open_world(rig)) as world:
        for seed in count(arguments.first_seed):
            scene = build_scene(SceneSpec(task=task, seed=seed), rig)
            with suppress(AttemptFailed):
                shown = demonstrate_as_asked(arguments, scene, world, rig)
                joints_rad = np.array([state.joints_rad for state in shown.states])
                fingers_m = np.array([state.fingers_m for state in shown.states])
                reported = Odometry(rig.embodiment.kinematics, scene.layout.start_rad).reported
                actions = rig.vectors.encode_actions(reported(shown.targets_rad), shown.opening_m)
                yield scene, rig.vectors.encode_state(reported(joints_rad), fingers_m), actions


def replay(task: str, arguments: argparse.Namespace, rig: Rig) -> None:
    successes, idle = Counter(), Counter()
    shown = islice(demonstrations(task, arguments, rig), arguments.seeds)
    for scene, states, actions in shown:
        for latency_s in arguments.latency:
            policy, steps = ReplayPolicy(states, actions, rig.vectors), len(actions) + SPARE_STEPS
            with tempfile.TemporaryDirectory() as scratch:
                summary = play(scene, rig, policy, steps, latency_s, Path(scratch))
            result = summary.result
            successes[latency_s] += result.outcome == "succeeded"
            idle[latency_s] += (summary.idle_share or 0) / arguments.seeds
            if result.outcome != "succeeded":
                why = result.fault or result.outcome
                print(f"{task}@{scene.spec.seed} at {latency_s} s: {why}", flush=True)
    for latency_s in arguments.latency:
        print(
            f"{task} at {latency_s * 1e3:.0f} ms: {successes[latency_s]} of "
            f"{arguments.seeds} succeeded, idle {idle[latency_s]:.1%} on average"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", nargs="+", help="By default all, or with a base its five.")
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--latency", type=float, nargs="+", default=[0, 0.15, 0.45, 0.9])
    parser.add_argument("--rig", type=Path)
    add_expert_options(parser)
    arguments = parser.parse_args()
    rig = small_rig(path=arguments.rig)
    for task in arguments.task or (MOBILE_TASK_NAMES if rig.base else TASK_NAMES):
        replay(task, arguments, rig)


if __name__ == "__main__":
    main()
