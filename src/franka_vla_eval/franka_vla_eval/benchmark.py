"""The mobile benchmark: two platforms and five skills, on fixed scenes that any lab gets alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Literal, get_args

from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.policy_interface import PolicyInterface
from franka_vla_core.rig import Rig, load_rig
from franka_vla_core.rig.loading import SHIPPED_RIGS
from franka_vla_core.support.documents import Document, validated
from franka_vla_core.support.output import write_atomically
from franka_vla_eval.evaluation import Evaluation
from franka_vla_eval.folder import TERMS_NAME, read_folder
from franka_vla_eval.records import Attempt
from franka_vla_eval.results import wilson_interval
from franka_vla_eval.scenes import SceneSelection
from franka_vla_eval.simulated import SimulationOptions, evaluate_in_simulation
from franka_vla_sim.scene_options import Split

BENCHMARK_VERSION = 1
"""Goes up whenever a platform, a scene, a seed, a time limit or a test of success changes."""
PLATFORMS = ("mobile_gripper", "mobile_hand")
SKILLS = ("mobile_open", "mobile_close", "mobile_pull", "mobile_push", "mobile_pick")
FIRST_SEED = 2**49
TABLE_NAME = "benchmark.json"
_SPLITS: tuple[Split, ...] = get_args(Split)


class Cell(Document):
    """One policy's success at one skill, on the first `trials` scenes of one split."""

    platform: str
    policy: str
    blank_images: bool
    skill: str
    objects: Split
    rooms: Split
    trials: int
    successes: int
    interval_95: tuple[float, float]


class Table(Document):
    """The contents of `benchmark.json`."""

    version: Literal[1] = 1
    benchmark_version: int
    cells: list[Cell]


@dataclass(frozen=True)
class Entrant:
    """A server, and the platform's rig with that server's policy interface."""

    platform: str
    server: str
    rig: Rig

    @classmethod
    def of(cls, server: str, contract: Contract | None, own: Rig | None) -> "Entrant":
        """The robot and the interface are the contract's, or else those of the user's rig."""
        if not (described := contract or (own and Contract.of_rig(own))):
            raise InputError(
                f"{server} announces no contract. Give --rig a copy of mobile_gripper or "
                "mobile_hand, whose policy section fits the server."
            )
        for platform in PLATFORMS:
            rig = load_rig(SHIPPED_RIGS[platform])
            if _same_robot(described, rig):
                return cls(platform, server, _with_interface(rig, described.policy, server))
        raise InputError(
            f"{server} is for another robot than {' or '.join(PLATFORMS)}, which are the "
            "benchmark's. Score it with `franka-vla eval`."
        )


def run_benchmark(
    entrants: Sequence[Entrant],
    api_keys: Mapping[str, str],
    out: Path,
    skills: Sequence[str],
    trials: int,
    options: SimulationOptions,
    blank_images: bool = False,
) -> None:
    """Score each entrant in its platform's folder, and write the table however that ends."""
    for skill in set(skills) - set(SKILLS):
        raise InputError(f"The benchmark has no task '{skill}'. Use {', '.join(SKILLS)}.")
    scenes = SceneSelection(skills or SKILLS, _SPLITS, seed=FIRST_SEED, rooms=_SPLITS)
    try:
        for entrant in entrants:
            folder = _folder(out, entrant.platform)
            evaluation = Evaluation([entrant.server], api_keys, entrant.rig, folder, trials)
            evaluate_in_simulation(evaluation, scenes, options, blank_images)
    finally:
        if cells := [cell for platform in PLATFORMS for cell in _cells(out, platform)]:
            table = Table(benchmark_version=BENCHMARK_VERSION, cells=cells)
            write_atomically(out / TABLE_NAME, table.model_dump_json(indent=1) + "\n")
            print("", *table_lines(table), f"Table: {out.absolute() / TABLE_NAME}", sep="\n")


def table_lines(table: Table) -> Iterator[str]:
    """Yield a table for each policy, in Markdown. A mean needs all five skills."""
    yield f"Mobile benchmark, version {table.benchmark_version}"
    for key in dict.fromkeys((c.platform, c.policy, c.blank_images) for c in table.cells):
        own = [c for c in table.cells if (c.platform, c.policy, c.blank_images) == key]
        yield f"\n{key[0]}, {key[1]}{', images blanked' * key[2]}:\n"
        names = [skill.removeprefix("mobile_") for skill in SKILLS]
        yield _row("objects", "rooms", *names, "mean")
        yield _row(*["---"] * (len(names) + 3))
        for objects, rooms in product(_SPLITS, repeat=2):
            cells = {c.skill: c for c in own if (c.objects, c.rooms) == (objects, rooms)}
            counts = [f"{c.successes}/{c.trials}" if c else "" for c in map(cells.get, SKILLS)]
            mean = sum(cell.successes / cell.trials for cell in cells.values()) / len(SKILLS)
            yield _row(objects, rooms, *counts, f"{mean:.0%}" if all(counts) else "")


def _row(*texts: str) -> str:
    return f"| {' | '.join(text.ljust(7) for text in texts)} |"


def _folder(out: Path, platform: str) -> Path:
    return out / f"{platform}-v{BENCHMARK_VERSION}"


def _cells(out: Path, platform: str) -> Iterator[Cell]:
    if not (_folder(out, platform) / TERMS_NAME).is_file():
        return
    groups: dict[tuple[str, bool, str, Split, Split], list[Attempt]] = {}
    for trial, attempt in read_folder(_folder(out, platform)).scored.items():
        player, scene = trial.player, trial.situation
        for objects, rooms in product(_SPLITS, repeat=2):
            if (scene.objects, scene.rooms) == (objects, rooms):
                key = player.policy, player.blank_images, scene.task, objects, rooms
                groups.setdefault(key, []).append(attempt)
    for (policy, blank_images, skill, objects, rooms), attempts in sorted(groups.items()):
        successes = sum(attempt.succeeded for attempt in attempts)
        yield Cell(
            platform=platform,
            policy=policy,
            blank_images=blank_images,
            skill=skill,
            objects=objects,
            rooms=rooms,
            trials=len(attempts),
            successes=successes,
            interval_95=wilson_interval(successes, len(attempts)),
        )


def _same_robot(contract: Contract, rig: Rig) -> bool:
    return not contract.model_copy(update={"policy": rig.policy}).interface_mismatches(rig)


def _with_interface(rig: Rig, interface: PolicyInterface, server: str) -> Rig:
    return validated(Rig, rig.model_dump() | {"policy": interface.model_dump()}, server)
