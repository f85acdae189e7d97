"""The same client as on the real cell, against a simulated robot with the same ROS interface."""

from launch.actions import SetEnvironmentVariable

from franka_vla_bringup.launching.actions import CLIENT_ARGUMENTS, launch_description

ARGUMENTS = {
    "rig": ("", "A rig file or a shipped rig's name; empty is the packaged rig"),
    "task": ("pick_place", "The task on the table"),
    "seed": ("-1", "The scene's seed; -1 is that of a replayed episode, or else 0"),
    **CLIENT_ARGUMENTS,
}


def generate_launch_description():
    # The simulated robot answers to the real one's names, so it stays off the lab's network.
    keep_local = SetEnvironmentVariable("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    return launch_description("franka_vla_bringup.launching.plans:sim_plan", ARGUMENTS, keep_local)
