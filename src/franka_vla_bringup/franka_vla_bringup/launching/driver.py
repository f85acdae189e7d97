"""franka_ros2 with the trajectory controller, and the grippers. Other arms are the lab's to start.

Franka's own launch files are not included: the Panda's takes no controller file, and both
pass the 1 kHz joint states through joint_state_publisher, which takes a quarter of a core.
"""

from collections.abc import Mapping
from dataclasses import replace

from franka_vla_bringup.launching.process import ParameterValue, Process, left_to_the_lab
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig, load_rig
from franka_vla_core.rig.ros import driver_defaults

STATE_BROADCASTER = "franka_robot_state_broadcaster"
_ROBOTIQ_NAMESPACE = "/robotiq"
_MANAGER_TIMEOUT_S = 20
_TF_RATE_HZ = 30.0


def arm_processes(rig: Rig, *, with_controller: bool = True) -> list[Process]:
    """Return the driver and the arm's TF tree. Without a controller the arm can be hand-guided."""
    if rig.arm.description.driver != "franka":
        return [
            left_to_the_lab(
                f"This launch does not start the {rig.arm.model}'s driver. Start it as "
                f"docs/drivers.md shows; its joints are expected on {rig.ros.joint_states}."
            )
        ]
    _require_launched_names(rig)
    prefix, names = rig.arm.prefix, rig.driver_names
    if prefix == "fer":
        xacro = ["franka_description", "robots/fer/fer.urdf.xacro", "ros2_control:=true"]
    else:
        xacro = ["franka_bringup", "urdf/franka_arm.urdf.xacro", "robot_type:=fr3"]
    xacro += [f"hand:={str(_has_franka_hand(rig)).lower()}", f"robot_ip:={_robot_ip(rig)}"]
    remapping = f"--remap joint_states:={rig.ros.joint_states}"
    unreached = f"The driver has not reached the arm. {_how_to_connect(rig)}"
    unloaded = (
        f"Its log above says why. If the driver has not reached the arm: {_how_to_connect(rig)}"
    )
    return [
        *_frame_publishers(rig, xacro),
        Process(
            "controller_manager",
            "ros2_control_node",
            parameter_files=[f"config/{prefix}_controllers.yaml"],
            essential=True,
            outlasts_ctrl_c=with_controller,
        ),
        _spawner("joint_state_broadcaster", unreached, "--controller-ros-args", remapping),
        *([_spawner(STATE_BROADCASTER, unloaded)] if rig.ros.robot_state else []),
        *([_spawner(names.controller_name, unloaded)] if with_controller else []),
    ]


def gripper_process(rig: Rig) -> Process:
    names = rig.driver_names
    if not _has_franka_hand(rig):
        how = "robotiq.launch.py" if rig.gripper.model == "robotiq_2f85" else "its own launch file"
        return left_to_the_lab(
            f"This launch does not start the {rig.gripper.model}'s driver. Start it with {how}, "
            f"as docs/drivers.md shows; it is expected at {names.gripper}."
        )
    namespace, _, name = names.gripper.rpartition("/")
    parameters: dict[str, ParameterValue] = {
        "robot_ip": _robot_ip(rig),
        "joint_names": list(names.fingers),
        "state_publish_rate": 15,
    }
    return Process(
        "franka_gripper",
        "franka_gripper_node",
        name=name,
        namespace=namespace or None,
        parameters=parameters,
        remappings={"~/joint_states": names.finger_states},
        remedy=f"It cannot reach the hand. {_how_to_connect(rig)}",
    )


def robotiq_plan(arguments: Mapping[str, str]) -> list[Process]:
    """Its maker's launch file would take the names of the arm's manager and description."""
    port = arguments["com_port"]
    xacro = ["robotiq_description", "urdf/robotiq_2f_85_gripper.urdf.xacro"]
    remedy = f"Check the gripper's power, and that this user may open {port}."
    processes = [
        Process(
            "robot_state_publisher",
            "robot_state_publisher",
            remappings={"/tf": "tf", "/tf_static": "tf_static"},  # Its tree is not on the arm.
            xacro=[*xacro, "use_fake_hardware:=false", f"com_port:={port}"],
        ),
        Process(
            "controller_manager",
            "ros2_control_node",
            parameter_files=["config/robotiq_controllers.yaml"],
            essential=True,
        ),
        _spawner("joint_state_broadcaster", remedy),
        _spawner("robotiq_gripper_controller", remedy),
    ]
    return [replace(process, namespace=_ROBOTIQ_NAMESPACE) for process in processes]


def _has_franka_hand(rig: Rig) -> bool:
    """Whether the gripper answers at the arm's own control box."""
    return rig.arm.description.driver == "franka" and rig.ros.gripper_command is None


def _how_to_connect(rig: Rig) -> str:
    return (
        "Activate FCI in Desk, close any other program that uses the arm, check the cable and "
        f"ros.robot_ip ({_robot_ip(rig)}), and launch again."
    )


def _spawner(controller: str, remedy: str, *options: str) -> Process:
    # The Panda's driver has no lock, so a switch from outside its loop puts it into error.
    arguments = [
        controller,
        "--switch-asap",
        "--controller-manager-timeout",
        str(_MANAGER_TIMEOUT_S),
    ]
    return Process("controller_manager", "spawner", arguments=[*arguments, *options], remedy=remedy)


def _frame_publishers(rig: Rig, xacro: list[str]) -> list[Process]:
    """Each robot_state_publisher reads one topic, and moves only the joints that it hears of."""
    arm = Process(
        "robot_state_publisher",
        "robot_state_publisher",
        parameters={"publish_frequency": _TF_RATE_HZ},
        remappings={"joint_states": rig.ros.joint_states},
        xacro=xacro,
    )
    finger_states = rig.driver_names.finger_states
    if finger_states == rig.ros.joint_states or not _has_franka_hand(rig):
        return [arm]
    # The controller manager starts the driver from /robot_description, which must come only once.
    remappings = {"robot_description": "~/robot_description", "/tf_static": "~/tf_static"}
    remappings["joint_states"] = finger_states
    return [arm, replace(arm, name="finger_state_publisher", remappings=remappings)]


def _robot_ip(rig: Rig) -> str:
    if rig.ros.robot_ip is None:
        raise InputError("The rig has no ros.robot_ip. Set it to the control box's address.")
    return rig.ros.robot_ip


def _require_launched_names(rig: Rig) -> None:
    """The client would look in vain for a name that the driver does not take from the rig."""
    usual = driver_defaults(rig.arm.description, rig.gripper.description)
    if rig.ros.joint_prefix not in (None, rig.arm.prefix):
        raise InputError(
            f"The driver that this launch starts names its joints {rig.arm.prefix}_joint1 and so "
            "on. Remove ros.joint_prefix from the rig, or start your own driver and pass "
            "robot:=false."
        )
    fixed = {
        "controller": f"/{rig.arm.prefix}_arm_controller",
        "robot_state": usual["robot_state"],
        "controller_manager": load_rig().ros.controller_manager,
        "service_server": usual["service_server"],
        "error_recovery": usual["error_recovery"],
    }
    for key, launched in fixed.items():
        if getattr(rig.ros, key) not in (None, launched):
            raise InputError(
                f"The driver that this launch starts answers at {launched}. Remove ros.{key} from "
                "the rig, or start your own driver and pass robot:=false."
            )
