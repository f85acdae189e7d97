"""The conversions for Isaac Sim, against values worked out by hand or by OpenCV."""

from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from franka_vla_core.cameras.camera import Intrinsics
from franka_vla_core.rig import load_rig
from franka_vla_sim.isaac_world import conventions
from franka_vla_sim.isaac_world.finger_drives import joint_name
from franka_vla_sim.isaac_world.lens import centred, labels_through, picture_through
from franka_vla_sim.isaac_world.physics import PhysxPhysics
from franka_vla_sim.layout import Joint, Layout
from franka_vla_sim.world import Diverged

ROOT_HALF = np.sqrt(0.5)
QUARTER_TURN_ABOUT_X = np.array([[1.0, 0, 0, 1], [0, 0, -1, 2], [0, 1, 0, 3], [0, 0, 0, 1]])
LOPSIDED = Intrinsics(width=320, height=200, fx=300, fy=312, cx=171.3, cy=93.8)


def test_quaternions_have_w_first():
    quaternion = [ROOT_HALF, ROOT_HALF, 0, 0]
    assert conventions.quaternion_wxyz(QUARTER_TURN_ABOUT_X) == pytest.approx(quaternion)
    poses = conventions.matrices(np.float32([[1, 2, 3]]), np.float32([quaternion]))
    assert poses[0] == pytest.approx(QUARTER_TURN_ABOUT_X, abs=1e-6)


def test_colours_become_linear():
    assert conventions.linear_colour((0.02, 0.5, 1)) == pytest.approx([0.00155, 0.214, 1], abs=1e-4)


@pytest.mark.parametrize("axis", [(0, 0, 1), (0, 0, -1), (2, 0, 0), (1, -1, 1)])
def test_z_is_turned_onto_a_joints_axis(axis):
    assert conventions.z_along(axis)[:3, 2] == pytest.approx(axis / np.linalg.norm(axis))


def test_a_joint_moves_its_part_and_is_read_back():
    slide, hinge = Joint("slide", (0, -2, 0), (0, 1)), Joint("hinge", (1, 0, 0), (0, 5))
    assert slide.motion(0.3)[:3, 3] == pytest.approx([0, -0.3, 0])
    turn = hinge.motion(np.pi / 2)[:3, :3]
    assert turn == pytest.approx(QUARTER_TURN_ABOUT_X[:3, :3])
    for joint, position in ((slide, 0.3), (hinge, 0.0), (hinge, 1.0), (hinge, 4.5)):
        motion = joint.motion(position)
        assert conventions.joint_position(joint, motion) == pytest.approx(position)


def test_physics_that_breaks_down_costs_only_its_scene():
    rig = load_rig()
    names = [joint_name(link) for link in rig.embodiment.links if link.joint]
    engine = Mock(joint_names=names)
    engine.joint_positions.side_effect = np.zeros(len(names)), np.full(len(names), np.nan)
    engine.normal_forces_n.return_value = np.zeros((1, 2, 3))
    engine.friction_forces_n.return_value = np.zeros((1, 2, 3))
    physics = PhysxPhysics(engine, rig, Layout(rig.home_rad), ["link0", "table"])
    with pytest.raises(Diverged):
        physics.step(np.array(rig.home_rad), np.zeros(7), False)


def test_friction_rows_are_summed_by_pair():
    rows = np.float32([[1, 0, 0], [0, 2, 0], [0, 0, 3], [9, 9, 9]])
    sums = conventions.pair_sums(rows, np.uint32([[0, 2], [1, 0]]), np.uint32([[0, 1], [0, 3]]))
    assert sums.tolist() == [[[0, 0, 0], [0, 2, 3]], [[1, 0, 0], [0, 0, 0]]]


def test_the_renderers_ids_become_segments():
    ids = np.uint32([[70000, 5], [5, 2**32 - 1]])
    assert conventions.renumbered(ids, {5: 1, 70000: 14}).tolist() == [[14, 1], [1, 0]]


def test_a_centred_lens_is_drawn_as_it_is():
    lens = Intrinsics(width=64, height=48, fx=61.5, fy=61.5, cx=31.5, cy=23.5)
    drawn = np.random.default_rng(0).integers(256, size=(48, 64, 4), dtype=np.uint8)[..., :3]
    assert centred(lens).model_dump() == lens.model_dump()
    assert np.array_equal(picture_through(lens, None, drawn), drawn)


def projected(point_m, lens):
    return cv2.projectPoints(np.array([point_m]), np.zeros(3), np.zeros(3), lens.matrix, None)[0][0]


@pytest.mark.parametrize("size", [None, (160, 100), (96, 96)])
@pytest.mark.parametrize("point_m", [(-0.5, -0.22, 1.0), (0.42, 0.27, 1.0)])
def test_a_point_lands_where_the_rigs_lens_puts_it(size, point_m):
    drawn = centred(LOPSIDED)
    pixels = np.stack(np.meshgrid(np.arange(drawn.width), np.arange(drawn.height)), axis=2)
    blob = 255 * np.exp(-((pixels - projected(point_m, drawn)) ** 2).sum(axis=2) / 30)
    expected = projected(point_m, LOPSIDED.pinhole(size))[0]
    for image, tolerance in (
        (picture_through(LOPSIDED, size, np.uint8(np.dstack([blob] * 3)))[..., 0], 0.05),
        (labels_through(LOPSIDED, size, np.float32(blob)), 0.5),
    ):
        moments = cv2.moments(image)
        centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        assert centre == pytest.approx(expected, abs=tolerance)


def test_the_drawn_picture_covers_the_lens_and_little_more():
    drawn = centred(LOPSIDED)
    assert (drawn.width, drawn.height) == (358, 212)  # 2 × 171.8 × 312 / 300, and 2 × 105.7
