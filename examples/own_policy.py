"""Serve a policy of your own, and run it on the simulated arm.

    python examples/own_policy.py

While such a server is up, `franka-vla run --server URL` runs it on the real arm too.
"""

from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from franka_vla_bringup.simulated_run import SceneChoice, run_in_simulation
from franka_vla_client.run import RunOptions
from franka_vla_core.contract import Contract
from franka_vla_core.policy import Announcement
from franka_vla_core.rig import load_rig
from franka_vla_policy.server import PolicyServer

rig = load_rig()


class TurnLeft:
    def infer(self, request):
        """The request also holds "images" and "prompt". A row is 7 joints and the gripper."""
        actions = np.tile([*request["state"][:7], rig.policy.gripper.open], (50, 1))
        actions[:, 0] += 0.004 * np.arange(1, 51)
        return {"actions": actions}


announcement = Announcement(label="turns left", contract=Contract.of_rig(rig))
with PolicyServer(TurnLeft, announcement) as server:
    out = Path(mkdtemp(prefix="own_policy_"))
    summary = run_in_simulation(rig, RunOptions(server.url, out, steps=60), SceneChoice())
print(f"The run {summary.result.fault or summary.result.outcome}. Report: {out / 'report.html'}")
