"""What a real arm does not start without, unless the rig's `guards.waive` says so.

These are checked at each start, never in the rig's schema, since stored runs hold whole rigs.
"""

from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.cameras.extrinsics import load_extrinsics
from franka_vla_core.errors import InputError
from franka_vla_core.policy import Announcement
from franka_vla_core.rig import Rig
from franka_vla_core.rig.schema import Waiver
from franka_vla_core.robot import Robot


def is_real(robot: Robot) -> bool:
    """An arm outside this process counts as real, unless it has proved to be a simulation."""
    return not getattr(robot, "is_rehearsal", False)


def require(waiver: Waiver, lack: str | None, rig: Rig) -> None:
    """Raise if there is a lack, as the functions below word it, and the rig has not waived it."""
    if lack and waiver not in rig.guards.waive:
        raise InputError(refusal(waiver, lack, rig))


def refusal(waiver: Waiver, lack: str, rig: Rig) -> str:
    waived = ", ".join([*rig.guards.waive, waiver])
    return f"{lack} To go without, add `waive: [{waived}]` to the rig's guards section."


def missing_force_guard(rig: Rig) -> str | None:
    if rig.force_topic:
        return None
    key = "robot_state" if rig.arm.description.driver == "franka" else "wrench"
    return (
        f"ros.{key} is null in the rig, so no force is measured and the force guard is off. "
        "Name its topic there."
    )


def missing_stop_guard(rig: Rig) -> str | None:
    """A Franka's stop ends its controller. Any other arm's controller keeps its goal."""
    driver = rig.arm.description.driver
    needed = {"franka": (), "ur": ("robot_state", "speed_scaling")}.get(driver, ("robot_state",))
    if not (unset := [f"ros.{key}" for key in needed if getattr(rig.ros, key) is None]):
        return None
    return (
        f"{unset[0]} is null in the rig, so the client would not learn that the arm was stopped or "
        "slowed, and the arm could leap to its old goal when released. For a UR or an xArm, set "
        "`driver` in its model file, and leave that key out."
    )


def uncalibrated_cameras(rig: Rig) -> list[CameraName]:
    calibrated = load_extrinsics(rig.extrinsics).cameras if rig.extrinsics else {}
    return [name for name in rig.policy.cameras if name not in calibrated]


def missing_calibration(rig: Rig) -> str | None:
    if not (missing := uncalibrated_cameras(rig)):
        return None
    cause = f"{rig.extrinsics} lacks them" if rig.extrinsics else "the rig names no extrinsics"
    return (
        f"These cameras are not calibrated: {', '.join(missing)} ({cause}). Calibrate them, as "
        "docs/calibration.md says."
    )


def missing_contract(announcement: Announcement) -> str | None:
    if announcement.contract:
        return None
    return (
        "The server announces no contract, as is normal for a stock openpi server. So nothing "
        "shows that it was trained with the keys, units and rate of the rig's policy section: "
        "compare them yourself, and try it with --sim."
    )
