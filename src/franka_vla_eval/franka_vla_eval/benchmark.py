"""The mobile benchmark: two platforms and five skills, on fixed scenes that any lab gets alike."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count, product, takewhile
from pathlib import Path
from typing import Literal, get_args

from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.policy_interface import PolicyInterface
from franka_vla_core.rig import Rig, load_rig
from franka_vla_core.rig.loading import SHIPPED_RIGS
from franka_vla_core.support.documents import Document, validated
from franka_vla_core.support.output import write_atomically
from franka_vla_eval.conditions import Condition
from franka_vla_eval.evaluation import Evaluation
from franka_vla_eval.folder import TERMS_NAME, EvalFolder, read_folder
from franka_vla_eval.records import Scenario, Trial
from franka_vla_eval.results import wilson_interval
from franka_vla_eval.scenes import SceneSelection
from franka_vla_eval.signature import checksum
from franka_vla_eval.simulated import SimulationOptions, evaluate_in_simulation
from franka_vla_sim.scene_options import Split
from franka_vla_sim.scenes import SCENE_VERSION

BENCHMARK_VERSION = 1
"""Goes up whenever a platform, a scene, a seed, a time limit or a test of success changes."""
PLATFORMS = {"mobile_gripper": "eaab81fcd8d9e64e", "mobile_hand": "d852a10cd531d26a"}
"""Each shipped rig's checksum in this version."""
SKILLS = ("mobile_open", "mobile_close", "mobile_pull", "mobile_push", "mobile_pick")
FIRST_SEED = 2**49
TABLE_NAME = "benchmark.json"
_SPLITS: tuple[Split, ...] = get_args(Split)


class SkillScore(Document):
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
    scenes: str
    """A checksum of the trials' prompts."""


class Entry(Document):
    """What was scored on one platform."""

    policies: dict[str, str]
    """The checksum of each one's server."""
    interface: PolicyInterface


class Table(Document):
    """The contents of `benchmark.json`."""

    version: Literal[1] = 1
    benchmark_version: int
    mujoco_version: str
    entries: dict[str, Entry]
    cells: list[SkillScore]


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
            rig = platform_rig(platform)
            if _same_robot(described, rig):
                return cls(platform, server, _with_interface(rig, described.policy, server))
        raise InputError(
            f"{server} is for another robot than {' or '.join(PLATFORMS)}, which are the "
            "benchmark's. Score it with `franka-vla eval`."
        )


def platform_rig(platform: str) -> Rig:
    """In a clone the shipped rigs are files that a lab may well have edited."""
    rig = load_rig(SHIPPED_RIGS[platform], apply_extrinsics=False)
    if rig_checksum(rig) != PLATFORMS[platform]:
        raise InputError(
            f"config/rig.yaml or config/rigs/{platform}.yaml has been edited, so scores would not "
            "compare with other labs'. Restore both, and keep your changes in a copy."
        )
    return rig


def rig_checksum(rig: Rig) -> str:
    text = rig.model_dump_json(exclude={"policy", "ros"})
    return checksum(json.loads(text, parse_float=lambda number: round(float(number), 6)))


def run_benchmark(
    entrants: Sequence[Entrant],
    api_keys: Mapping[str, str],
    out: Path,
    skills: Sequence[str],
    trials: int,
    options: SimulationOptions,
    blank_images: bool = False,
    same_policies: Sequence[str] = (),
) -> None:
    """Score each entrant in its platform's folder, and write the table however that ends."""
    for skill in set(skills) - set(SKILLS):
        raise InputError(f"The benchmark has no task '{skill}'. Use {', '.join(SKILLS)}.")
    if len({each.platform for each in entrants}) < len(entrants):
        raise InputError("Two servers are for one platform. Run the command once for each.")
    folders = [_folder(out, each.platform) for each in entrants]
    known = [read_folder(f).terms.policies if (f / TERMS_NAME).is_file() else {} for f in folders]
    for name in set(same_policies).difference(*known):
        raise InputError(f"--same-policy names '{name}', which {out} does not hold. Correct it.")
    scenes = SceneSelection(skills or SKILLS, _SPLITS, seed=FIRST_SEED, rooms=_SPLITS)
    try:
        for entrant, folder, names in zip(entrants, folders, known, strict=True):
            evaluation = Evaluation(
                [entrant.server],
                api_keys,
                entrant.rig,
                folder,
                trials,
                same_policies=[name for name in same_policies if name in names],
            )
            evaluate_in_simulation(evaluation, scenes, options, blank_images)
    finally:
        if (table := _table(out)).cells:
            write_atomically(out / TABLE_NAME, table.model_dump_json(indent=1) + "\n")
            print("", *table_lines(table), f"Table: {out.absolute() / TABLE_NAME}", sep="\n")


def table_lines(table: Table) -> Iterator[str]:
    """Yield a table for each policy, in Markdown. A mean needs all five skills, tried alike."""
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
            is_whole = all(counts) and len({cell.trials for cell in cells.values()}) == 1
            yield _row(objects, rooms, *counts, f"{mean:.0%}" if is_whole else "")


def _row(*texts: str) -> str:
    return f"| {' | '.join(text.ljust(7) for text in texts)} |"


def _folder(out: Path, platform: str) -> Path:
    return out / f"{platform}-v{BENCHMARK_VERSION}"


def _table(out: Path) -> Table:
    folders = {
        platform: read_folder(_folder(out, platform))
        for platform in PLATFORMS
        if (_folder(out, platform) / TERMS_NAME).is_file()
    }
    entries = {
        platform: Entry(
            policies={name: each.checksum for name, each in folder.terms.policies.items()},
            interface=folder.terms.settings.rig.policy,
        )
        for platform, folder in folders.items()
    }
    return Table(
        benchmark_version=BENCHMARK_VERSION,
        mujoco_version=version("mujoco"),
        entries=entries,
        cells=[cell for each in folders.items() for cell in _cells(*each)],
    )


def _cells(platform: str, folder: EvalFolder) -> Iterator[SkillScore]:
    """Only the benchmark's own scenes count, and only up to the first that has no score."""
    players = sorted(
        {trial.player for trial in folder.scored if not trial.player.blank_prompts}, key=str
    )
    for player, skill, objects, rooms in product(players, SKILLS, _SPLITS, _SPLITS):
        scenario = Scenario(
            task=skill,
            objects=objects,
            rooms=rooms,
            condition=Condition(looks="randomized"),
            scene_version=SCENE_VERSION,
        )
        trials = (Trial(player=player, situation=scenario, seed=seed) for seed in count(FIRST_SEED))
        if attempts := [
            folder.scored[each] for each in takewhile(folder.scored.__contains__, trials)
        ]:
            successes = sum(attempt.succeeded for attempt in attempts)
            yield SkillScore(
                platform=platform,
                policy=player.policy,
                blank_images=player.blank_images,
                skill=skill,
                objects=objects,
                rooms=rooms,
                trials=len(attempts),
                successes=successes,
                interval_95=wilson_interval(successes, len(attempts)),
                scenes=checksum({"prompts": [attempt.prompt for attempt in attempts]}),
            )


def _same_robot(contract: Contract, rig: Rig) -> bool:
    return not contract.model_copy(update={"policy": rig.policy}).interface_mismatches(rig)


def _with_interface(rig: Rig, interface: PolicyInterface, server: str) -> Rig:
    return validated(Rig, rig.model_dump() | {"policy": interface.model_dump()}, server)
