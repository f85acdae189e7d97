"""What a user is told to do about pictures that lie beyond a dataset's."""

from types import SimpleNamespace

import numpy as np
import pytest

from franka_vla_data.light_range import LightRange


@pytest.mark.parametrize(
    ("episodes", "advice"),
    [(49, "has only 49. Extend it to 50 or more"), (50, "or widen exposure")],
)
def test_ranges_are_blamed_only_if_enough_episodes_show_them(episodes, advice):
    grey = np.full((12, 16, 3), 128, np.uint8)
    dataset = SimpleNamespace(
        info=SimpleNamespace(video_keys=["wrist"], picture_keys=[]),
        episode_count=episodes,
        entry=lambda _: SimpleNamespace(length=1),
        images=lambda *_: iter([grey]),
    )
    light = LightRange(dataset)
    dark = light.compared(["wrist"], [grey // 8])
    assert not dark.passed
    assert advice in dark.text
    assert light.compared(["wrist"], [grey]).text == "lies within the data"
