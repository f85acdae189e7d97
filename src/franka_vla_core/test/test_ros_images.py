import io
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from franka_vla_core.errors import InputError
from franka_vla_core.ros_images import intrinsics_from_camera_info, rgb_from_message

PICTURE = np.random.default_rng(0).integers(0, 256, (4, 5, 3), np.uint8)


def image_message(encoding, padding=0):
    channels = [PICTURE[..., "rgb".index(c)] if c in "rgb" else np.ones((4, 5)) for c in encoding]
    rows = np.stack(channels[:-1], axis=-1).astype(np.uint8).reshape(4, -1)
    rows = np.pad(rows, [(0, 0), (0, padding)])
    return SimpleNamespace(
        encoding=encoding, height=4, width=5, step=rows.shape[1], data=rows.tobytes()
    )


def camera_info(**changes):
    fields = {"width": 640, "height": 480, "k": [600, 0, 320, 0, 610, 240, 0, 0, 1]}
    return SimpleNamespace(**fields | {"distortion_model": "plumb_bob", "d": []} | changes)


@pytest.mark.parametrize("padding", [0, 1, 7])
@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "rgba8", "bgra8"])
def test_every_encoding_and_row_padding_gives_the_same_picture(encoding, padding):
    np.testing.assert_array_equal(rgb_from_message(image_message(encoding, padding)), PICTURE)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_compressed_red_stays_red(kind):
    file = io.BytesIO()
    Image.new("RGB", (16, 8), "red").save(file, kind)
    message = SimpleNamespace(format=f"rgb8; {kind.lower()} compressed bgr8", data=file.getvalue())
    np.testing.assert_allclose(rgb_from_message(message), np.tile([255, 0, 0], (8, 16, 1)), atol=2)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"encoding": "16UC1"}, "16UC1"),
        ({"data": b"123"}, "3 bytes"),
        ({"height": 0, "data": b""}, "0 bytes"),
        ({"format": "h264"}, "h264"),
    ],
)
def test_an_unusable_image_is_refused_by_name(changes, cause):
    with pytest.raises(InputError, match=cause):
        rgb_from_message(SimpleNamespace(**vars(image_message("rgb8")) | changes))


def test_camera_info_gives_the_lens():
    lens = intrinsics_from_camera_info(camera_info(d=[0.1, -0.2, 0.01, 0.02]))
    assert lens.matrix.ravel().tolist() == [600, 0, 320, 0, 610, 240, 0, 0, 1]
    assert lens.distortion == (0.1, -0.2, 0.01, 0.02, 0)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"distortion_model": "equidistant", "d": [0.1, 0, 0, 0]}, "equidistant"),
        ({"distortion_model": "rational_polynomial", "d": [0.1] * 8}, "8 coefficients"),
        ({"k": [0] * 9}, "no calibrated lens"),
    ],
)
def test_a_lens_that_would_be_misread_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        intrinsics_from_camera_info(camera_info(**changes))
