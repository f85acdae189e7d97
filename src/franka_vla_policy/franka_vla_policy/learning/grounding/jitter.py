"""Moving and relighting pictures in training, or each scene would be learned by heart."""

import torch
from torch import Tensor
from torch.nn import functional

_UNMOVED_SHARE = 0.15
_TURN_RAD, _LOG_ZOOM, _SHIFT = 0.3, 0.2, 0.2
_GAIN, _TINT, _BRIGHTNESS = 0.25, 0.06, 0.3


def jittered(pictures: Tensor, may_mirror: Tensor | bool = True) -> tuple[Tensor, Tensor]:
    """Turn, zoom, shift and mirror pictures (n, 3, height, width) at random.

    Also return the 3×3 matrices that take each new picture's pixels back to the old one's.
    """
    count, _, height, width = pictures.shape
    draws = (2 * torch.rand(count, 5) - 1) * (torch.rand(count, 1) > _UNMOVED_SHARE)
    turn, zoom, mirror = (
        _TURN_RAD * draws[:, 0],
        (_LOG_ZOOM * draws[:, 1]).exp(),
        1 - 2 * ((draws[:, 2] > 0) & may_mirror),
    )
    cosine, sine, shift = zoom * turn.cos(), zoom * turn.sin(), _SHIFT * draws[:, 3:5]
    aspect = width / height
    # PyTorch's coordinates run from -1 to 1 along both sides.
    rows = [
        mirror * cosine,
        -sine / aspect,
        shift[:, 0],
        mirror * sine * aspect,
        cosine,
        shift[:, 1],
    ]
    moves = torch.stack(rows, dim=1).view(count, 2, 3).to(pictures)
    places = functional.affine_grid(moves, list(pictures.shape), align_corners=False)
    moved = functional.grid_sample(pictures, places, padding_mode="border", align_corners=False)
    from_pixels = pictures.new_tensor(
        [[2 / width, 0, 1 / width - 1], [0, 2 / height, 1 / height - 1], [0, 0, 1]]
    )
    square = torch.cat([moves, from_pixels[2].expand(count, 1, 3)], dim=1)
    return moved, from_pixels.inverse() @ square @ from_pixels


def relit(pictures: Tensor) -> Tensor:
    """Change the contrast, tint and brightness of normalized pictures at random."""
    draws = (2 * torch.rand(len(pictures), 5, 1, 1) - 1).to(pictures)
    gain = 1 + _GAIN * draws[:, :1] + _TINT * draws[:, 1:4]
    return torch.addcmul(_BRIGHTNESS * draws[:, 4:], pictures, gain)


def moved_pixels(pixels: Tensor, matrices: Tensor) -> Tensor:
    """Apply (..., 3, 3) to (..., points, 2)."""
    return pixels @ matrices[..., :2, :2].transpose(-1, -2) + matrices[..., None, :2, 2]
