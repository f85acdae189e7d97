"""Each way to fail is provoked through the real loop, and must get its own name."""

import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from eval_bench import RIG, SEED, Fixed, demonstration, evaluate, outcomes, results, served
from scripted_runs import HOME, Sweep, play, small_rig

from franka_vla_core.errors import Fault
from franka_vla_core.rig import load_rig
from franka_vla_eval.milestones import Milestones
from franka_vla_eval.outcomes import OUTCOME_OF_FAULT
from franka_vla_eval.scenes import SceneSelection
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.worlds import open_world
from sim_datagen.expert import demonstrate

PANDA = load_rig().embodiment


def attempt_of(actions, out, **options):
    with served(lambda: Fixed(actions)) as server:
        (attempt,) = evaluate(out, server.url, **{"steps": len(actions)} | options)["attempts"]
    return attempt


def edited(flaw):
    actions = demonstration()[1].copy()
    grasp = np.argmax(actions[:, 7] < 0.03)
    heights_m = PANDA.kinematics.tcp_pose(actions[grasp:, :7].astype(float))[:, 2, 3]
    lifted, nudged = (grasp + np.argmax(heights_m > heights_m[0] + by_m) for by_m in (0.05, 0.016))

    def letting_go(step):
        return np.vstack([actions[: step + 1], np.tile([*actions[step, :7], 0.04], (30, 1))])

    return {
        "succeeded": actions,
        "never_reached": actions[:20],
        "missed_grasp": np.column_stack([actions[:lifted, :7], np.full(lifted, 0.04)]),
        "dropped": letting_go(lifted),
        "not_released": actions[:lifted],
        "not_placed": letting_go(nudged),
    }[flaw]


@pytest.mark.parametrize(
    "outcome",
    ["succeeded", "never_reached", "missed_grasp", "dropped", "not_released", "not_placed"],
)
def test_the_physics_names_what_went_wrong(outcome, tmp_path):
    attempt = attempt_of(edited(outcome), tmp_path)
    assert (attempt["outcome"], attempt["fault"]) == (outcome, None)
    assert attempt["trial"]["seed"] == SEED


def test_carrying_another_object_is_told_apart(tmp_path):
    task = tmp_path / "other.py"
    task.write_text(
        "from franka_vla_sim.tasks import Task, pick\n"
        "from franka_vla_sim.tasks.library import pick_place\n"
        "def declare(stage):\n"
        "    usual = pick_place.declare(stage)\n"
        "    other = stage.place('other', stage.draw(), x=(0.6, 0.62), y=(-0.32, -0.3))\n"
        "    return Task(usual.prompts, pick(other), lambda state: False)\n"
    )
    choice = SceneSelection([str(task)])
    attempt = attempt_of(edited("not_released"), tmp_path / "out", choice=choice)
    assert attempt["outcome"] == "wrong_object"
    assert attempt["trial"]["situation"]["task"] == "other.py"


def line_to(joints, opening_m=0.04):
    return np.column_stack([np.linspace(HOME, joints, 50), np.full(50, opening_m)])


@pytest.mark.parametrize(
    ("actions", "outcome"),
    [
        (line_to([0, 1.2, 0, -2.0, 0, 3.0, 0.785]), "unsafe_path"),
        (line_to(HOME * np.nan), "bad_actions"),
        (line_to(HOME) + 1, "bad_actions"),
        (np.vstack([line_to(HOME), line_to(HOME) + 0.5]), "bad_actions"),
        (line_to([*HOME[:6], 3.2]), "bad_actions"),
        (line_to(HOME, opening_m=1.0), "bad_actions"),
    ],
    ids=["table", "nan", "far", "jump", "range", "gripper"],
)
def test_a_refused_reply_counts_against_the_policy(actions, outcome, tmp_path):
    attempt = attempt_of(actions, tmp_path)
    assert (attempt["outcome"], attempt["progress"]) == (outcome, "never_reached")


@pytest.mark.parametrize(
    "section",
    [
        {"guards": {"max_external_force_n": 0.01}},
        {"guards": {"max_tracking_error_rad": 1e-5}},
        {"gripper": {"timeout_s": 0.05}},
    ],
    ids=["force", "tracking", "gripper"],
)
def test_a_tripped_guard_is_a_collision(section, tmp_path):
    rig = small_rig(motion={"limit_scale": 0.5}, **section)
    assert attempt_of(edited("not_released"), tmp_path, rig=rig)["outcome"] == "collision"


def diverge(robot, _):
    raise Fault("The policy server is not to blame, however this message begins.")


@pytest.mark.parametrize(
    ("meddle", "outcome"),
    [(lambda robot, _: robot.controller.trip("joint 2"), "collision"), (diverge, "other_fault")],
)
def test_a_reflex_is_a_collision_and_an_unknown_fault_is_still_scored(tmp_path, meddle, outcome):
    result = play(tmp_path, Sweep(), meddle=meddle).summary.result
    assert OUTCOME_OF_FAULT[result.fault_kind] == outcome


class Breaking(Fixed):
    """Answers once, so that the arm is under way when it breaks."""

    def __init__(self, how):
        super().__init__()
        self.how = how

    def infer(self, request):
        return self.how() if self.requests else super().infer(request)


def raising():
    raise RuntimeError("The path would be quoted as the policy's fault")


@pytest.mark.parametrize(
    "how",
    [raising, lambda: threading.Event().wait(2), dict, lambda: {"actions": np.zeros(3)}],
    ids=["raises", "hangs", "no-actions", "no-table"],
)
def test_a_broken_server_is_not_scored(how, tmp_path):
    rig = small_rig(guards={"reply_timeout_s": 0.5})
    with served(lambda: Breaking(how)) as server, pytest.raises(Fault, match="does not count"):
        evaluate(tmp_path, server.url, steps=100, rig=rig)
    assert outcomes(tmp_path) == ["not_scored"] * 3
    assert results(tmp_path)["scores"] == []


def test_a_server_that_dies_costs_no_trial_and_stops_no_other(tmp_path):
    doomed = served(lambda: Breaking(lambda: doomed.__exit__()), "doomed").__enter__()
    with served(Fixed, "sound") as sound:
        with pytest.raises(Fault, match="doomed: Cannot reach"):
            evaluate(tmp_path, doomed.url, sound.url, scenes=2, steps=60)
        assert [(s["player"]["policy"], s["trials"]) for s in results(tmp_path)["scores"]] == [
            ("sound", 2)
        ]
        with served(Fixed, "doomed") as restarted:
            found = evaluate(tmp_path, restarted.url, sound.url, scenes=2, steps=60)
    assert [score["failures"] for score in found["scores"]] == [{"never_reached": 2}] * 2
    assert outcomes(tmp_path).count("not_scored") == 3
    assert "closed the connection" in (tmp_path / "report.html").read_text()
    assert found["terms"]["settings"]["rig"] == RIG.model_dump(mode="json")


def test_a_task_with_only_a_goal_knows_its_part():
    scene = build_scene(SceneSpec(task="pick_place", seed=1, objects="blocks"), rig := load_rig())
    task = replace(scene.task, steps=(), goal=scene.task.learnable_goal)
    milestones, outcomes_in_turn = Milestones(task, PANDA.kinematics), {}
    with closing(open_world(rig)) as world:
        shown = demonstrate(scene, world, rig)
    for state, opening_m in zip(shown.states, shown.opening_m, strict=True):
        milestones.observe(state, opening_m == 0)
        outcomes_in_turn[milestones.failure] = None
    assert list(outcomes_in_turn) == ["never_reached", "missed_grasp", "not_released", "not_placed"]
