"""From the bottleneck back up to 1/2 scale."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from ..layers import conv_norm
from .convolution import spatial_conv_norm
from .patches import FromPatches, patch_expansion


class DecoderLevel(nn.Module):
    """A transposed convolution doubles the size, the skip joins, and a residual pair of 3x3x3 convolutions refines."""

    def __init__(self, coarser: int, width: int) -> None:
        super().__init__()
        self.expand = patch_expansion(coarser, width)
        self.from_patches = FromPatches()
        self.join = conv_norm(3, 2 * width, width, kernel=1)
        self.refine = nn.Sequential(spatial_conv_norm(width, width), spatial_conv_norm(width, width))

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        doubled = self.from_patches(self.expand(x.movedim(1, -1)), skip.shape[2:]).movedim(-1, 1)
        x = self.join(torch.cat([doubled, skip], dim=1))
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
