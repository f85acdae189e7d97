"""A vision backbone with a twentieth of ResNet-18's arithmetic, for training on a CPU."""

import math

import torch
from torch import Tensor, nn


class SmallBackbone(nn.Module):
    """Images (batch, 3, height, width) to features (batch, channels, height / 16, width / 16)."""

    def __init__(self, size: tuple[int, int], channels: int) -> None:
        super().__init__()
        columns, rows = (math.ceil(side // 4 / 2) for side in size)
        self.near = nn.Sequential(
            convolution(3, 32, 4, 4), convolution(32, 32, 3, 1), convolution(32, 64, 3, 2)
        )
        # ACT adds positions only to attention's keys, so the features must say where they are.
        self.places = nn.Parameter(0.3 * torch.randn(1, 64, rows, columns))
        self.far = nn.Sequential(convolution(64, 64, 3, 1), convolution(64, channels, 3, 2))
        self.feature_count = channels * math.ceil(rows / 2) * math.ceil(columns / 2)

    def forward(self, images: Tensor) -> Tensor:
        images = images.contiguous(memory_format=torch.channels_last)
        features: Tensor = self.far(self.near(images) + self.places)
        return features


class ActBackbone(SmallBackbone):
    """The small backbone, with its output under the key that ACT reads."""

    def forward(self, images: Tensor) -> dict[str, Tensor]:  # type: ignore[override]
        return {"feature_map": super().forward(images)}


def convolution(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Module:
    padding = (kernel - stride + 1) // 2
    layer = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
