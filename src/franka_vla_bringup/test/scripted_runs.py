"""Scripted policies on the simulated arm, and an independent reading of the run folder."""

import threading
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from scipy.interpolate import BPoly

from franka_vla_bringup.simulated_run import simulated_robot
from franka_vla_client.control.policy_call import SimulatedTime
from franka_vla_client.run import RunOptions, Simulation, run_connected
from franka_vla_core.policy import Announcement
from franka_vla_core.rig import load_rig
from franka_vla_sim.scenes import SceneSpec, build_scene

HOME = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])
TENTH_OF_PANDA = np.array(
    [
        [0.2175] * 4 + [0.261] * 3,
        [1.5, 0.75, 1, 1.25, 1.5, 2, 2],
        [750, 375, 500, 625, 750, 1000, 1000],
    ]
)
SMALL_LENS = {"width": 32, "height": 24, "fx": 30, "fy": 30, "cx": 15.5, "cy": 11.5}
SMALL_CAMERAS = {name: {"intrinsics": SMALL_LENS} for name in ("front_1", "front_2", "wrist")}


def small_rig(**sections):
    return load_rig(overrides={"cameras": SMALL_CAMERAS} | sections)


class Sweep:
    """Turns joint 1 on from wherever it is, with noise, padded as Pi 0.5 pads its actions."""

    def __init__(self, rad_per_step=0.004, opening_m=0.04, noise_rad=0.003):
        self.rad_per_step, self.opening_m, self.noise_rad = rad_per_step, opening_m, noise_rad
        self.rng = np.random.default_rng(0)
        self.requests, self.replies = [], []

    def infer(self, request):
        actions = np.zeros((50, 14), np.float32)
        actions[:, :7] = HOME + self.rng.normal(0, self.noise_rad, (50, 7))
        actions[:, 0] += request["state"][0] + self.rad_per_step * np.arange(1, 51)
        actions[:, 7] = self.opening_m
        self.requests.append(request)
        self.replies.append(actions)
        return {"actions": actions}


@dataclass
class Played:
    summary: object
    robot: object
    ticks: list
    folder: object

    @property
    def fault(self):
        return self.summary.result.fault

    def messages(self, topic):
        return read_topic(self.folder, topic)


def play(folder, policy, *, rig=None, latency_s=0.45, meddle=None, announcement=None, **options):
    """Run a policy on an empty table. `meddle(robot, stop)` is called at every tick."""
    rig, stop, ticks = rig or small_rig(), threading.Event(), []
    with simulated_robot(build_scene(SceneSpec(task=None, seed=0), rig), rig) as robot:

        def on_tick(tick):
            ticks.append(tick)
            if meddle:
                meddle(robot, stop)

        summary = run_connected(
            robot,
            rig,
            RunOptions("in this process", folder / "run", **{"steps": 150} | options),
            policy,
            announcement or Announcement(),
            stop,
            on_tick,
            Simulation(SimulatedTime(latency_s)),
        )
    return Played(summary, robot, ticks, folder / "run")


def read_topic(run, topic):
    with (run / "run.mcap").open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        records = reader.iter_decoded_messages(topics=[topic])
        return [(record.log_time, message) for _, _, record, message in records]


def worst_share(run):
    """Return the greatest share of a limit or of the 2 s window, in the goals played at 1 kHz."""
    goals = read_topic(run, "/vla/goal")
    origin_ns, command, windows_s = goals[0][0], [], []
    for (sent_ns, goal), (next_ns, _) in pairwise([*goals, (goals[-1][0] + 2 * 10**9, None)]):
        stamp_ns = goal.header.stamp.sec * 10**9 + goal.header.stamp.nanosec - origin_ns
        offsets = [p.time_from_start.sec * 10**9 + p.time_from_start.nanosec for p in goal.points]
        times_s = (stamp_ns + np.array(offsets)) / 1e9
        points = [[p.positions, p.velocities, p.accelerations] for p in goal.points]
        first, last = (round((each - origin_ns) / 1e6) for each in (sent_ns, next_ns))
        ticks_s = np.clip(np.arange(first, last) / 1e3, times_s[0], times_s[-1])
        command.append(BPoly.from_derivatives(times_s, points)(ticks_s))
        windows_s.append(times_s[-1] - first / 1e3)
    rates = [np.diff(np.vstack(command), order, axis=0) * 1e3**order for order in (1, 2, 3)]
    shares = [np.abs(rate / limit).max() for rate, limit in zip(rates, TENTH_OF_PANDA, strict=True)]
    return max(*shares, max(windows_s) / 2)
