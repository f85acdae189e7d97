"""The launch files, run by the real `launch` library. Each node is a script that notes its call."""

import os
from pathlib import Path

import pytest
import yaml

pytest.importorskip("launch_ros", reason="launch comes only with an installed ROS")

from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription

SHARE = Path(__file__).parents[2] / "share"
PLANNER = "from franka_vla_bringup.launching.cli import main; main()"
EXECUTABLES = {
    "camera_calibration_tools": ["calibrate"],
    "controller_manager": ["ros2_control_node", "spawner"],
    "franka_bringup": [],
    "franka_description": [],
    "franka_gripper": ["franka_gripper_node"],
    "franka_vla_bringup": ["simulated_robot"],
    "franka_vla_client": ["client"],
    "realsense2_camera": ["realsense2_camera_node"],
    "robot_state_publisher": ["robot_state_publisher"],
}
# Each notes its arguments, waits until all have, and leaves.
STAND_IN = """
printf '%s\\n' "$@" > "$CALLS/.$$" && mv "$CALLS/.$$" "$CALLS/${0##*/}.$$"
until [ "$(ls "$CALLS" | wc -l)" -ge "$EXPECTED_CALLS" ]; do sleep 0.1; done
"""


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def parameters_of(words):
    files = [words[index + 1] for index, word in enumerate(words) if word == "--params-file"]
    parameters = {}
    for file in files:
        # launch_ros writes a list as a Python tuple.
        for section in yaml.full_load(Path(file).read_text()).values():
            parameters |= section["ros__parameters"]
    return parameters


@pytest.fixture
def launched(tmp_path, monkeypatch):
    """Launch from an install prefix in which only the planner and our shared files are real."""
    index = tmp_path / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    (tmp_path / "share/franka_vla_bringup").symlink_to(SHARE)
    for package, executables in EXECUTABLES.items():
        (index / package).touch()
        (tmp_path / "share" / package).mkdir(exist_ok=True)
        for executable in executables:
            script(tmp_path / "lib" / package / executable, STAND_IN)
    planner = f'exec env -u PYTHONPATH "$FRANKA_VLA_FULL_PYTHON" -c "{PLANNER}" "$@"'
    script(tmp_path / "lib/franka_vla_bringup/launch_plan", planner)
    script(tmp_path / "bin/xacro", 'echo "<robot>$*</robot>"')
    (tmp_path / "calls").mkdir()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SYSTEM_DEFAULT")  # Undoes sim.launch.py.

    def launch(file, expected_calls, **arguments):
        """Return launch's exit status, and the arguments of one call of each executable."""
        monkeypatch.setenv("EXPECTED_CALLS", str(expected_calls))
        path = str(SHARE / "launch" / file)
        include = IncludeLaunchDescription(path, launch_arguments=arguments.items())
        service = LaunchService(noninteractive=True)
        service.include_launch_description(LaunchDescription([include]))
        status, calls = service.run(), list((tmp_path / "calls").iterdir())
        assert len(calls) == expected_calls
        return status, {call.stem: call.read_text().splitlines() for call in calls}

    return launch


def write_rig(folder, model="panda", serial="011"):
    serials = {"front_1": serial, "front_2": "022", "wrist": "033"}
    rig = {
        "arm": {"model": model},
        "cameras": {name: {"serial": serial} for name, serial in serials.items()},
        "ros": {"robot_ip": "robot.invalid"},
    }
    (folder / "my rig.yaml").write_text(yaml.safe_dump(rig))
    return str(folder / "my rig.yaml")


@pytest.mark.parametrize(("model", "prefix"), [("panda", "fer"), ("fr3", "fr3")])
def test_the_real_cell(launched, tmp_path, model, prefix):
    rig, prompt = write_rig(tmp_path, model), "yes: 'put' it $(away)"
    status, calls = launched("real.launch.py", 11, rig=rig, prompt=prompt)
    assert status == 0
    client = parameters_of(calls["client"])
    assert (client["rig"], client["prompt"]) == (rig, prompt)
    description = parameters_of(calls["robot_state_publisher"])["robot_description"]
    assert prefix in description
    assert "robot_ip:=robot.invalid" in description
    assert parameters_of(calls["ros2_control_node"])["interpolate_from_desired_state"] is True
    assert (
        parameters_of(calls["franka_gripper_node"])["joint_names"][0] == f"{prefix}_finger_joint1"
    )
    assert parameters_of(calls["realsense2_camera_node"])["serial_no"] in ("_011", "_022", "_033")
    assert "__ns:=/cameras" in calls["realsense2_camera_node"]


def test_a_missing_serial_starts_nothing(launched, tmp_path):
    assert launched("real.launch.py", 0, rig=write_rig(tmp_path, serial=None)) == (1, {})


def test_the_simulated_cell(launched):
    status, calls = launched("sim.launch.py", 2, seed="3")
    assert status == 0
    assert parameters_of(calls["simulated_robot"])["seed"] == 3
    client = parameters_of(calls["client"])
    assert (client["use_sim_time"], client["rig"], client["prompt"]) == (True, "", "")


def test_calibration_starts_no_trajectory_controller(launched, tmp_path):
    out = str(tmp_path / "extrinsics.yaml")
    status, calls = launched("calibrate.launch.py", 9, rig=write_rig(tmp_path), out=out)
    assert status == 0
    assert out in calls["calibrate"]
    assert not any(
        "arm_controller" in call.read_text() for call in tmp_path.glob("calls/spawner.*")
    )
