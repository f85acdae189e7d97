"""Status lamps sit on the base of any robot."""

import numpy as np
import pytest

from franka_vla_core.pose import Pose
from franka_vla_sim.appearance.robot_trim import status_lamps
from franka_vla_sim.layout import Shape
from franka_vla_sim.rendering.triangles import joined, shape_triangles

GREEN = (0.0, 1.0, 0.0)
HALF_THICKNESS_M = 0.004


def box(size_m, centre_m):
    return shape_triangles(Shape("box", size_m, Pose(translation=centre_m)))


COLUMN = box((0.1, 0.1, 0.12), (0, 0, 0.06))


def sides_y_m(base):
    (lamps,) = status_lamps(base, GREEN)
    y_m = lamps.vertices[:, 1]
    return np.array([y_m.min() + HALF_THICKNESS_M, y_m.max() - HALF_THICKNESS_M])


def test_lamps_show_on_a_base_that_has_no_vertices_at_their_height():
    assert sides_y_m(COLUMN) == pytest.approx([-0.05, 0.05], abs=1e-6)


def test_a_lamp_stays_at_the_base_beside_a_plug_that_sticks_out():
    plug = box((0.02, 0.1, 0.02), (0.03, 0.1, 0.04))
    assert sides_y_m(joined([COLUMN, plug])) == pytest.approx([-0.05, 0.062], abs=1e-6)


def test_a_base_with_nothing_at_their_place_gets_none():
    assert status_lamps(box((0.1, 0.1, 0.12), (0.2, 0, 0.06)), GREEN) == []
    assert status_lamps(box((0.1, 0.1, 0.01), (0, 0, 0.1)), GREEN) == []
