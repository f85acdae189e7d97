"""The CPU planner passes the suite for planners, and each kind of fault fails it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from franka_vla_core.rig import load_rig
from franka_vla_sim.conformance.trial import Nonconforming
from franka_vla_sim.objects.shapes import at
from sim_datagen.failure import AttemptFailed
from sim_datagen.planning.conformance import PLANNER_CHECKS
from sim_datagen.planning.planners import open_planner

RIG = load_rig()
PLANNER = open_planner(RIG)
RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("name", PLANNER_CHECKS)
@pytest.mark.parametrize("changes", [{}, {"arm": {"model": "fr3"}}], ids=["panda", "fr3"])
def test_the_cpu_planner_conforms(name, changes):
    rig = load_rig(None, changes)
    assert PLANNER_CHECKS[name](open_planner(rig), rig)


def seeing(change):
    return {"connect": lambda start, goal, around: PLANNER.connect(start, goal, change(around))}


def only(kind):
    return seeing(
        lambda around: around.without([o.name for o in around.obstacles if o.shape.kind != kind])
    )


def unturned(around):
    straight = (replace(each, pose=at(*each.pose[:3, 3])) for each in around.obstacles)
    return replace(around, obstacles=tuple(straight))


def past_a_limit(start, goal, around):
    path = PLANNER.connect(start, goal, around)
    return np.vstack([start, [*start[:6], 3.0], path])


def with_its_own_reason(pose, seed):
    raise AttemptFailed("IK_FAIL")


FAULTS = {
    "the hand for the TCP": (
        "reaching",
        {"solve": lambda p, s: PLANNER.solve(p @ at(z=0.1034), s)},
    ),
    "round obstacles dropped": ("free path", only("box")),
    "turns ignored": ("free path", seeing(unturned)),
    "a limit passed": ("free path", {"connect": past_a_limit}),
    "backwards": ("free path", {"connect": lambda a, b, around: PLANNER.connect(b, a, around)}),
    "nothing attached": ("held object", seeing(lambda around: replace(around, held=()))),
    "another reason": ("failures", {"solve": with_its_own_reason}),
    "never failing": ("failures", {"connect": lambda start, goal, _: np.array([start, goal])}),
    "chance": ("repeats", {"solve": lambda p, s: PLANNER.solve(p, s) + RANDOM.normal(0, 0.1, 7)}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_planner_fails(fault):
    check, methods = FAULTS[fault]
    faulty = SimpleNamespace(**{"solve": PLANNER.solve, "connect": PLANNER.connect} | methods)
    with pytest.raises((Nonconforming, AttemptFailed)):
        PLANNER_CHECKS[check](faulty, RIG)
