"""From the images of a request to those of a network, alike for training and for serving."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.contract import Contract
from franka_vla_core.observation import fitted_size, resize_with_pad
from franka_vla_core.support.arrays import RgbImage


def network_images(
    contract: Contract, request: Mapping[str, Any], size: tuple[int, int], fit: str
) -> NDArray[np.uint8]:
    """Return the request's images at (width, height): shape (cameras, height, width, 3).

    `fit` is the recipe's: `pad` keeps a picture's shape, and `stretch` fills the size with it.
    """
    images = []
    for name, sent in sent_images(contract, request).items():
        lens = contract.cameras[name].intrinsics
        if fit == "pad":
            images.append(_fitted(sent, lens.width / lens.height, size))
            continue
        height, width = sent.shape[:2]
        columns, rows = fitted_size((lens.width, lens.height), (width, height))
        picture = sent[(height - rows) // 2 :][:rows, (width - columns) // 2 :][:, :columns]
        # This filter is that of lerobot's own step for resizing.
        images.append(np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BILINEAR)))
    return np.stack(images)


def sent_images(contract: Contract, request: Mapping[str, Any]) -> dict[CameraName, RgbImage]:
    """Return the request's images at the size that the contract's client sends."""
    interface = contract.policy
    images = request[interface.images_key] if interface.images_key else request
    axes = (1, 2, 0) if interface.image_layout == "chw" else (0, 1, 2)
    return {
        name: resize_with_pad(
            np.ascontiguousarray(images[key].transpose(axes)), *contract.sent_size(name)[::-1]
        )
        for name, key in interface.cameras.items()
    }


def _fitted(padded: RgbImage, picture_aspect: float, size: tuple[int, int]) -> RgbImage:
    """Cut off as much padding as the network's shape allows, and never any of the picture."""
    height, width = padded.shape[:2]
    picture_width = min(width, height * picture_aspect)
    picture_height = picture_width / picture_aspect
    scale = max(picture_width / size[0], picture_height / size[1])
    columns, rows = min(round(scale * size[0]), width), min(round(scale * size[1]), height)
    top, left = (height - rows) // 2, (width - columns) // 2
    kept = padded[top : top + rows, left : left + columns]
    return np.asarray(cv2.resize(kept, size, interpolation=cv2.INTER_AREA), np.uint8)
