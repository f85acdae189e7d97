"""The robot cell as ROS shows it: subscriptions that last, and a checked `Robot` for each use."""

import threading

from franka_vla_client import safeguards
from franka_vla_client.control import watchdog
from franka_vla_client.control.garbage import set_aside_old_objects
from franka_vla_client.ros.camera import RosCamera
from franka_vla_client.ros.drivers.arm import RosArm
from franka_vla_client.ros.drivers.franka_arm import FrankaArm
from franka_vla_client.ros.drivers.franka_hand import FrankaHand
from franka_vla_client.ros.drivers.general_arm import GeneralArm
from franka_vla_client.ros.drivers.general_gripper import GeneralGripper
from franka_vla_client.ros.drivers.gripper import RosGripper
from franka_vla_client.ros.goals import Goals
from franka_vla_client.ros.link import RosLink
from franka_vla_client.ros.robot import RosRobot
from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.rig.schema import REAL_ROBOT

_SETTLING_S = 2.0


def arm_of(link: RosLink, rig: Rig) -> RosArm:
    return (FrankaArm if rig.arm.description.driver == "franka" else GeneralArm)(link, rig)


def gripper_of(link: RosLink, rig: Rig) -> RosGripper:
    return (GeneralGripper if rig.ros.gripper_command else FrankaHand)(link, rig)


class RosCell:
    """The rig's arm, gripper and cameras, each behind its driver's profile."""

    def __init__(self, link: RosLink, rig: Rig) -> None:
        rig.require_arm_and_gripper(REAL_ROBOT)
        self._link, self._rig = link, rig
        self._arm, self._gripper = arm_of(link, rig), gripper_of(link, rig)
        self._goals = Goals(link, rig, must_arrive=self._arm.keeps_goals)
        self._cameras = {name: RosCamera(link, rig, name) for name in rig.policy.cameras}
        self._setup = self._arm.setup

    def robot(self, *, prepare: bool, with_cameras: bool = True) -> RosRobot:
        """Return a healthy robot at rest. Only `prepare` changes anything on it."""
        self._link.catch_up()
        self._setup.require_right_robot(will_change_it=prepare)
        is_rehearsal = self._setup.is_simulated
        if prepare:
            rig = self._rig
            safeguards.require("force_guard", safeguards.missing_force_guard(rig), rig)
            safeguards.require("stop_guard", safeguards.missing_stop_guard(rig), rig)
            if with_cameras and not is_rehearsal:
                safeguards.require("calibration", safeguards.missing_calibration(rig), rig)
        self._arm.require_fit()
        self._goals.require_ready()
        self._gripper.require_ready()
        if prepare:
            safeguards.require("gripper_limits", self._gripper.missing_limits(), self._rig)
        cameras = self._cameras if with_cameras else {}
        for camera in cameras.values():
            camera.require_live()
        if prepare:
            # Activating a controller makes the driver clear a reflex unasked, so look first.
            self._resting_robot({}, is_rehearsal)
            self._arm.prepare()
        set_aside_old_objects()
        return self._resting_robot(cameras, is_rehearsal)

    def open_gripper(self, stop: threading.Event) -> None:
        self._link.catch_up()
        self._setup.require_right_robot(will_change_it=True)
        self._gripper.work(close=False, stop=stop)

    def recover(self, stop: threading.Event) -> None:
        self._link.catch_up()
        self._setup.require_right_robot(will_change_it=True)
        watchdog.require_no_stop(stop)
        self._arm.recover()
        self._gripper.forget_goal()
        self.robot(prepare=False, with_cameras=False)

    def _resting_robot(self, cameras: dict[CameraName, RosCamera], is_rehearsal: bool) -> RosRobot:
        self._arm.require_live()
        parts = self._arm, self._gripper, self._goals, cameras
        robot = RosRobot(self._link, self._rig, *parts, is_rehearsal)
        is_still = self._link.poll_until(lambda: watchdog.is_still(robot.state()), _SETTLING_S)
        self._arm.require_true_joints()
        robot.check_health()
        if not is_still:
            raise InputError("The arm is moving. Stop whatever else commands it, then try again.")
        self._arm.require_sound_rest()
        return robot
