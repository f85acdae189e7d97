"""How often each task's expert succeeds, on seen and on unseen objects.

python benchmarks/expert_success.py [--task T ...] [--seeds 200] [--perturb] [--results FILE]
python benchmarks/expert_success.py --task push --expert learned [--expert-folder DIR]

With --results, each attempt is appended to the file, and the same command goes on where it stopped.
The exit status is 1 if a task misses its target or a success is drawn floating or sunk.
"""

import argparse
import json
import sys
import time
from collections import Counter
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from chosen_expert import add_expert_options, demonstrate_as_asked

from franka_vla_core.embodiment.collision import CollisionModel
from franka_vla_core.rig import Rig, load_rig
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.tasks.loading import MOBILE_TASK_NAMES, TASK_NAMES
from franka_vla_sim.world import World
from franka_vla_sim.worlds import open_world
from sim_datagen.expert import AttemptFailed

sys.path.append(str(Path(__file__).parents[1] / "src" / "franka_vla_sim" / "test"))
from drawn_surfaces import misplacement

TARGETS = dict.fromkeys(("insert_peg", "put_in_drawer", "put_in_bin", "clear_table"), 0.9)
USUAL_TARGET = 0.95
LEARNED_TARGETS = {"seen": 0.9, "unseen": 0.8}


def attempt(
    spec: SceneSpec, world: World, rig: Rig, arguments: argparse.Namespace
) -> dict[str, Any]:
    started_s = time.process_time()
    try:
        shown = demonstrate_as_asked(arguments, scene := build_scene(spec, rig), world, rig)
    except AttemptFailed as failure:
        return {"reason": failure.reason, "detail": failure.detail}
    cpu_s = time.process_time() - started_s
    if violation := CollisionModel(rig).first_violation(shown.targets_rad):
        return {"reason": "refused by the client", "detail": violation}
    if problem := misplacement(scene, shown.states[-1], rig):
        return {"reason": "misplaced as drawn", "detail": problem}
    return {"reason": None, "duration_s": shown.states[-1].time_s, "cpu_s": cpu_s}


def report(task: str, split: str, results: list[dict[str, Any]], target: float) -> bool:
    """Print one row, and return whether it meets its target."""
    done = [each for each in results if each["reason"] is None]
    reasons = Counter(each["reason"] for each in results if each["reason"])
    duration_s, cpu_s = (
        np.mean([each[key] for each in done] or [np.nan]) for key in ("duration_s", "cpu_s")
    )
    failures = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
    print(
        f"{task:15} {split:8} {len(done):3}/{len(results)}  {duration_s:4.1f} s long  "
        f"{cpu_s:.2f} s of CPU  {failures}",
        flush=True,
    )
    return len(done) >= target * len(results) and not reasons["misplaced as drawn"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", nargs="+", help="By default all, or with a base its five.")
    parser.add_argument("--objects", nargs="+", default=["seen", "unseen"])
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--perturb", action="store_true")
    parser.add_argument("--rig", type=Path)
    parser.add_argument("--results", type=Path)
    add_expert_options(parser)
    arguments = parser.parse_args()
    rig, store, known = load_rig(arguments.rig), arguments.results, {}
    if store and store.exists():
        known = dict(map(json.loads, store.read_text().splitlines()))
    met, tasks = [], arguments.task or (MOBILE_TASK_NAMES if rig.base else TASK_NAMES)
    with closing(open_world(rig)) as world:
        for task, split in product(tasks, arguments.objects):
            results = []
            for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
                key = f"{task} {split} {seed} perturb={arguments.perturb} rig={arguments.rig}"
                key += f" {arguments.expert} {arguments.expert_folder}"
                if key not in known:
                    spec = SceneSpec(task=task, seed=seed, objects=split)
                    known[key] = attempt(spec, world, rig, arguments)
                    if store:
                        with store.open("a") as file:
                            print(json.dumps([key, known[key]]), file=file)
                results.append(known[key])
            is_scripted = arguments.expert == "scripted"
            target = (
                TARGETS.get(task, USUAL_TARGET) if is_scripted else LEARNED_TARGETS.get(split, 0.8)
            )
            met.append(report(task, split, results, target))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
