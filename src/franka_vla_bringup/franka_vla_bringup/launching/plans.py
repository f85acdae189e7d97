"""What real.launch.py and sim.launch.py start. Each plan takes the launch arguments, as text."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from franka_vla_bringup.launching.cameras import camera_frame_processes, camera_processes
from franka_vla_bringup.launching.driver import arm_processes, gripper_process
from franka_vla_bringup.launching.process import BRINGUP, ParameterValue, Process
from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig, require_own_rig
from franka_vla_core.rig.loading import SHIPPED_RIGS
from franka_vla_core.support.documents import Document, validated
from franka_vla_core.support.yaml_files import home_expanded
from franka_vla_core.transport.server_address import server_host

_REPORT_GRACE_S = 30


class _Arguments(Document):
    rig: str
    client: bool
    server: str
    prompt: str
    out: str
    policy: str

    @property
    def rig_path(self) -> Path | None:
        """A shipped rig's name stays a name, so that it is refused for a real arm."""
        if self.rig in SHIPPED_RIGS and not Path(self.rig).is_file():
            return Path(self.rig)
        return home_expanded(self.rig).absolute() if self.rig else None


class _RealArguments(_Arguments):
    robot: bool
    gripper: bool
    cameras: bool
    camera_tf: bool


class _SimArguments(_Arguments):
    task: str
    seed: int


def real_plan(arguments: Mapping[str, str]) -> list[Process]:
    chosen = validated(_RealArguments, arguments, "A launch argument is wrong")
    if chosen.rig_path is None:
        raise InputError("A real robot needs your lab's own rig file. Pass rig:=FILE.")
    require_own_rig(chosen.rig_path)
    # A robot computer that runs only the driver needs no copy of the extrinsics file.
    uses_cameras = chosen.cameras or chosen.camera_tf or chosen.client
    rig = load_rig(chosen.rig_path, apply_extrinsics=uses_cameras)
    return [
        *(arm_processes(rig) if chosen.robot else []),
        *([gripper_process(rig)] if chosen.gripper else []),
        *(camera_processes(rig, rig.policy.cameras) if chosen.cameras else []),
        *(camera_frame_processes(rig) if chosen.camera_tf else []),
        *_policy_and_client(chosen, {}),
    ]


def sim_plan(arguments: Mapping[str, str]) -> list[Process]:
    chosen = validated(_SimArguments, arguments, "A launch argument is wrong")
    # One message now, and not one from each node.
    load_rig(chosen.rig_path).require_arm_and_gripper("ROS")
    is_replay = bool(chosen.policy) and (home_expanded(chosen.policy) / "meta").is_dir()
    scene = chosen.model_dump(include={"task", "seed"})
    scene |= {"rig": str(chosen.rig_path or ""), "dataset": chosen.policy if is_replay else ""}
    robot = Process(
        BRINGUP,
        "simulated_robot",
        parameters=scene,
        essential=True,
        outlasts_ctrl_c=chosen.client,
    )
    return [robot, *_policy_and_client(chosen, {"use_sim_time": True})]


def _policy_and_client(chosen: _Arguments, extra: dict[str, ParameterValue]) -> list[Process]:
    server_host(chosen.server)  # It must hold no key, since launch logs its nodes' parameters.
    processes = []
    if chosen.policy:
        arguments = [str(home_expanded(chosen.policy)), "--port", _local_port(chosen.server)]
        arguments += ["--rig", str(chosen.rig_path)] if chosen.rig_path else []
        processes.append(Process("franka_vla_policy", "serve", arguments=arguments))
    if chosen.client:
        parameters = chosen.model_dump(include={"server", "prompt", "out"}) | extra
        parameters["rig"] = str(chosen.rig_path or "")
        processes.append(
            Process(
                "franka_vla_client",
                "client",
                parameters=parameters,
                essential=True,
                grace_s=_REPORT_GRACE_S,
            )
        )
    return processes


def _local_port(server: str) -> str:
    host, _, port = urlsplit(server).netloc.partition(":")
    if host not in ("127.0.0.1", "localhost") or not port.isdigit():
        raise InputError(
            f"policy:= starts a server on this computer, but server:= is {server}. "
            "Pass server:=ws://127.0.0.1:PORT, or leave policy:= out."
        )
    return port
