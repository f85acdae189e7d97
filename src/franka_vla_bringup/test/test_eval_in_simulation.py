"""Whole evaluations in simulation: what policies are shown, resuming, stopping, and the report."""

import io
import json
import signal
import subprocess
import sys
import threading
from base64 import b64decode
from dataclasses import replace

import av
import numpy as np
import psutil
import pytest
from eval_bench import (
    RIG,
    SAMPLING_PROMPT,
    SEED,
    Fixed,
    demonstration,
    evaluate,
    outcomes,
    results,
    served,
)
from scripted_runs import SMALL_CAMERAS, read_topic, small_rig, worst_share
from typer.testing import CliRunner

from franka_vla_bringup.commands.eval import evaluate as command
from franka_vla_core.contract import Contract
from franka_vla_core.errors import Fault, InputError
from franka_vla_core.pose import pose_distance
from franka_vla_core.rig import load_rig
from franka_vla_core.support.command_line import new_app
from franka_vla_eval.conditions import SWEEPS, Condition, chosen_conditions
from franka_vla_eval.records import FIRST_HELD_OUT_SEED
from franka_vla_eval.scenes import SceneSelection, scene_under
from franka_vla_eval.simulated import SimulationOptions
from franka_vla_sim.scenes import SceneSpec
from sim_datagen.settings import GenerationSettings


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_generate_never_draws_a_held_out_seed():
    settings = GenerationSettings(task="pick_place", seed=FIRST_HELD_OUT_SEED)
    assert max(settings.scene_spec(index).seed for index in range(300)) < FIRST_HELD_OUT_SEED


def test_policies_are_compared_on_the_same_scenes_and_names_stay_text(tmp_path):
    actions, idle = demonstration()[1], Fixed(np.tile(demonstration()[1][0], (300, 1)))
    with (
        served(lambda: Fixed(actions), "<script>expert</script>") as expert,
        served(lambda: idle) as other,
    ):
        found = evaluate(tmp_path, expert.url, f"idle={other.url}", steps=len(actions), videos=1)
    assert [(each["player"]["policy"], each["successes"]) for each in found["scores"]] == [
        ("<script>expert</script>", 1),
        ("idle", 0),
    ]
    assert (found["version"], found["comparisons"][0]["difference"]) == (1, 1)
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;expert" in page
    assert page.count("data:video/webm;base64,") == 2
    for text in page.split("data:video/webm;base64,")[1:]:
        with av.open(io.BytesIO(b64decode(text.partition('"')[0]))) as video:
            assert min(frame.to_ndarray(format="gray").std() for frame in video.decode()) > 5
    assert not (tmp_path / "runs").exists()


def test_blanked_images_are_black_and_all_else_is_the_same(tmp_path):
    policy = Fixed()
    with served(lambda: policy) as server:
        found = evaluate(tmp_path, server.url, blank=(True, True))
    seeing, blind, untold = policy.requests
    assert untold["prompt"] == ""
    assert all(image.any() for image in untold["images"].values())
    assert all(image.any() for image in seeing["images"].values())
    assert [image.max() for image in blind["images"].values()] == [0, 0, 0]
    assert seeing["prompt"] == blind["prompt"]
    np.testing.assert_array_equal(seeing["state"], blind["state"])
    assert [score["player"]["blank_images"] for score in found["scores"]] == [False, True, False]


def test_the_shifted_world_is_slower_to_answer_and_limits_still_hold(tmp_path):
    choice, simulator = (
        SceneSelection(looks=["plain", "shifted"]),
        SimulationOptions(workers=0, keep_runs=True),
    )
    with served(lambda: Fixed(demonstration()[1][:30])) as server:
        options = {"choice": choice, "simulator": simulator, "rig": small_rig(), "steps": 30}
        attempts = evaluate(tmp_path, server.url, **options)["attempts"]
    for attempt, latency_s in zip(attempts, (0.15, 0.3), strict=True):
        run = tmp_path / "runs" / attempt["id"]
        summary = json.loads((run / "summary.json").read_text())
        assert summary["latency"]["first_s"] == pytest.approx(latency_s, abs=0.021)
        assert len(read_topic(run, "/vla/goal")) > 1
    assert worst_share(tmp_path / "runs" / attempts[0]["id"]) <= 1.001


def test_cameras_that_differ_are_reported_and_an_interface_is_refused(tmp_path):
    moved = {"front_1": {"pose": {"translation": [1.2, 0.45, 0.6]}, "intrinsics": {"fx": 900}}}
    contract = Contract.of_rig(load_rig(overrides={"cameras": moved}), (32, 24))
    with served(Fixed, contract=contract) as server:
        found = evaluate(tmp_path / "moved", server.url)
    notes = " ".join(found["terms"]["policies"]["a script"]["notes"])
    assert "cameras.front_1.pose is 50.0 mm" in notes
    assert "cameras.front_1.intrinsics.fx" in notes
    assert outcomes(tmp_path / "moved") == ["never_reached"]

    slower = Contract.of_rig(small_rig(policy={"step_rate_hz": 10}))
    with served(Fixed, contract=slower) as server, pytest.raises(InputError, match="step_rate_hz"):
        evaluate(tmp_path / "slower", server.url)
    assert not (tmp_path / "slower").exists()


def test_a_folder_grows_only_by_trials_that_can_be_compared(tmp_path):
    policy = Fixed()
    with served(lambda: policy, api_key="hush-hush") as server:
        named, keys = f"mine={server.url}", {server.url: "hush-hush"}
        evaluate(tmp_path, named, api_keys=keys)
        patient = small_rig(motion={"limit_scale": 0.5}, guards={"reply_timeout_s": 30})
        found = evaluate(tmp_path, named, scenes=2, rig=patient, api_keys=keys)
        assert len(policy.requests) == 2
        assert {each["trial"]["seed"] for each in found["attempts"]} == {SEED, SEED + 1}
        before = files(tmp_path)
        assert not any(b"hush-hush" in content for content in before.values())
        with pytest.raises(InputError, match=r"limit_scale is 0\.5.*steps is 5 there and 6 here"):
            evaluate(tmp_path, named, steps=6, rig=small_rig(), api_keys=keys)
    with served(Fixed, "retrained") as server:
        with pytest.raises(InputError, match="'mine' now announces other metadata"):
            evaluate(tmp_path, f"mine={server.url}")
        with pytest.raises(InputError, match="Two servers are called 'retrained'"):
            evaluate(tmp_path, server.url, server.url)
        with pytest.raises(InputError, match="already in use"):
            evaluate(tmp_path / "trials", server.url)
        assert files(tmp_path) == before
        (tmp_path / "videos").mkdir()
        (tmp_path / "videos/terms.json").write_text('{"of": "service"}')
        with pytest.raises(InputError, match="unknown key 'of'"):
            evaluate(tmp_path / "videos", server.url)


def test_an_edited_task_file_is_not_mixed_with_its_old_results(tmp_path):
    task = tmp_path / "mine.py"
    task.write_text("from franka_vla_sim.tasks.library.push import declare\n")
    with served(Fixed) as server:
        evaluate(tmp_path / "out", server.url, choice=SceneSelection([str(task)]))
        task.write_text("from franka_vla_sim.tasks.library.pull import declare\n")
        with pytest.raises(InputError, match=r"mine\.py has been edited"):
            evaluate(tmp_path / "out", server.url, choice=SceneSelection([str(task)]))


def test_a_task_file_that_is_edited_during_a_trial_earns_no_score(tmp_path):
    task = tmp_path / "mine.py"
    task.write_text("from franka_vla_sim.tasks.library.push import declare\n")

    class Editing(Fixed):
        def infer(self, request):
            if request["prompt"] != SAMPLING_PROMPT:
                task.write_text("from franka_vla_sim.tasks.library.pull import declare\n")
            return super().infer(request)

    with served(Editing) as server, pytest.raises(InputError, match="changed during the run"):
        evaluate(tmp_path / "out", server.url, choice=SceneSelection([str(task)]))
    assert outcomes(tmp_path / "out") == []


def test_ctrl_c_keeps_finished_trials_and_leaves_no_worker(tmp_path):
    third, released, connections = threading.Event(), threading.Event(), []

    class Stalling(Fixed):
        def infer(self, request):
            if request["prompt"] == SAMPLING_PROMPT:
                return super().infer(request)
            connections.append(self)
            if len(connections) > 2:
                third.set()
                released.wait()
            return super().infer(request)

    rig, out = tmp_path / "rig.yaml", tmp_path / "out"
    rig.write_text(json.dumps({"cameras": SMALL_CAMERAS, "motion": {"limit_scale": 0.5}}))
    with served(Stalling) as server:
        options = f"--trials 4 --steps 5 --workers 2 --videos 0 --server {server.url}".split()
        options += ["--objects", "blocks", "--start", "home"]
        words = [sys.executable, "-m", "franka_vla_bringup.cli", "eval", *options]
        with subprocess.Popen(
            [*words, "--rig", rig, "--out", out], stderr=subprocess.PIPE, text=True
        ) as process:
            while not third.wait(0.2):
                assert process.poll() is None, process.stderr.read()
            with pytest.raises(InputError, match="is using"):
                evaluate(out, server.url)
            family = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
            for member in family:
                member.send_signal(signal.SIGINT)
            errors = process.communicate()[1]  # This ends once no worker holds the pipe.
        released.set()
        assert (process.returncode, "Traceback" in errors) == (130, False), errors
        assert outcomes(out) in (["never_reached"], ["never_reached"] * 2)
        assert evaluate(out, server.url, scenes=4)["scores"][0]["trials"] == 4
    assert len(results(out)["attempts"]) == 4


def test_a_dead_worker_is_replaced_and_a_deadly_trial_is_left_out(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("franka_vla_eval.simulated.TRIES", 2)
    task = tmp_path / "deadly.py"
    task.write_text(
        "import os, pathlib, signal, sys\n"
        "from franka_vla_sim.tasks.library import push\n"
        "def declare(stage):\n"
        "    lives = sorted(pathlib.Path(__file__).parent.glob('*.life'))\n"
        "    if sys.argv[0].endswith('workers/__main__.py') and lives:\n"
        "        lives[0].unlink()\n"
        "        os.kill(os.getpid(), signal.SIGKILL)\n"
        "    return push.declare(stage)\n"
    )
    for number in range(2):
        (tmp_path / f"{number}.life").touch()
    options = {"choice": SceneSelection([str(task)]), "simulator": SimulationOptions(workers=1)}
    with served(Fixed) as server, pytest.raises(Fault, match=r"in 2 tries.*A worker died"):
        evaluate(tmp_path / "out", server.url, scenes=2, **options)
    attempts = results(tmp_path / "out")["attempts"]
    assert [(each["trial"]["seed"] - SEED, each["outcome"]) for each in attempts] == [
        *[(0, "not_scored")] * 2,
        (1, "never_reached"),
    ]
    assert capsys.readouterr().err.count("A worker died (Killed). Another worker tries") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--task juggle", "There is no task 'juggle'"),
        ("--looks dark", "There is no --looks 'dark'"),
        ("--sweep zoom", "There is no --sweep 'zoom'"),
        ("--sweep all --sweep zoom", "There is no --sweep 'zoom'"),
        ("--same-policy mine", "--same-policy is for continuing"),
        ("--sweep brightness=1;2", "Write them as in brightness=0.1,"),
        ("--sweep camera-shift=nan", "from 0 to 400 mm"),
        ("--latency nan", "--latency must be from 0"),
        (f"--seed {2**60}", "--seed must be at most"),
        ("--ray nowhere", "is not a Ray address"),
        ("--workers 2000", "--workers must be from 1 to 1024"),
        ("--real --prompt go --ray auto", "--ray is for a simulation"),
        ("--prompt go", "--prompt is for the arm"),
        ("--real --prompt go", "packaged rig never moves a real arm"),
        ("--real --prompt go --blank-images", "--blank-images is for a simulation"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(options, message, tmp_path):
    app = new_app()
    app.command()(command)
    with served(Fixed) as server:
        words = ["--server", server.url, "--out", str(tmp_path / "out"), *options.split()]
        error = CliRunner().invoke(app, words).exception
    assert isinstance(error, InputError)
    assert message in str(error)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("sweep", SWEEPS)
def test_a_sweep_changes_one_thing_by_its_level(sweep):
    spec, level = SceneSpec(task="pick_place", seed=SEED), SWEEPS[sweep].levels[0]
    usual = scene_under(Condition(looks="plain"), spec, RIG)
    swept = scene_under(Condition(looks="plain", sweep=sweep, level=level), spec, RIG)
    lamp, (x, y, z) = swept.looks.lighting.key, swept.looks.lighting.key.position_m
    name = "wrist" if "wrist" in sweep else "front_2"
    off_m, off_rad = pose_distance(swept.looks.cameras[name].matrix, RIG.cameras[name].pose.matrix)
    measured = {
        "shift": 1e3 * off_m,
        "turn": np.degrees(off_rad),
        "brightness": lamp.intensity / usual.looks.lighting.key.intensity,
        "colour": lamp.temperature_k,
        "height": np.degrees(np.arctan2(z, np.hypot(x, y))),
    }
    assert measured[sweep.split("-")[-1]] == pytest.approx(level)
    changed = [key for key, value in swept.looks if value != getattr(usual.looks, key)]
    assert changed == ["cameras" if sweep.endswith(("shift", "turn")) else "lighting"]
    assert (swept.layout, swept.prompt) == (usual.layout, usual.prompt)


def test_a_sweep_always_has_its_reference_and_is_charted(tmp_path):
    assert [each.level for each in chosen_conditions([], ["Camera_Shift=40, 20"])] == [0, 20, 40]
    policy = Fixed()
    with served(lambda: policy) as server:
        evaluate(tmp_path, server.url, choice=replace(SceneSelection(), sweeps=["brightness=0.1"]))
    dim, usual = (request["images"]["cam_high"].mean() for request in policy.requests)
    assert dim < usual / 2
    assert (tmp_path / "report.html").read_text().count("<circle") == 2
