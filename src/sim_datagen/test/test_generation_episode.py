"""One real episode, against the simulator that it came from; and what is refused beforehand."""

import re
import shlex
import socket
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import trimesh
import typer
from PIL import Image
from scipy.spatial.transform import Rotation

from franka_vla_core.errors import FrankaVlaError, InputError
from franka_vla_core.rig import load_rig
from franka_vla_data.reader import Dataset
from franka_vla_data.writer import DatasetWriter
from franka_vla_sim.appearance.looks import Looks
from franka_vla_sim.scenes import SCENE_VERSION, SceneSpec, build_scene
from franka_vla_sim.tasks.loading import TASK_NAMES
from franka_vla_sim.worlds import open_world
from sim_datagen import cli, job, production
from sim_datagen.dataset_spec import DatasetSpec
from sim_datagen.expert import demonstrate
from sim_datagen.extras import extra_columns, extra_values
from sim_datagen.job import GenerationSettings, generate_dataset
from sim_datagen.workers.local import InProcessPool

PANDA = load_rig().embodiment
CAMERA_NAMES = ("front_1", "front_2", "wrist")
SIZE = (64, 48)


def run(command, *options):
    app = typer.Typer()
    app.command()(command)
    app([str(option) for option in options], standalone_mode=False)


def test_an_episode_holds_what_its_stored_scene_gives_again(tmp_path):
    rig = load_rig(overrides={"policy": {"step_rate_hz": 10}})
    settings = GenerationSettings(task="pick_place", image_size=SIZE, labels=True, perturb=True)
    spec = DatasetSpec.checked(rig, settings)
    with closing(open_world(rig, SIZE)) as world:
        with DatasetWriter(tmp_path, spec.description) as writer:
            production.produce_episode(
                spec, world, production.EpisodeRequest(0), writer.staging_folder(0)
            )
            writer.commit_next()
        dataset = Dataset(tmp_path)
        episode = dataset.episode(0)
        scene = build_scene(SceneSpec.model_validate(episode.scene), rig)
        shown = demonstrate(scene, world, rig, perturb=True)
        assert_pictures(dataset, world, shown.states)

    states = [[*state.joints_rad, *state.fingers_m] for state in shown.states]
    np.testing.assert_array_equal(episode.states, np.float32(states))
    np.testing.assert_array_equal(episode.actions[:, :7], np.float32(shown.targets_rad))
    assert set(episode.actions[:, 7]) == {0, np.float32(0.04)}
    assert (episode.prompt, dataset.info.fps) == (scene.prompt, 10)
    assert Looks.model_validate(episode.details.notes["looks"]) == scene.looks
    assert episode.details.notes["physics"] == scene.physics
    assert (
        dataset.contract.interface_mismatches(rig) + dataset.contract.camera_mismatches(rig) == []
    )
    assert dataset.contract.cameras["front_1"].pose_range.translation_m > 0
    assert_extras(episode, shown.states)


def assert_pictures(dataset, world, states):
    names = dataset.episode(0).details.notes["segments"]
    for camera in CAMERA_NAMES:
        images = dataset.images(0, f"observation.images.{camera}")
        stored = list(zip(states, images, dataset.labels(0, camera), strict=True))
        for state, image, labels in stored[::7]:
            pair = (image, world.render(state, [camera])[camera].rgb)
            assert cv2.PSNR(*(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in pair)) >= 35
            assert cv2.PSNR(*pair) >= 25  # Colour has half the resolution.
            true = world.render_labels(state, [camera])[camera]
            np.testing.assert_equal(tuple(labels), (true.depth_m, true.segments))
            assert names == {str(number): name for number, name in true.names.items()}


def assert_extras(episode, states):
    def matrices(rows):
        return np.concatenate([Rotation.from_quat(rows[:, 3:]).as_matrix(), rows[:, :3, None]], 2)

    extra = {key.removeprefix("extra."): values for key, values in episode.columns.items()}
    hand = PANDA.kinematics.tcp_pose(episode.states[:, :7].astype(float))
    np.testing.assert_allclose(matrices(extra["tcp_pose"]), hand[:, :3], atol=1e-5)
    assert np.abs(np.diff(extra["tcp_pose"][:, 3:], axis=0)).max() < 0.5
    slots = extra["object_poses"].reshape(len(states), -1, 7)
    for slot, name in enumerate(names := episode.details.notes["objects"]):
        true = np.array([state.part_poses[name][:3] for state in states])
        np.testing.assert_allclose(matrices(slots[:, slot]), true, atol=1e-5)
    assert not slots[:, len(names) :].any()
    for key, field in (
        ("joint_velocities_rad_s", "velocities_rad_s"),
        ("contact_force_n", "external_force_n"),
    ):
        np.testing.assert_array_equal(extra[key], np.float32([getattr(s, field) for s in states]))
    carried = slots[:, 0, 2].argmax()
    assert extra["finger_forces_n"][0].max() == 0
    assert extra["finger_forces_n"][carried].min() > 5


def test_only_the_cameras_that_the_policy_sees_are_recorded():
    rig = load_rig(overrides={"policy": {"camera_keys": {"front_1": None, "front_2": None}}})
    description = DatasetSpec.checked(rig, GenerationSettings(task="pick_place")).description
    assert [key for key in description.features if "image" in key] == ["observation.images.wrist"]


def test_more_parts_than_slots_are_refused():
    rig, parts = load_rig(), [f"part {number}" for number in range(9)]
    state = replace(open_world(rig).state(), part_poses=dict.fromkeys(parts, np.eye(4)))
    assert extra_values([state], parts, rig, extra_columns(rig, 9))["object_poses"].shape == (1, 63)
    with pytest.raises(InputError, match="9 parts, and the dataset has room for 8"):
        extra_values([state], parts, rig, extra_columns(rig, 2))


def test_a_file_that_changes_during_a_run_stops_it(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "first.png")
    randomization = {"texture_folder": tmp_path}
    settings = GenerationSettings(task="pick_place", randomization=randomization)
    spec = DatasetSpec.checked(load_rig(), settings)
    Image.new("RGB", (8, 8)).save(tmp_path / "second.png")
    with pytest.raises(InputError, match=r"second\.png changed during the run"):
        production.produce_episode(
            spec, open_world(spec.rig), production.EpisodeRequest(0), tmp_path
        )


def test_no_two_attempts_share_a_scene():
    runs = [GenerationSettings(task="pick_place", seed=seed) for seed in range(10)]
    seeds = {run.scene_spec(i, j).seed for run in runs for i in range(10) for j in range(10)}
    assert len(seeds) == 1000


def test_a_workers_refusal_arrives_and_leaves_the_folder_free(tmp_path):
    rig = load_rig(overrides={"policy": {"step_rate_hz": 7}})
    with pytest.raises(FrankaVlaError, match="step_rate_hz"):
        generate_dataset(rig, GenerationSettings(task="pick_place"), 1, tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--task", "pick_plaice"], "no task 'pick_plaice'"),
        (["--task", "missing.py"], "missing.py"),
        (["--episodes", "0"], "--episodes must be"),
        (["--workers", "0"], "--workers must be"),
        (["--seed", "-1"], "seed"),
        (["--format", "v2.0"], r"'v3\.0' or 'v2\.1'"),
        (["--image-size", "640"], "a width and a height"),
        (["--image-size", "8x8"], "image_size"),
        (["--objects", "new"], "'seen', 'unseen', .*'blocks'"),
        (["--user-objects", "missing.yaml"], "Cannot read"),
        (["--texture-folder", "missing"], "no picture"),
        (["--texture-folder", "missing", "--no-textures"], "Give only one"),
        (["--ray", "local"], "not a Ray address"),
        (["--task", "push", "--task", "stack"], "leaves out --task stack"),
        (["--task", "push", "--task", "stak"], "no task 'stak'"),
        (["--task", "push:0.7", "--task", "stack"], "whole number from 1 to 1000"),
        (["--task", "push:0", "--task", "stack"], "whole number from 1 to 1000"),
        (["--task", "push:3"], "no other task"),
        (["--scene", "push"], "as in stack@7"),
        (["--scene", "push@1", "--seed", "0"], "--seed has no effect with --scene"),
        (["--scene", "push@1", "--task", "push"], "--task has no effect with --scene"),
        (["--scene", "push@1", "--episodes", "2"], "One scene makes one episode"),
        (["--task", "a/mine.py", "--task", "b/mine.py"], "Rename one"),
    ],
)
def test_a_bad_option_gets_one_message_and_makes_no_folder(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(cli.generate, "--episodes", 1, "--out", tmp_path / "out", *options)
    assert list(tmp_path.iterdir()) == []


def test_a_ray_address_where_nothing_listens_is_refused_at_once(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(InputError, match="Nothing answers"):
            run(cli.generate, "--episodes", 1, "--out", tmp_path, "--ray", address)


@pytest.mark.parametrize("axis", ["lights", "cameras", "textures", "noise", "physics"])
def test_each_flag_switches_off_its_own_axis(axis, monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr("sim_datagen.job.generate_dataset", lambda *call: calls.append(call))
    run(cli.generate, "--episodes", 1, "--out", tmp_path, f"--no-{axis}")
    assert calls[0][1].randomization.model_dump(exclude_defaults=True) == {axis: False}


NUDGE = """
from franka_vla_sim.objects.loose import cube
from franka_vla_sim.tasks import Shift, Task

def declare(stage):
    for number in range(COUNT):
        stage.place(f"cube {number}", cube(stage.random), (0.3, 0.7), (-0.3, 0.3), gap_m=0)
    return Task(["nudge among COUNT"], [Shift((0.01, 0, 0))], lambda _: True)
"""


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, count in (("one.py", "1"), ("nine.py", "9")):
        (tmp_path / name).write_text(NUDGE.replace("COUNT", count))
    (tmp_path / "rig.yaml").write_text("policy: {step_rate_hz: 4}")
    trimesh.creation.box((0.03, 0.05, 0.04)).export("brick.stl")
    (tmp_path / "objects.yaml").write_text("objects: [{name: brick, mesh: brick.stl}]")
    return tmp_path


@pytest.fixture
def in_this_process(monkeypatch):
    monkeypatch.setattr(job, "open_pool", lambda workload, *_: InProcessPool(workload))


SMALL = ("--rig", "rig.yaml", "--image-size", "32x24", "--out", "data")


def test_several_tasks_take_turns_in_one_dataset(lab, in_this_process):
    tasks = ("--task", "one.py", "--task", "nine.py")
    run(cli.generate, *tasks, *SMALL, "--episodes", 2)
    run(cli.generate, *tasks, *SMALL, "--episodes", 3)
    episodes = list(map(Dataset(lab / "data").episode, range(3)))
    assert [each.scene["task"] for each in episodes] == ["one.py", "nine.py", "one.py"]
    assert [each.prompt[-1] for each in episodes] == ["1", "9", "1"]
    with pytest.raises(InputError, match="task is"):
        run(cli.generate, "--task", "nine.py", "--task", "one.py", *SMALL, "--episodes", 4)


def test_weights_set_each_tasks_share_and_all_is_the_rest():
    def counts(episodes, *tasks):
        settings = GenerationSettings(task=tasks)
        return Counter(settings.scene_spec(index).task for index in range(episodes))

    assert counts(40, "push:3", "stack") == {"push": 30, "stack": 10}
    assert counts(10, "push:700", "a:b.py:300") == {"push": 7, "a:b.py": 3}
    assert counts(len(TASK_NAMES) + 2, "all", "push:3") == dict.fromkeys(TASK_NAMES, 1) | {
        "push": 3
    }
    assert GenerationSettings(task="all").task == TASK_NAMES
    assert GenerationSettings(task=("push:1", "stack")).task == ("push", "stack")


def test_a_weighted_dataset_is_extended_only_with_its_weights(lab, in_this_process):
    for episodes in (2, 4):
        run(cli.generate, "--task", "one.py:2", "--task", "nine.py", *SMALL, "--episodes", episodes)
    assert [Dataset(lab / "data").episode(i).prompt[-1] for i in range(4)] == list("1911")
    with pytest.raises(InputError, match="task is"):
        run(cli.generate, "--task", "one.py:3", "--task", "nine.py", *SMALL, "--episodes", 5)


CRASH = """
from franka_vla_sim.objects.shapes import from_above
from franka_vla_sim.objects.targets import square_base
from franka_vla_sim.tasks import Reach, Shift, Task

def declare(stage):
    stage.place("block", square_base(stage.random), (0.4, 0.6), (-0.2, 0.2))
    steps = [Shift((0.01, 0, 0)), Reach("block", (from_above(y=0.03, z=0.025),))]
    return Task(["crash"], steps, bool)
"""


def test_a_hopeless_task_is_shown_and_stops_soon(lab, in_this_process, capsys):
    (lab / "crash.py").write_text(CRASH)
    account = r"at step 2 of 2, Reach\(block\): no free path: the \w+ finger would hit the block"
    with pytest.raises(FrankaVlaError, match=f"crash.py never succeeded: all 25 .*{account}"):
        run(cli.generate, "--task", "crash.py", *SMALL, "--episodes", 1000)
    said = capsys.readouterr().err
    assert len(re.findall(account, said)) == 2
    pictures = re.findall("Picture: (.*)", said)
    assert sorted(map(Path, pictures)) == sorted(Path("data.failures").iterdir())
    assert not any((lab / "data").glob("*"))

    command = shlex.split(re.findall("Scene: +(.*)", said)[0])
    run(cli.preview, *command[2:])
    start = np.asarray(Image.open("scene.png"))[:-8]
    np.testing.assert_array_equal(np.asarray(Image.open(pictures[0]))[: len(start)], start)
    with pytest.raises(FrankaVlaError, match=f"The expert fails in .*{account}"):
        run(cli.generate, *command[2:4], *SMALL)


def test_a_named_scene_is_the_datasets_one_episode(lab, in_this_process):
    run(cli.generate, "--scene", "one.py@77", *SMALL)
    assert Dataset(lab / "data").episode(0).scene["seed"] == 77
    with pytest.raises(InputError, match="scene_seed is 77 there"):
        run(cli.generate, "--task", "one.py", *SMALL, "--episodes", 2)


def test_one_task_is_the_same_in_a_list():
    assert GenerationSettings(task=["push"]) == GenerationSettings(task="push")


def test_a_dataset_of_another_scene_version_is_extended(lab, in_this_process, monkeypatch, capsys):
    run(cli.generate, "--task", "one.py", *SMALL, "--episodes", 1)
    monkeypatch.setattr("franka_vla_sim.stored.details.SCENE_VERSION", SCENE_VERSION + 1)
    run(cli.generate, "--task", "one.py", *SMALL, "--episodes", 2)
    versions = [Dataset(lab / "data").episode(i).details.notes["scene_version"] for i in (0, 1)]
    assert versions == [SCENE_VERSION, SCENE_VERSION + 1]
    assert f"1 of version {versions[0]}, 1 of version {versions[1]}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "options", "refused"),
    [
        (cli.generate, "--task push --user-objects objects.yaml", "--user-objects"),
        (cli.generate, "--objects unseen --user-objects objects.yaml", "--user-objects"),
        (cli.generate, "--task one.py --objects unseen", "--objects unseen"),
        (cli.generate, "--task one.py --perturb", "--perturb"),
        (cli.preview, "--task open_lid --user-objects objects.yaml", "--user-objects"),
        (cli.preview, "--texture-folder . --no-textures", "--texture-folder"),
        (cli.preview, "--no-physics", "--no-physics"),
    ],
)
def test_an_option_without_effect_is_refused_by_name(lab, command, options, refused):
    with pytest.raises(InputError, match=f"^{refused} has no effect"):
        run(command, *options.split(), "--episodes", 2, "--out", "out.png")
    assert not (lab / "out.png").exists()


def test_a_damaged_texture_is_refused_before_any_episode(lab):
    (lab / "cut short.jpg").write_bytes(b"\xff\xd8\xff")
    with pytest.raises(InputError, match=r"Cannot read the picture .*cut short\.jpg"):
        run(cli.generate, "--texture-folder", ".", *SMALL, "--episodes", 1)
    assert not (lab / "data").exists()


def test_a_dataset_that_began_with_an_idle_option_goes_on(lab, in_this_process, monkeypatch):
    with monkeypatch.context() as first_release:
        first_release.setattr(job, "require_effects", lambda *_: None)
        run(cli.generate, "--task", "one.py", "--perturb", *SMALL, "--episodes", 1)
    run(cli.generate, "--task", "one.py", "--perturb", *SMALL, "--episodes", 2)
    assert Dataset(lab / "data").episode_count == 2


def test_preview_shows_the_tasks_in_turn(lab, monkeypatch):
    calls = []
    monkeypatch.setattr(
        "franka_vla_sim.contact_sheet.write_contact_sheet",
        lambda *call: calls.append(call),
    )
    options = "--task push --task stack --user-objects objects.yaml --episodes 3 --out sheet.png"
    run(cli.preview, *options.split())
    assert [spec.task for spec in calls[0][1]] == ["push", "stack", "push"]


def test_preview_draws_a_sheet(tmp_path):
    run(cli.preview, "--episodes", 2, "--out", tmp_path / "sheet.png")
    assert np.asarray(Image.open(tmp_path / "sheet.png")).std() > 10
