"""A policy server that slowly turns joint 1, for as long as a fault takes to arrive."""

import threading

import numpy as np

from franka_vla_core.policy import Announcement
from franka_vla_policy.server import PolicyServer


class Turning:
    direction = None

    def infer(self, request):
        joints = np.array(request["state"][:7], float)
        self.direction = self.direction or (-1 if joints[0] > 0 else 1)
        actions = np.tile([*joints, request["state"][7]], (50, 1))
        actions[:, 0] = np.clip(joints[0] + self.direction * 0.004 * np.arange(1, 51), -2, 2)
        return {"actions": actions}


with PolicyServer(Turning, Announcement(label="a slow turn")) as server:
    print(f"Serving at {server.url}", flush=True)
    threading.Event().wait()
