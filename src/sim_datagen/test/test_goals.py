"""Goals: their declaration, the motion that serves them, and the reward."""

from pathlib import Path

import numpy as np
import pytest

from franka_vla_core.embodiment.collision import CollisionModel
from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig
from franka_vla_sim.randomization import Randomization
from franka_vla_sim.scenes import SceneSpec, build_scene
from sim_datagen.goals.aim import aim_at, required_goal
from sim_datagen.goals.episodes import FAULTS, MAX_ACTIONS
from sim_datagen.goals.hand_servo import HandServo, actions_for, twist_of
from sim_datagen.goals.opening import goal_scenes, open_episodes
from sim_datagen.planning.clearance import Clearance

RIG = load_rig()
RIGS = Path(__file__).parents[3] / "config" / "rigs"
BARE = Randomization(distractors=False)
TASK = """
import numpy as np
from franka_vla_sim.objects.fixtures import cabinet
from franka_vla_sim.objects.item import Item
from franka_vla_sim.objects.shapes import at, box
from franka_vla_sim.tasks import Goal, Task, left_alone, place_fixture

def declare(stage):
    bar = stage.add("bar", Item("bar", (box(0.03, 0.1, 0.04),)), at(0.5, -0.15, yaw=0.4))
    body, drawer = place_fixture(stage, cabinet(stage.random, "seen")) if {fixture} else (0, 0)
    return Task(["move the bar"], goal={goal}, success=lambda state: left_alone(state, bar))
"""


def declared(tmp_path, goal, seed=0):
    path = tmp_path / "task.py"
    path.write_text(TASK.format(goal=goal, fixture="drawer" in goal or "body" in goal))
    return build_scene(SceneSpec(task=str(path), seed=seed), RIG)


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ("None", "only if you give a goal"),
        ("None, steps=Goal('bar', (0, 0, 0), (0, 0, 0))", "as goal=Goal"),
        ("Goal('bar', (0, 0, 0), (0, 0, 0)), steps=None", "one flat list"),
        ("Goal('bar', (0, 0, 0), (0, 0, 0), touching=None)", "a tuple for touching"),
        ("(0.5, 0, 0)", "goal must be a Goal"),
        ("Goal('cube', (0, 0, 0), (0, 0, 0))", "Goal names 'cube'. Use one of bar"),
        ("Goal(bar, (0, 0, 0), (0, 0, 0))", "Use one of bar"),
        ("Goal('bar', (0, 0, 0), (0, 0, 0), 'dish')", "Goal names 'dish'"),
        ("Goal('bar', (0, 0, 0), (0, 0, 0), 'bar')", "its own anchor"),
        ("Goal('body', (0, 0, 0), (0, 0, 0))", "which is fixed"),
        ("Goal('bar', (0, 0), (0, 0, 0))", "for grasp"),
        ("Goal('bar', 2 * np.eye(4), (0, 0, 0))", "for grasp"),
        ("Goal('bar', (0, 0, 0), 0.1)", "4×4 poses for to"),
        ("Goal('bar', (0, 0, 0), (0, np.nan, 0))", "4×4 poses for to"),
        ("Goal('drawer', (0, 0, 0), 0.5)", "a number, 0 to 0.12"),
        ("Goal('bar', (0, 0, 0), (0, 0, 0), within_m=0)", "positive within_m"),
        ("Goal('bar', (0, 0, 0), (0, 0, 0), touching='bar')", "a tuple for touching"),
    ],
)
def test_a_bad_goal_is_refused_by_name(tmp_path, goal, message):
    with pytest.raises(InputError, match=message):
        declared(tmp_path, goal)


def test_at_a_grasp_point_the_hand_closes_across_the_narrow_side(tmp_path):
    scene = declared(tmp_path, "Goal('bar', (0, 0.01, 0.025), (0.5, 0.2, 0))")
    aims = aim_at(scene, RIG, Clearance(RIG))
    assert aims.grasp[0, :3, 3] == pytest.approx((0, 0.01, 0.025))
    assert abs(aims.grasp[0, 0, 1]) > 0.98
    assert aims.grasp[0, 2, 2] == pytest.approx(-1)
    assert aims.goal[0, :3, 3] == pytest.approx((0.5, 0.2, 0))


def test_no_distractor_lies_at_a_goal(tmp_path):
    scenes = [declared(tmp_path, "Goal('bar', (0, 0, 0.02), (0.5, 0.3, 0))", s) for s in range(6)]
    places_m = np.array([p.pose[:2, 3] for scene in scenes for p in scene.stage.distractors])
    assert np.linalg.norm(places_m - (0.5, 0.3), axis=1).min() > 0.18


def test_a_task_of_many_steps_has_no_goal():
    with pytest.raises(InputError, match="do not move one part once"):
        required_goal(build_scene(SceneSpec(task="put_in_drawer", seed=0, objects="blocks"), RIG))


@pytest.mark.parametrize("name", [None, "ur5e", "pi05_droid"])
def test_no_actions_take_the_arm_past_its_limits_or_the_guards(name):
    shelf = {"name": "shelf", "size_m": [0.2, 0.6, 0.02], "translation": [0.8, 0, 0.3]}
    rig = load_rig(name and RIGS / f"{name}.yaml", {"workspace": {"obstacles": [shelf]}})
    servo, random, limits = HandServo(rig, 12), np.random.default_rng(0), rig.arm.limits
    paths = [np.repeat(servo.joints_rad[:, None], 2, axis=1)]
    servo.reset(np.arange(12), servo.joints_rad)
    for step in range(120):
        if step % 30 == 0:
            actions = random.uniform(-2, 2, (12, 7)) * (1, 1, 1, 0.3, 0.3, 0.3, 0)
        paths.append(servo.move(actions, np.zeros(12, bool))[0])
    path = np.concatenate(paths, axis=1)
    assert np.ptp(path, axis=1).max(axis=1).min() > 0.5
    assert (np.abs(np.diff(path, axis=1)) * 60 <= 0.5 * limits.velocity_rad_s).all()
    assert (np.abs(np.diff(path, 2, axis=1)) * 3600 <= 0.5 * limits.acceleration_rad_s2).all()
    assert (
        np.abs(np.diff(path, axis=1)).max() * 60
        <= rig.vectors.convention.max_step_rad / rig.policy.step_s + 1e-9
    )
    assert ((limits.lower_rad < path) & (path < limits.upper_rad)).all()
    assert 0 < CollisionModel(rig).nearest(path.reshape(-1, path.shape[2]))[0] < 0.01


def test_the_gripper_acts_only_with_the_arm_at_rest():
    servo, idle = HandServo(RIG, 1), np.zeros(1, bool)
    servo.reset(np.arange(1), servo.joints_rad)
    for _ in range(5):
        servo.move(np.array([[0, 1, 0, 0, 0, 0, 0.3]]), idle)
    assert not servo.closed[0]
    for _ in range(8):
        if not servo.closed[0]:
            velocities_rad_s = servo.move(np.array([[0, 1, 0, 0, 0, 0, 1.0]]), idle)[1]
    assert servo.closed[0]
    assert np.abs(velocities_rad_s).max() < 0.03
    assert np.abs(servo.move(np.array([[0, 1, 0, 0, 0, 0, -1.0]]), ~idle)[1]).max() < 0.03
    assert servo.closed[0]


def test_a_twist_and_its_action_undo_each_other():
    actions = np.random.default_rng(0).uniform(-1, 1, (20, 6))
    assert actions_for(twist_of(actions)) == pytest.approx(actions)


def returns_and_endings(episodes, act):
    count = episodes.physics.size
    episodes.reset(np.arange(count), np.arange(count))
    returns, endings = np.zeros(count), np.full(count, "", object)
    for _ in range(MAX_ACTIONS):
        outcome, is_on = episodes.step(act(episodes.progress)), endings == ""
        returns += is_on * outcome.reward
        how = np.where(outcome.succeeded, "success", np.array(FAULTS, object)[outcome.fault])
        endings[is_on] = np.where(outcome.timed_out, "out of time", how)[is_on]
        if (endings != "").all():
            break
    return returns, endings.tolist()


def test_one_reward_pays_for_every_skill_and_not_for_idling_or_ramming():
    tasks = ("open_drawer", "pull", "pick_place", "close_lid")
    specs = [SceneSpec(task=t, seed=1, objects="blocks", randomization=BARE) for t in tasks]
    episodes = open_episodes(RIG, goal_scenes(RIG, specs), len(tasks), "mujoco", 2, 1)
    returns, endings = returns_and_endings(episodes, lambda progress: progress.hint())
    assert endings == ["success"] * 4
    assert returns.min() > 8
    returns, endings = returns_and_endings(episodes, lambda _: np.zeros((4, 7)))
    assert endings == ["out of time"] * 4
    assert returns.max() < 0

    def ramming(progress):
        return np.where(
            progress.from_grasp_m[:, None] < 0.1, (0.5, 0.5, -1, 0, 0, 0, 0), progress.hint()
        )

    endings = returns_and_endings(episodes, ramming)[1]
    assert "success" not in endings
    assert {"collision", "too much force"} & set(endings)
