import io
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from franka_vla_core.cameras.photos import read_photo
from franka_vla_core.cameras.ros_images import rgb_from_message
from franka_vla_core.errors import InputError


def test_a_png_that_ends_in_zeros_is_one_message(tmp_path):
    noise, png = np.random.default_rng(0).integers(256, size=(160, 160, 3)), io.BytesIO()
    Image.fromarray(noise.astype(np.uint8)).save(png, "PNG")
    damaged = png.getvalue()[:60_000].ljust(png.tell(), b"\0")
    (tmp_path / "cut.png").write_bytes(damaged)
    with pytest.raises(InputError, match=r"Cannot read the picture .*cut\.png \(broken PNG"):
        read_photo(tmp_path / "cut.png", (32, 32))
    with pytest.raises(InputError, match="cannot be read: broken PNG"):
        rgb_from_message(SimpleNamespace(format="png", data=damaged))
