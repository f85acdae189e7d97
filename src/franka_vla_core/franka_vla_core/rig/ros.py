"""The `ros` section of a rig: where the lab's robot and cameras are found."""

from franka_vla_core.documents import Document


class RosSettings(Document):
    robot_ip: str | None = None
