"""The robot cell as ROS shows it: subscriptions that last, and a checked `Robot` for each use."""

from franka_vla_client import safeguards
from franka_vla_client.control import watchdog
from franka_vla_client.control.garbage import set_aside_old_objects
from franka_vla_client.ros.arm import Arm
from franka_vla_client.ros.camera import Camera
from franka_vla_client.ros.controller_setup import ControllerSetup
from franka_vla_client.ros.goals import Goals
from franka_vla_client.ros.gripper import Gripper
from franka_vla_client.ros.link import Link
from franka_vla_client.ros.recovery import Recovery
from franka_vla_client.ros.robot import RosRobot
from franka_vla_core.camera import CameraName
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig

_SETTLING_S = 2.0


class Cell:
    def __init__(self, link: Link, rig: Rig) -> None:
        self._link, self._rig = link, rig
        self._arm, self._gripper, self._goals = Arm(link, rig), Gripper(link, rig), Goals(link, rig)
        self._cameras = {name: Camera(link, rig, name) for name in rig.policy.cameras}
        self._setup = ControllerSetup(link, rig)
        self._recovery = Recovery(link, rig, self._setup)

    def robot(self, *, prepare: bool, with_cameras: bool = True) -> RosRobot:
        """Return a healthy robot at rest. Only `prepare` changes anything on it."""
        self._link.catch_up()
        self._setup.require_right_robot(will_change_it=prepare)
        is_rehearsal = self._setup.is_simulated
        if prepare:
            rig = self._rig
            safeguards.require("force_guard", safeguards.missing_force_guard(rig), rig)
            if with_cameras and not is_rehearsal:
                safeguards.require("calibration", safeguards.missing_calibration(rig), rig)
        self._setup.require_fit()
        self._goals.require_ready()
        self._gripper.require_ready()
        cameras = self._cameras if with_cameras else {}
        for camera in cameras.values():
            camera.require_live()
        if prepare:
            # Activating a controller makes the driver clear a reflex unasked, so look first.
            self._resting_robot({}, is_rehearsal)
            self._setup.set_thresholds_and_payload()
        set_aside_old_objects()
        return self._resting_robot(cameras, is_rehearsal)

    def open_gripper(self) -> None:
        self._link.catch_up()
        self._setup.require_right_robot(will_change_it=True)
        self._gripper.work(close=False)

    def recover(self) -> None:
        self._link.catch_up()
        self._setup.require_right_robot(will_change_it=True)
        self._recovery.run()
        self._gripper.forget_goal()
        self.robot(prepare=False, with_cameras=False)

    def _resting_robot(self, cameras: dict[CameraName, Camera], is_rehearsal: bool) -> RosRobot:
        self._arm.require_live()
        parts = self._arm, self._gripper, self._goals, cameras
        robot = RosRobot(self._link, self._rig, *parts, is_rehearsal)
        is_still = self._link.poll_until(lambda: watchdog.is_still(robot.state()), _SETTLING_S)
        self._arm.require_true_joints()
        robot.check_health()
        if not is_still:
            raise InputError("The arm is moving. Stop whatever else commands it, then try again.")
        return robot
