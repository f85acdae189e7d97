import queue
import sys

import pytest

from franka_vla_client.ros.connect import ros_robot
from franka_vla_client.ros.jobs import JobAnswer, Jobs
from franka_vla_client.ros.parameters import RunParameters
from franka_vla_core.errors import Fault, InputError
from franka_vla_core.rig import load_rig
from franka_vla_core.support.documents import validated


def until_stopped(job):
    job.reply(JobAnswer(True, "started"))
    job.stop.wait()
    raise Fault("stopped")


def test_a_second_command_is_refused_and_never_runs_later():
    states, ran = [], []
    jobs = Jobs(lambda status: states.append(status.activity))
    assert jobs.run("running", until_stopped) == JobAnswer(True, "started")
    assert not jobs.run("homing", ran.append).success
    assert jobs.stop().message == "stopped"
    assert (states, ran) == (["running", "idle"], [])
    assert jobs.status.last == JobAnswer(False, "stopped")


def test_a_stop_does_not_reach_the_next_command():
    jobs = Jobs(lambda status: None)
    jobs.run("running", until_stopped)
    jobs.stop()
    jobs.stop()
    assert jobs.run("homing", lambda job: JobAnswer(not job.stop.is_set(), "")).success


def test_closing_stops_the_command_and_refuses_more():
    jobs = Jobs(lambda status: None)
    jobs.run("running", until_stopped)
    jobs.close()
    assert jobs.status.activity == "idle"
    assert not jobs.run("running", until_stopped).success


@pytest.mark.parametrize("kind", [InputError, OSError, ZeroDivisionError])
def test_any_failure_keeps_its_note_to_press_the_stop_button(kind, monkeypatch):
    error, printed = kind("It failed."), queue.SimpleQueue()
    error.add_note("Press the stop button.")
    monkeypatch.setattr("threading.excepthook", printed.put)

    def fail(job):
        raise error

    answer = Jobs(lambda status: None).run("homing", fail)
    assert not answer.success
    assert answer.message.endswith(". Press the stop button.")
    if kind is ZeroDivisionError:
        assert printed.get(timeout=60).exc_value is error


def test_runs_within_one_second_get_folders_of_their_own(tmp_path):
    for _ in range(3):
        RunParameters(out=str(tmp_path)).options().out.mkdir()
    assert len(list(tmp_path.iterdir())) == 3


def test_without_ros_the_robot_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    with pytest.raises(InputError, match="Install ros-jazzy-ros-base"), ros_robot(load_rig()):
        pass


def test_an_address_with_a_key_is_refused_as_a_parameter_and_never_quoted():
    with pytest.raises(InputError, match="FRANKA_VLA_API_KEY") as refused:
        validated(RunParameters, {"server": "ws://host:1/?key=s3cret"}, "A parameter is wrong")
    assert "s3cret" not in str(refused.value)
