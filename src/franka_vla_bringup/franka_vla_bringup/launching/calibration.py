"""What calibrate.launch.py starts."""

from collections.abc import Mapping

from camera_calibration_tools.guided_capture import camera_names, session_mount
from franka_vla_bringup.launching.cameras import camera_processes
from franka_vla_bringup.launching.driver import arm_processes, gripper_process
from franka_vla_bringup.launching.process import Process
from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig, require_own_rig
from franka_vla_core.support.documents import Document, validated
from franka_vla_core.support.yaml_files import home_expanded

_CAPTURE_DEFAULTS = {"out": "", "folder": "", "board": "", "views": 20}


class _Arguments(Document):
    rig: str
    camera: str
    out: str
    folder: str
    board: str
    views: int
    robot: bool
    gripper: bool
    cameras: bool
    capture: bool


def calibration_plan(arguments: Mapping[str, str]) -> list[Process]:
    chosen = validated(_Arguments, arguments, "A launch argument is wrong")
    if not chosen.rig:
        raise InputError("A real robot needs your lab's own rig file. Pass rig:=FILE.")
    require_own_rig(chosen.rig)
    rig = load_rig(home_expanded(chosen.rig), apply_extrinsics=False)
    names = camera_names([chosen.camera], rig)
    _require_an_effect(chosen, names != camera_names((), rig))
    if chosen.capture:
        session_mount(names, rig)  # A refusal is better before the drivers start.
    options = ["--camera", ",".join(names), "--views", str(chosen.views)]
    for option, path in chosen.model_dump(include={"rig", "out", "folder", "board"}).items():
        options += [f"--{option}", str(home_expanded(path).absolute())] if path else []
    node = Process("camera_calibration_tools", "calibrate", arguments=options, essential=True)
    return [
        *(arm_processes(rig, with_controller=False) if chosen.robot else []),
        *([gripper_process(rig)] if chosen.gripper else []),
        *(camera_processes(rig, names) if chosen.cameras else []),
        *([node] if chosen.capture else []),
    ]


def _require_an_effect(chosen: _Arguments, chooses_cameras: bool) -> None:
    if chosen.capture:
        return
    if not (chosen.robot or chosen.gripper or chosen.cameras):
        raise InputError("robot, gripper, cameras and capture are all false. Switch one on.")
    idle = [name for name, value in _CAPTURE_DEFAULTS.items() if getattr(chosen, name) != value]
    if not chosen.cameras and chooses_cameras:
        idle.append("camera")
    if idle:
        raise InputError(
            f"{idle[0]}:= has no effect with capture:=false. Pass it to the launch that captures."
        )
