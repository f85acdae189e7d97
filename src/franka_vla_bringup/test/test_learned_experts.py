"""`train-expert`, `generate --expert learned`, and the experts that are shipped."""

import base64
import json
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from franka_vla_core.embodiment.collision import CollisionModel
from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig
from franka_vla_data.description import read_description
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.worlds import open_world
from sim_datagen.expert import AttemptFailed, demonstrate_learned, read_expert, shipped_expert
from sim_datagen.expert.learned.expert import LearnedExpert

RIG = load_rig()
SKILLS = ("open_drawer", "close_drawer", "pull", "push", "pick_place")
STAND_UP = Path(__file__).parents[3] / "examples" / "stand_up.py"
TINY = ("--scenes", 4, "--worlds", 8, "--world", "mujoco", "--threads", 1, "--trials", 0)
ONE_EPISODE = ("--episodes", 1, "--image-size", "32x24", "--no-textures", "--workers", 1)


@pytest.mark.parametrize(("task", "rate_hz"), list(zip(SKILLS, (30, 15, 10, 20, 30), strict=True)))
def test_a_shipped_expert_does_its_task_within_half_of_the_limits(task, rate_hz):
    rig = load_rig(None, {"policy": {"step_rate_hz": rate_hz}})
    scene, limits = build_scene(SceneSpec(task=task, seed=1), rig), rig.arm.limits
    with closing(open_world(rig)) as world:
        shown = demonstrate_learned(scene, world, rig, shipped_expert(task))
    assert scene.succeeded(shown.states[-1])
    path = np.vstack([scene.layout.start_rad, shown.targets_rad, shown.targets_rad[-1]])
    assert (np.abs(np.diff(path, axis=0)) * rate_hz <= limits.velocity_rad_s / 2).all()
    assert (np.abs(np.diff(path, 2, axis=0)) * rate_hz**2 <= limits.acceleration_rad_s2 / 2).all()
    assert CollisionModel(rig).first_violation(path) is None
    switches = np.flatnonzero(np.diff(shown.opening_m)) + 1
    assert len(switches) == (0 if task in ("push", "pull") else 2)
    assert (np.abs(np.diff(path, axis=0))[switches] * rate_hz < 0.05).all()
    assert f"train-expert --task {task} " in shipped_expert(task).command


def test_a_learned_expert_is_held_to_the_force_guard():
    rig = load_rig(None, {"guards": {"max_external_force_n": 2.5}})
    scene = build_scene(SceneSpec(task="open_drawer", seed=1), rig)
    with closing(open_world(rig)) as world, pytest.raises(AttemptFailed, match="too much force"):
        demonstrate_learned(scene, world, rig, shipped_expert("open_drawer"))


def test_an_expert_that_closes_on_nothing_has_missed_its_grasp():
    scene = build_scene(SceneSpec(task="open_drawer", seed=1), RIG)
    closing_at_once = SimpleNamespace(act=lambda _: np.eye(7)[-1:])
    with closing(open_world(RIG)) as world, pytest.raises(AttemptFailed, match="missed grasp"):
        demonstrate_learned(scene, world, RIG, closing_at_once)


def test_an_expert_learns(franka_vla, tmp_path):
    options = ("--scenes", 8, "--worlds", 32, "--threads", 1, "--trials", 1, "--world", "mujoco")
    output, _ = franka_vla(
        "train-expert", "--task", "open_drawer", "--steps", 30_000, *options, "--out", tmp_path
    )
    assert "of 1 new scenes" in output
    returns = np.loadtxt(tmp_path / "curve.csv", delimiter=",", skiprows=1)[:, 3]
    assert returns[-1] > returns[0] + 1
    assert Image.open(tmp_path / "curve.png").size == (700, 500)


def test_a_dataset_knows_its_expert_by_the_weights(franka_vla, tmp_path):
    out = tmp_path / "expert"
    weights = np.frombuffer(base64.b64decode(shipped_expert("push").weights), "<f4")
    nudged = LearnedExpert.encoded([1.001 * weights])
    LearnedExpert(task="push", command="", steps=0, weights=nudged).write(out)
    generate = ("generate", "--task", "push", "--expert", "learned", *ONE_EPISODE)
    assert franka_vla(*generate, "--expert-folder", out, "--out", tmp_path / "data")[1] is None
    source = read_description(tmp_path / "data").source
    assert source["experts"] == {"push": read_expert(out).checksum}
    assert str(tmp_path) not in json.dumps(source)
    assert "experts.push" in franka_vla(*generate, "--out", tmp_path / "data")[1]


def test_a_training_continues_only_as_it_began(franka_vla, tmp_path):
    task, out = tmp_path / "stand_up.py", tmp_path / "expert"
    task.write_text(STAND_UP.read_text())
    train = ("train-expert", "--task", task, *TINY, "--out", out)
    assert franka_vla(*train, "--steps", 256)[1] is None
    first = read_expert(out)
    assert (first.task, first.steps) == ("stand_up.py", 256)
    assert str(tmp_path) not in (out / "expert.json").read_text()
    assert franka_vla(*train, "--steps", 256)[1] is None
    assert read_expert(out) == first
    assert "another --seed" in franka_vla(*train, "--seed", 1)[1]
    assert franka_vla(*train, "--steps", 512)[1] is None
    later, seen = read_expert(out), np.zeros((1, 64))
    assert later.steps == 512
    assert 0 < np.abs(later.act(seen) - first.act(seen)).max() < 0.1
    assert len((out / "curve.csv").read_text().splitlines()) == 3
    task.write_text(task.read_text().replace("0.15)", "0.16)"))
    assert "another --task" in franka_vla(*train)[1]
    (out / "training.npz").write_bytes(b"cut short")
    assert "not a training that can be continued" in franka_vla(*train)[1]
    assert read_expert(out) == later


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("generate", "--task", STAND_UP), "only a learned expert can do it"),
        (("generate", "--task", STAND_UP, "--expert", "learned"), "train-expert --task"),
        (("generate", "--task", "stack", "--expert", "learned"), "and not for stack"),
        (("generate", "--task", "push", "--expert", "learned", "--perturb"), "--perturb has no"),
        (("generate", "--task", "push", "--expert-folder", "."), "without --expert learned"),
        (
            ("generate", "--task", "push", "--expert", "learned", "--expert-folder", "no"),
            "There is no no/expert.json",
        ),
        (("train-expert", "--task", "put_in_drawer"), "has no goal to learn from"),
        (("train-expert", "--task", "all"), "learns one task"),
        (("train-expert", "--task", "push", "--scenes", 0), "scenes"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(
    franka_vla, tmp_path, arguments, message
):
    count = ("--episodes", 1) if arguments[0] == "generate" else ()
    assert (
        message
        in franka_vla(*arguments, *count, "--objects", "blocks", "--out", tmp_path / "out")[1]
    )
    assert not (tmp_path / "out").exists()


def test_a_folder_in_use_is_left_alone(franka_vla, tmp_path):
    (tmp_path / "expert.json").write_text("mine")
    assert "already in use" in franka_vla("train-expert", "--task", "push", "--out", tmp_path)[1]
    assert (tmp_path / "expert.json").read_text() == "mine"


@pytest.mark.parametrize(
    ("change", "message"),
    [({"weights": "AAAA"}, "damaged"), ({"weights": "é"}, "damaged"), ({"version": 2}, "version")],
)
def test_a_damaged_expert_is_refused(tmp_path, change, message):
    (tmp_path / "expert.json").write_text(json.dumps(shipped_expert("push").model_dump() | change))
    with pytest.raises(InputError, match=message):
        read_expert(tmp_path)
