"""The keyboard and the gamepad speak at once."""

import numpy as np

from franka_vla_env.teleop.intent import Command, Intent


def test_two_devices_are_no_faster_than_one_and_opposite_ones_cancel():
    keys = Intent(np.array([1.0, 1, 0, 0, 0, 0]), commands=(Command.SAVE,))
    pad = Intent(np.array([1.0, -1, 0, 0, 0, 0.5]), slow=True, commands=(Command.GRIPPER,))
    both = keys + pad
    assert both.axes.tolist() == [1, 0, 0, 0, 0, 0.5]
    assert (both.slow, both.commands) == (True, (Command.SAVE, Command.GRIPPER))
