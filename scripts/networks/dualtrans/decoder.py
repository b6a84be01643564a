"""From the bottleneck back up to 1/2 scale."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from ..layers import conv_norm


def crop_like(x: Tensor, like: Tensor) -> Tensor:
    """Cut (B, C, X, Y, Z) to the size of `like`: halving an odd size and doubling it again leaves a slice too many."""
    if x.shape[2:] == like.shape[2:]:
        return x
    return x[:, :, : like.shape[2], : like.shape[3], : like.shape[4]]


class DecoderLevel(nn.Module):
    """A transposed convolution doubles the size, the skip joins, and a residual pair of 3x3x3 convolutions refines."""

    def __init__(self, coarser: int, width: int) -> None:
        super().__init__()
        self.upsample = nn.ConvTranspose3d(coarser, width, kernel_size=2, stride=2, bias=False)
        self.join = conv_norm(3, 2 * width, width, kernel=1)
        self.refine = nn.Sequential(conv_norm(3, width, width, kernel=3), conv_norm(3, width, width, kernel=3))

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        x = self.join(torch.cat([crop_like(self.upsample(x), skip), skip], dim=1))
        return x + self.refine(x)


class Decoder(nn.Module):
    """Climbs back through the CNN path's `widths` from a bottleneck of `inputs` channels."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.join = conv_norm(3, inputs, widths[-1], kernel=1)
        self.levels = nn.ModuleList(DecoderLevel(coarser, width) for coarser, width in pairwise(reversed(widths)))

    def forward(self, bottleneck: Tensor, skips: list[Tensor]) -> list[Tensor]:
        """One (B, C, X, Y, Z) map for each of the `skips`, of the same shape. Both lists start with the finest."""
        x = self.join(bottleneck)
        maps: list[Tensor] = []
        for index, level in enumerate(self.levels):
            x = level(x, skips[-1 - index])
            maps.insert(0, x)
        return maps
