"""How a folder's other settings are named."""

from franka_vla_core.support.resuming import changed_settings


def test_a_setting_that_was_left_out_is_not_called_none():
    changes = changed_settings({"steps": 30, "seed": None}, {"steps": None, "seed": 0})
    assert changes == ["steps is 30 there and not set here", "seed is not set there and 0 here"]
