"""The client node's parameters that describe a run. They are read at each start."""

import os
from datetime import datetime
from itertools import count
from typing import Annotated

from pydantic import AfterValidator, Field

from franka_vla_client.control.rollout import Mode
from franka_vla_client.run import RunOptions
from franka_vla_core.command_line import API_KEY_VARIABLE
from franka_vla_core.documents import Document
from franka_vla_core.server_address import server_host
from franka_vla_core.yaml_files import home_expanded


def _without_key(server: str) -> str:
    """Anyone on the network can read a parameter, so refuse such an address when it is set."""
    server_host(server)
    return server


class RunParameters(Document):
    server: Annotated[
        str, Field(description="The policy server's address"), AfterValidator(_without_key)
    ] = "ws://127.0.0.1:8000"
    prompt: Annotated[str, Field(description="What the policy is told to do")] = ""
    out: Annotated[str, Field(description="The folder that gets one folder a run")] = "runs"
    steps: Annotated[int, Field(ge=0, description="Policy steps in a run; 0 is the default")] = 0
    mode: Annotated[Mode, Field(description="continuous or blocking")] = "continuous"
    exec_horizon: Annotated[int, Field(ge=0, description="Steps played of a chunk; 0 is all")] = 0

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
