"""Every name that a released manual or example showed can still be imported from there."""

import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

RELEASED = {
    "franka_vla_bringup": "FrankaEnv",
    "franka_vla_bringup.simulated_run": "SceneChoice run_in_simulation",
    "franka_vla_client.run": "RunOptions",
    "franka_vla_core.contract": "Contract",
    "franka_vla_core.errors": "Fault",
    "franka_vla_core.observation": "pack_observation",
    "franka_vla_core.policy": "Announcement Policy",
    "franka_vla_core.pose": "Pose",
    "franka_vla_core.rig": "load_rig",
    "franka_vla_core.robot": "Robot",
    "franka_vla_data.reader": "Dataset",
    "franka_vla_data.recorder": "EpisodeRecorder",
    "franka_vla_data.writer": "DatasetWriter",
    "franka_vla_policy.checkpoint": "load_policy",
    "franka_vla_policy.server": "PolicyServer",
    "franka_vla_sim.conformance": "WORLD_CHECKS",
    "franka_vla_sim.layout": "Layout Part Shape",
    "franka_vla_sim.objects.shapes": "at",
    "franka_vla_sim.objects.targets": "BASES DISHES",
    "franka_vla_sim.randomization": "Randomization camera_ranges sample_looks",
    "franka_vla_sim.scenes": "SceneSpec build_scene",
    "franka_vla_sim.tasks": "Bring Grasp Operate Reach Release Shift Task Withdraw joint_between "
    "operate pick put rests_on seated_in shove slide stands_at",
    "franka_vla_sim.world": "World",
    "franka_vla_sim.worlds": "open_world",
    "sim_datagen.cli": "main",
    "sim_datagen.expert": "demonstrate",
    "sim_datagen.job": "GenerationSettings generate_dataset",
    "sim_datagen.planning.conformance": "PLANNER_CHECKS",
    "sim_datagen.planning.planner": "Planner",
}
PACKAGE = r"(?:franka_vla_[a-z]+|sim_datagen|camera_calibration_tools)"


def shown_today():
    root = Path(__file__).parents[3]
    for page in [root / "README.md", *root.glob("docs/**/*.md"), *root.glob("examples/*.py")]:
        text = page.read_text()
        yield from re.findall(rf"(?<![\w/]){PACKAGE}(?:\.\w+)+", text)
        for module, names in re.findall(rf"from ({PACKAGE}[\w.]*) import ([\w, ]+)", text):
            yield from (f"{module}.{name.strip()}" for name in names.split(","))


PATHS = {f"{module}.{name}" for module, names in RELEASED.items() for name in names.split()}


@pytest.mark.parametrize("path", sorted(PATHS | set(shown_today())))
def test_a_documented_name_is_where_it_was_shown(path):
    if path.startswith("franka_vla_policy.checkpoint"):
        pytest.importorskip("torch")
    assert pkgutil.resolve_name(path) is not None


def test_gymnasium_finds_the_environment_by_its_documented_id():
    script = (
        "import franka_vla_bringup, gymnasium\n"
        "assert gymnasium.make('franka_vla_bringup:Franka-v0').action_space.shape == (8,)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_in_the_manual_leads_somewhere():
    root, broken = Path(__file__).parents[3], []
    for page in [*root.glob("*.md"), *root.glob("docs/**/*.md"), *root.glob("policies/*/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
