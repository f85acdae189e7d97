"""franka_ros2 with the trajectory controller, and the gripper.

The drivers' own launch files are not included: the Panda fork's takes no controller file, and
both give joint_state_publisher a finger topic that may not exist.
"""

from franka_vla_bringup.launching.process import ParameterValue, Process
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig, load_rig

STATE_BROADCASTER = "franka_robot_state_broadcaster"
MERGED_JOINT_STATES = "/joint_states"
_MANAGER_TIMEOUT_S = 60


def arm_processes(
    rig: Rig, *, with_controller: bool = True, beside_client: bool = False
) -> list[Process]:
    """Return the driver and the arm's TF tree. Without a controller the arm can be hand-guided."""
    _require_launched_names(rig)
    prefix, names = rig.arm.prefix, rig.ros.driver_names(rig.arm.prefix)
    if prefix == "fer":
        xacro = ["franka_description", "robots/fer/fer.urdf.xacro", "ros2_control:=true"]
    else:
        xacro = ["franka_bringup", "urdf/franka_arm.urdf.xacro", "robot_type:=fr3"]
    xacro += ["hand:=true", f"robot_ip:={_robot_ip(rig)}"]
    remapping = f"--remap joint_states:={rig.ros.joint_states}"
    return [
        Process("robot_state_publisher", "robot_state_publisher", xacro=xacro),
        Process(
            "controller_manager",
            "ros2_control_node",
            parameter_files=[f"config/{prefix}_controllers.yaml"],
            essential=True,
            outlasts_ctrl_c=beside_client,
        ),
        _spawner("joint_state_broadcaster", "--controller-ros-args", remapping),
        *([_spawner(STATE_BROADCASTER)] if rig.ros.robot_state else []),
        *([_spawner(names.controller_name)] if with_controller else []),
        *_joint_state_merger(rig),
    ]


def gripper_process(rig: Rig) -> Process:
    names = rig.ros.driver_names(rig.arm.prefix)
    namespace, _, name = names.gripper.rpartition("/")
    parameters: dict[str, ParameterValue] = {
        "robot_ip": _robot_ip(rig),
        "joint_names": list(rig.arm.finger_names),
        "state_publish_rate": 15,
    }
    return Process(
        "franka_gripper",
        "franka_gripper_node",
        name=name,
        namespace=namespace or None,
        parameters=parameters,
        remappings={"~/joint_states": names.finger_states},
    )


def _spawner(controller: str, *options: str) -> Process:
    patience = ["--controller-manager-timeout", str(_MANAGER_TIMEOUT_S)]
    return Process("controller_manager", "spawner", arguments=[controller, *patience, *options])


def _joint_state_merger(rig: Rig) -> list[Process]:
    """robot_state_publisher reads /joint_states, so gather the joints there unless they are."""
    sources = sorted({rig.ros.joint_states, rig.ros.driver_names(rig.arm.prefix).finger_states})
    if MERGED_JOINT_STATES in sources:
        return []
    parameters: dict[str, ParameterValue] = {"source_list": sources, "rate": 30}
    return [Process("joint_state_publisher", "joint_state_publisher", parameters=parameters)]


def _robot_ip(rig: Rig) -> str:
    if rig.ros.robot_ip is None:
        raise InputError("The rig has no ros.robot_ip. Set it to the control box's address.")
    return rig.ros.robot_ip


def _require_launched_names(rig: Rig) -> None:
    """The client would look in vain for a name that the driver does not take from the rig."""
    packaged = load_rig().ros
    fixed = {
        "controller": f"/{rig.arm.prefix}_arm_controller",
        "robot_state": packaged.robot_state,
        "controller_manager": packaged.controller_manager,
        "service_server": packaged.service_server,
        "error_recovery": packaged.error_recovery,
    }
    for key, launched in fixed.items():
        if getattr(rig.ros, key) not in (None, launched):
            raise InputError(
                f"The driver that this launch starts answers at {launched}. Remove ros.{key} from "
                "the rig, or start your own driver and pass robot:=false."
            )
