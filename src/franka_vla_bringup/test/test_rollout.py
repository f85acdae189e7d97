import threading
from dataclasses import replace

import numpy as np
import pytest
from scripted_runs import HOME, Sweep, play, small_rig, worst_share

from franka_vla_bringup.simulated_run import simulated_robot
from franka_vla_client.control.homing import move_home
from franka_vla_core.contract import Contract
from franka_vla_core.errors import Fault, InputError
from franka_vla_core.policy import Announcement
from franka_vla_sim.scenes import SceneSpec, build_scene


def speeds(run):
    return np.array([tick.state.velocities_rad_s[0] for tick in run.ticks])


@pytest.mark.parametrize("rad_per_step", [0.004, 0.015])
def test_continuous_mode_never_stops_between_chunks(tmp_path, rad_per_step):
    run = play(tmp_path, Sweep(rad_per_step), steps=120)
    assert (run.summary.result.outcome, run.summary.result.steps) == ("completed", 120)
    assert run.summary.result.chunks >= 3
    assert run.summary.idle_share == 0
    assert speeds(run)[60:-40].min() > 0.04
    assert run.ticks[-1].state.joints_rad[0] == pytest.approx(120 * rad_per_step, rel=0.1)
    assert worst_share(run.folder) <= 1


def test_blocking_mode_asks_only_at_rest(tmp_path):
    policy = Sweep(noise_rad=0)
    run = play(tmp_path, policy, mode="blocking", exec_horizon=20, steps=60)
    asked_at = [request["state"][0] for request in policy.requests]
    np.testing.assert_allclose(asked_at, [0, 0.08, 0.16], atol=0.006)
    assert run.summary.idle_share > 0.2
    assert worst_share(run.folder) <= 1


def test_one_step_a_chunk_still_gets_there(tmp_path):
    run = play(tmp_path, Sweep(0.02, noise_rad=0), mode="blocking", exec_horizon=1, steps=5)
    assert run.ticks[-1].state.joints_rad[0] == pytest.approx(0.1, abs=0.01)


def test_a_goal_may_arrive_at_the_very_end_of_the_overlap(tmp_path):
    run = play(tmp_path, Sweep(), meddle=lambda robot, _: setattr(robot, "goal_delay_s", 0.1))
    assert run.summary.result.outcome == "completed"


def test_real_time_chunking_sends_the_unplayed_rest_only_when_announced(tmp_path):
    stock, chunking = Sweep(), Sweep()
    play(tmp_path / "stock", stock, steps=80)
    play(tmp_path / "rtc", chunking, announcement=Announcement(real_time_chunking=True), steps=80)
    assert {key for request in stock.requests for key in request} == {"state", "images", "prompt"}
    first, second = chunking.requests[:2]
    rest = second["prev_actions"]
    assert "prev_actions" not in first
    np.testing.assert_array_equal(rest, chunking.replies[0][-len(rest) :])
    assert rest[0, 0] == pytest.approx(second["state"][0], abs=0.015)
    assert 13 <= second["inference_delay"] <= len(rest)


def test_the_gripper_closes_at_its_place_and_the_lift_waits_for_it(tmp_path):
    class ReachAndReturn:
        def infer(self, _):
            actions = np.tile([*HOME, 0.04], (50, 1))
            actions[:, 0] = 0.02 * np.r_[1:26, 24:-1:-1]
            actions[24:, 7] = 0
            return {"actions": actions}

    run = play(tmp_path, ReachAndReturn(), steps=50)
    closing = [tick.state for tick in run.ticks if tick.state.gripper_busy]
    assert len(closing) > 20
    assert all(state.joints_rad[0] == pytest.approx(0.5, abs=0.006) for state in closing)
    assert run.summary.gripper_changes == 1


def test_a_contract_mismatch_names_its_field_before_anything_is_written(tmp_path):
    contract = Contract.of_rig(small_rig(policy={"step_rate_hz": 15}))
    with pytest.raises(InputError, match=r"policy\.step_rate_hz is 15 in the contract and 30"):
        play(tmp_path, Sweep(), announcement=Announcement(contract=contract))
    assert list(tmp_path.iterdir()) == []


def test_a_slow_first_reply_only_warms_the_server_up(tmp_path):
    policy = Sweep()
    run = play(tmp_path, policy, latency_s=6)
    assert len(policy.requests) == 2
    assert "did not reply within 5 s" in run.fault
    assert run.messages("/vla/goal") == []


def away_from_home(rig, joints_rad):
    scene = build_scene(SceneSpec(task=None, seed=0), rig)
    layout = replace(scene.layout, start_rad=tuple(joints_rad))
    return simulated_robot(replace(scene, layout=layout), rig)


def test_homing_arrives():
    rig = small_rig()
    with away_from_home(rig, HOME + 0.4) as robot:
        move_home(robot, rig, threading.Event())
        np.testing.assert_allclose(robot.state().joints_rad, HOME, atol=1e-3)


def test_homing_through_the_table_is_refused_before_it_moves():
    rig, start = small_rig(), np.array([1.3, 0.9, -0.7, -2.9, 1.1, 3.6, 0.9])
    with away_from_home(rig, start) as robot:
        with pytest.raises(Fault, match=r"Homing failed.*into the table"):
            move_home(robot, rig, threading.Event())
        np.testing.assert_allclose(robot.state().joints_rad, start, atol=1e-4)
