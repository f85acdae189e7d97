"""Policies with known skills and known flaws, served for an evaluation to score."""

import json
import threading
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cache

import numpy as np
from scripted_runs import HOME, small_rig
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from franka_vla_core.contract import Contract
from franka_vla_core.policy import Announcement
from franka_vla_core.transport import wire
from franka_vla_eval.evaluation import Evaluation
from franka_vla_eval.scenes import SceneSelection
from franka_vla_eval.simulated import SimulationOptions, evaluate_in_simulation
from franka_vla_policy.server import PolicyServer
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.worlds import open_world
from sim_datagen.expert import demonstrate

SEED = 2**48
SAMPLING_PROMPT = "pick up the cube"
RIG = small_rig(motion={"limit_scale": 0.5})


@cache
def demonstration(task="pick_place"):
    """Return the expert's states and actions on the first held-out scene."""
    with closing(open_world(RIG)) as world:
        shown = demonstrate(
            build_scene(SceneSpec(task=task, seed=SEED, objects="blocks", start="home"), RIG),
            world,
            RIG,
        )
    joints = np.array([state.joints_rad for state in shown.states])
    fingers = np.array([state.fingers_m for state in shown.states])
    actions = RIG.vectors.encode_actions(shown.targets_rad, shown.opening_m)
    return RIG.vectors.encode_state(joints, fingers), actions


class Fixed:
    """Gives one answer to every request, and keeps those of trials."""

    def __init__(self, actions=None):
        self.actions = np.tile([*HOME, 0.04], (50, 1)) if actions is None else actions
        self.requests = []

    def infer(self, request):
        if request["prompt"] != SAMPLING_PROMPT:
            self.requests.append(request)
        return {"actions": self.actions}


def served(make_policy, label="a script", contract=None, **options):
    announcement = Announcement(label=label, contract=contract or Contract.of_rig(RIG))
    return PolicyServer(make_policy, announcement, **options)


@contextmanager
def stock_server(policy, metadata=None):
    """Yield the address of a server that, like openpi's own, says nothing of its policy."""

    def converse(connection):
        with suppress(ConnectionClosed):
            connection.send(wire.pack(metadata or {}))
            for frame in connection:
                connection.send(wire.pack(policy.infer(wire.unpack(frame))))

    with serve(converse, "127.0.0.1", 0, max_size=None, logger=wire.SOCKET_LOGGER) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def evaluate(out, *servers, scenes=1, choice=None, simulator=None, blank=(), **options):
    """Return results.json. The scripted policies start from home."""
    options = {"rig": RIG, "api_keys": {}, "videos": 0, "steps": 5} | options
    evaluation = Evaluation(servers, out=out, scene_count=scenes, **options)
    choice = replace(choice or SceneSelection(), objects=["blocks"], start="home")
    evaluate_in_simulation(evaluation, choice, simulator or SimulationOptions(workers=0), *blank)
    return results(out)


def results(out):
    return json.loads((out / "results.json").read_text())


def outcomes(out):
    return [attempt["outcome"] for attempt in results(out)["attempts"]]
