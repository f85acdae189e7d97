"""A node's parameters, declared from a `Document` and checked by it."""

import os
from collections.abc import Callable
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from franka_vla_client.control.rollout import Mode
from franka_vla_client.run import RunOptions
from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import API_KEY_VARIABLE
from franka_vla_core.support.documents import Document, validated
from franka_vla_core.support.yaml_files import home_expanded
from franka_vla_core.transport.server_address import server_host


class RigParameter(Document):
    """The parameter by which a node is given its rig."""

    rig: Annotated[str, Field(description="The rig file; empty is the packaged one")] = ""

    @property
    def rig_path(self) -> Path | None:
        return home_expanded(self.rig) if self.rig else None


def _without_key(server: str) -> str:
    """Anyone on the network can read a parameter, so refuse such an address when it is set."""
    server_host(server)
    return server


class RunParameters(Document):
    """The client node's parameters that describe a run. They are read at each start."""

    server: Annotated[
        str, Field(description="The policy server's address"), AfterValidator(_without_key)
    ] = "ws://127.0.0.1:8000"
    prompt: Annotated[str, Field(description="What the policy is told to do")] = ""
    out: Annotated[str, Field(description="The folder that gets one folder a run")] = "runs"
    steps: Annotated[int, Field(ge=0, description="Policy steps in a run; 0 is the default")] = 0
    mode: Annotated[Mode, Field(description="continuous or blocking")] = "continuous"
    exec_horizon: Annotated[
        int, Field(ge=0, description="Steps played of a chunk; 0 is the default")
    ] = 0

    def options(self) -> RunOptions:
        """Return the options of a run into a new folder, named after the time."""
        folder = home_expanded(self.out).absolute() / f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
        candidates = (folder.with_name(f"{folder.name}_{n}") if n else folder for n in count())
        return RunOptions(
            server=self.server,
            out=next(candidate for candidate in candidates if not candidate.exists()),
            prompt=self.prompt or None,
            steps=self.steps or None,
            mode=self.mode,
            exec_horizon=self.exec_horizon or None,
            # Not a parameter, since anyone on the network can read those.
            api_key=os.environ.get(API_KEY_VARIABLE),
        )


def declare[Model: Document](
    node: Any, model: type[Model], read_only: bool = False
) -> Callable[[], Model]:
    """Declare a parameter for each field, and return a function that gives their present values."""
    from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult

    for name, field in model.model_fields.items():
        # Types are left to the model, which says what is wrong and takes 1 for 1.0.
        descriptor = ParameterDescriptor(
            description=field.description, read_only=read_only, dynamic_typing=True
        )
        node.declare_parameter(name, field.default, descriptor)

    def read(**changes: object) -> Model:
        values = {name: node.get_parameter(name).value for name in model.model_fields}
        return validated(model, values | changes, "A parameter is wrong")

    def check(parameters: list[Any]) -> Any:
        try:
            read(
                **{each.name: each.value for each in parameters if each.name in model.model_fields}
            )
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    read()
    node.add_on_set_parameters_callback(check)
    return read
