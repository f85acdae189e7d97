import pytest
from random_motion import Trial


@pytest.mark.parametrize("seed", range(40))
def test_limits_tolerance_window_and_trained_speed_hold(seed):
    worst = Trial(seed).run()
    assert {"velocity", "acceleration", "jerk", "position", "window"} <= set(worst)
    assert {name: share for name, share in worst.items() if share > 1 + 1e-6} == {}
