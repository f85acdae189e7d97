"""The simulated robot's parameters."""

import sys
from typing import Annotated, Literal

from pydantic import Field

from franka_vla_client.ros.parameters import RigParameter
from franka_vla_core.camera import CameraName
from franka_vla_core.documents import Document


class Setup(RigParameter):
    """Fixed when the node starts."""

    task: Annotated[str, Field(description="A task's name or file; empty is a bare table")] = ""
    seed: Annotated[int, Field(ge=-1, description="The scene's; -1 is the dataset's, or 0")] = -1
    dataset: Annotated[str, Field(description="Rebuild the scene of its first episode")] = ""
    camera_rate_hz: Annotated[float, Field(gt=0, le=60, description="Images a second")] = 10.0
    lockstep: Annotated[
        bool, Field(description="Publish /clock, and let time pass only as the client waits")
    ] = True
    python: Annotated[str, Field(description="The Python that runs MuJoCo")] = sys.executable


class InjectedFaults(Document):
    """The parameters that inject a fault while the node runs."""

    clock_skew_s: Annotated[
        float, Field(ge=-1e6, le=1e6, description="How far the controller's clock is ahead")
    ] = 0.0
    silent_camera: Annotated[
        CameraName | Literal[""], Field(description="This camera sends nothing")
    ] = ""
    clock_jump_s: Annotated[
        float, Field(ge=-1e6, le=1e6, description="It jumps this far while the next goal travels")
    ] = 0.0
    reject_goals: Annotated[bool, Field(description="The controller rejects every goal")] = False
    abort_goals: Annotated[bool, Field(description="The controller aborts every goal")] = False
    stop_button: Annotated[bool, Field(description="The stop button is pressed")] = False
    reflex: Annotated[bool, Field(description="The arm is in a reflex until recovered")] = False
    link_lost: Annotated[bool, Field(description="The control box's cable is out")] = False
    command_interface: Annotated[
        Literal["effort", "position", "velocity"], Field(description="What the controller reports")
    ] = "effort"
    interpolate_from_desired_state: Annotated[
        bool, Field(description="What the controller reports of this parameter")
    ] = True
