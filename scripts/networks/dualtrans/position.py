"""Relative position inside a tile: the learnt offsets of equations 6 and 7, and the bias of equation 5."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding


def tile_coordinates(tile: list[int], device: torch.device) -> Tensor:
    """The (x, y, z, 3) coordinates of the tokens in a tile of size (x, y, z)."""
    return torch.stack(torch.meshgrid([torch.arange(length, device=device) for length in tile], indexing="ij"), dim=-1)


def slice_offsets(tile: list[int], device: torch.device) -> Tensor:
    """The (x, y, z, x + y + z) offsets from each token to each slice of its tile, axis by axis.

    The token at (1, 0, 2) in a tile of (2, 2, 3) has the offsets [-1, 0,  0, 1,  -2, -1, 0].
    """
    coordinates = tile_coordinates(tile, device)
    per_axis = [torch.arange(length, device=device) - coordinates[..., axis, None] for axis, length in enumerate(tile)]
    return torch.cat(per_axis, dim=-1)


class OffsetVectors(nn.Module):
    """A learnt vector for each axis and offset, shared between heads. Those of the three axes add up to r."""

    def __init__(self, side: int, head_width: int) -> None:
        super().__init__()
        self.side = side
        self.table = nn.Parameter(0.02 * torch.randn(3, 2 * side - 1, head_width))

    def forward(self, offsets: Tensor) -> Tensor:
        """The (x, y, z, x + y + z, head width) vectors of a tile's `slice_offsets`."""
        axes = torch.cat([offsets.new_full([offsets.shape[axis]], axis) for axis in range(3)])
        return embedding(axes * self.table.shape[1] + offsets + self.side - 1, self.table.flatten(0, 1))


class RelativeBias(nn.Module):
    """A learnt number for each head and 3D offset, as in the Swin Transformer."""

    def __init__(self, side: int, heads: int) -> None:
        super().__init__()
        self.side = side
        self.table = nn.Parameter(0.02 * torch.randn([heads] + 3 * [2 * side - 1]))

    def forward(self, coordinates: Tensor) -> Tensor:
        """The (heads, queries, keys) bias of a window whose tokens lie at (tokens, 3) `coordinates`."""
        x, y, z = (coordinates[None, :] - coordinates[:, None] + self.side - 1).unbind(-1)
        return self.table[:, x, y, z]
