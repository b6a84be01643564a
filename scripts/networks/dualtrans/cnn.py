"""The CNN path: local features at every scale."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from ..layers import conv_norm
from .convolution import spatial_conv_norm


def _level(inputs: int, strided: int, outputs: int) -> nn.Module:
    return nn.Sequential(spatial_conv_norm(inputs, strided, stride=2), conv_norm(3, strided, outputs, kernel=1))


class CnnPath(nn.Module):
    """For each of the `widths`, a strided 3x3x3 convolution halves the size and a 1x1x1 converts the channels."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.levels = nn.ModuleList([_level(inputs, widths[0], widths[0])])
        self.levels.extend(_level(finer, finer, width) for finer, width in pairwise(widths))

    def forward(self, x: Tensor) -> list[Tensor]:
        """Turn (B, inputs, X, Y, Z) into feature maps at 1/2, 1/4, ... of its size, rounded up."""
        maps = []
        for level in self.levels:
            x = level(x)
            maps.append(x)
        return maps
