"""What a network is given and what its output means, without PyTorch."""

import numpy as np
import pytest

from franka_vla_core.cameras.camera import CameraFrame
from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.observation import pack_observation
from franka_vla_core.rig import load_rig
from franka_vla_policy.learning.action_spaces import action_space
from franka_vla_policy.learning.manifest import Statistics
from franka_vla_policy.learning.pictures import network_images
from franka_vla_policy.request import read_unplayed

PANDA = load_rig().embodiment
RIG = load_rig()
CONTRACT = Contract.of_rig(RIG)
HOME = np.array(RIG.arm.home_rad)


def chunks(count=20, steps=16):
    random = np.random.default_rng(0)
    joints = HOME + random.uniform(-0.3, 0.3, (count, 7))
    targets = joints[:, None] + random.uniform(-0.025, 0.025, (count, 1, 7)) * np.c_[1 : steps + 1]
    states = np.column_stack([joints, np.full((count, 2), 0.04)])
    return states, np.dstack([targets, random.choice([0, 0.04], (count, steps))])


@pytest.mark.parametrize("name", ["joints", "hand"])
def test_decoding_gives_back_the_targets(name):
    space, (states, actions) = action_space(name, CONTRACT), chunks()
    decoded = space.decode(states, space.encode(states, actions))
    np.testing.assert_allclose(decoded, actions, atol=1e-3)


def test_hand_offsets_are_in_the_frame_of_the_hand():
    states = np.r_[HOME, 0.04, 0.04][None]
    coded = np.zeros((1, 1, 8))
    coded[..., 2] = np.arcsinh(0.1 / 0.02)
    joints = action_space("hand", CONTRACT).decode(states, coded)[0, 0, :7]
    np.testing.assert_allclose(
        (PANDA.kinematics.tcp_pose(joints) - PANDA.kinematics.tcp_pose(HOME))[:3, 3],
        (0, 0, -0.1),
        atol=1e-3,
    )


def test_a_smooth_way_past_a_straight_wrist_has_no_jump_in_the_joints():
    states = np.array([[-0.03, -0.2, 0.04, -2.36, -0.21, 2.47, 0.93, 0.04, 0.04]])
    offsets = np.linspace(0, [-0.42, 0.07, 0.26, 0.18, -0.36, -0.3, -0.06], 17)[1:]
    fine = np.repeat([0.02, 0.1, 0.1], [3, 3, 1])
    coded = np.c_[np.arcsinh(offsets / fine), np.zeros(16)][None]
    targets = action_space("hand", CONTRACT).decode(states, coded)[0, :, :7]
    assert np.abs(np.diff(targets, axis=0)).max() < RIG.guards.max_jump_rad
    moved = np.linalg.solve(*PANDA.kinematics.tcp_pose(np.array([states[0, :7], targets[-1]])))
    np.testing.assert_allclose(moved[:3, 3], offsets[-1, :3], atol=0.02)


def test_a_jump_of_the_hand_is_left_for_the_guard():
    coded = np.zeros((1, 2, 8))
    coded[0, 1, 5] = np.arcsinh(1.0 / 0.1)
    actions = action_space("hand", CONTRACT).decode(np.r_[HOME, 0.04, 0.04][None], coded)
    assert np.abs(np.diff(actions[0, :, 6])) == pytest.approx(1.0, abs=0.01)


def test_wild_predictions_stay_in_the_joint_range():
    states, _ = chunks()
    coded = np.random.default_rng(1).normal(0, 1e3, (len(states), 4, 8))
    actions, limits = action_space("hand", CONTRACT).decode(states, coded), RIG.arm.limits
    assert (actions >= np.r_[limits.lower_rad, 0]).all()
    assert (actions <= np.r_[limits.upper_rad, 0.04]).all()


def test_a_gripper_where_one_is_closed_keeps_its_convention():
    gripper = {"open": 0, "closed": 1, "threshold": 0.5}
    space = action_space(
        "joints", Contract.of_rig(load_rig(None, {"policy": {"gripper": gripper}}))
    )
    states, actions = chunks(1, 3)
    actions[0, :, 7] = 0, 0.5, 1
    coded = space.encode(states, actions)
    np.testing.assert_allclose(coded[0, :, 7], (0.04, 0.02, 0))
    np.testing.assert_allclose(space.decode(states, coded), actions)


def test_no_column_is_magnified():
    random = np.random.default_rng(0)
    rare = np.r_[np.zeros(9995), np.full(5, 2.0)]
    nearly_still = 1.569 + random.uniform(-5e-4, 5e-4, 10_000)
    rows = np.column_stack([np.zeros(10_000), nearly_still, rare, random.normal(0, 1, 10_000)])
    found = {name: np.array(values) for name, values in Statistics.of(rows)}
    normalized = [(rows - found["mean"]) / found["std"]] + [
        2 * (rows - found[low]) / (found[high] - found[low]) - 1
        for low, high in (("min", "max"), ("q01", "q99"))
    ]
    for values in normalized:
        assert np.abs(values[:, :2]).max() < 0.05
        assert np.abs(values).max() <= 10 + 1e-9
    assert found["std"][3] == pytest.approx(rows[:, 3].std())
    assert found["q99"][3] == pytest.approx(np.quantile(rows[:, 3], 0.99))


@pytest.mark.parametrize("layout", ["chw", "hwc"])
@pytest.mark.parametrize(("size", "black_rows"), [((64, 48), 0), ((224, 168), 0), ((224, 224), 56)])
def test_the_network_sees_each_whole_picture_and_no_needless_padding(layout, size, black_rows):
    contract = Contract.of_rig(load_rig(None, {"policy": {"image_layout": layout}}))
    frames = {}
    for channel, (name, camera) in enumerate(RIG.cameras.items()):
        picture = np.zeros((480, 640, 3), np.uint8)
        picture[..., channel] = 255
        picture[:20] = picture[:, -20:] = 255
        frames[name] = CameraFrame(picture, camera.intrinsics)
    request = pack_observation(contract, HOME, np.zeros(2), frames, "")
    images = network_images(contract, request, size, "pad")
    assert images.shape == (3, size[1], size[0], 3)
    assert (images.max(axis=(0, 2, 3)) == 0).sum() == black_rows
    np.testing.assert_array_equal(images[:, size[1] // 2, 0], 255 * np.eye(3))
    assert (images[:, black_rows // 2] == 255).all()
    assert (images[:, size[1] // 2, -1] == 255).all()


def test_the_unplayed_rest_of_a_chunk_is_checked():
    rest = np.ones((5, 14), np.float32)
    assert read_unplayed(8, {}) is None
    actions, delay = read_unplayed(8, {"prev_actions": rest, "inference_delay": 2})
    assert (actions.shape, delay) == ((5, 8), 2)
    for wrong in (rest[:0], rest[:, :7], rest[0], rest * np.nan, "text"):
        with pytest.raises(InputError, match="prev_actions"):
            read_unplayed(8, {"prev_actions": wrong})
    with pytest.raises(InputError, match="from 0 to 5"):
        read_unplayed(8, {"prev_actions": rest, "inference_delay": 6})
