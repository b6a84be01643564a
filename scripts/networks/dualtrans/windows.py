"""Cutting a map of tokens into attention windows, in two steps.

The map is first cut into tiles of M x M x M. A window is then a whole tile, or one slice of it. The three planes so
share one padding, one shift and one mask.
"""

import torch
from einops.layers.torch import Rearrange
from torch import Tensor, nn
from torch.nn.functional import pad


class Tiling(nn.Module):
    """Cuts (B, X, Y, Z, C) maps into (B * tiles, x, y, z, C) tiles, and puts them back.

    Along an axis no longer than `side`, one tile fits the map exactly: no padding and no shift.

    Args:
        side: the tiles' length in tokens.
        shifted: move the tiles' borders by half a tile. The two cut-off ends of an axis then share a tile.
    """

    def __init__(self, side: int, shifted: bool) -> None:
        super().__init__()
        self.side = side
        self.shift = side // 2 if shifted else 0
        self.to_tiles = Rearrange("b i x j y k z c -> (b i j k) x y z c")
        self.to_map = Rearrange("b i j k x y z c -> b (i x) (j y) (k z) c")

    def cut(self, tokens: Tensor) -> Tensor:
        """Pad, shift and cut a (B, X, Y, Z, C) map."""
        size = list(tokens.shape[1:4])
        padding, shifts = self._padding(size), self._shifts(size)
        if max(padding) > 0:
            tokens = pad(tokens, [0, 0, 0, padding[2], 0, padding[1], 0, padding[0]])
        if max(shifts) > 0:
            tokens = tokens.roll([-shift for shift in shifts], [1, 2, 3])
        return self._split(tokens)

    def join(self, tiles: Tensor, size: list[int]) -> Tensor:
        """Undo `cut` for a map of `size` (X, Y, Z)."""
        i, j, k = [(length + self.side - 1) // self.side for length in size]
        tokens = self.to_map(tiles.unflatten(0, [-1, i, j, k]))
        shifts = self._shifts(size)
        if max(shifts) > 0:
            tokens = tokens.roll(shifts, [1, 2, 3])
        return tokens[:, : size[0], : size[1], : size[2]]

    def barriers(self, size: list[int], device: torch.device) -> Tensor | None:
        """Where attention must not reach in a map of `size`: into the padding, or round to an axis's other end.

        Returns:
            (tiles, x, y, z, x + y + z) booleans: for each token, the slices of its tile that are barred, axis by axis.
            None if nothing is barred.
        """
        padding, shifts = self._padding(size), self._shifts(size)
        if max(padding) == 0 and max(shifts) == 0:
            return None
        x, y, z = [self._axis_barriers(size[axis], padding[axis], shifts[axis], device) for axis in range(3)]
        padded = [len(x), len(y), len(z), -1]
        per_axis = [x[:, None, None].expand(padded), y[:, None].expand(padded), z.expand(padded)]
        return self._split(torch.cat(per_axis, dim=-1)[None])

    def _axis_barriers(self, length: int, padding: int, shift: int, device: torch.device) -> Tensor:
        origin = torch.arange(length + padding, device=device).roll(-shift)
        part = (origin >= shift).long() + (origin >= length).long()  # 0 wrapped round, 1 in place, 2 padding
        part = part.view(-1, min(length, self.side))
        return (part[:, :, None] != part[:, None, :]).flatten(0, 1)

    def _split(self, tokens: Tensor) -> Tensor:
        for axis in [3, 2, 1]:
            tokens = tokens.unflatten(axis, [-1, min(tokens.shape[axis], self.side)])
        return self.to_tiles(tokens)

    def _padding(self, size: list[int]) -> list[int]:
        return [-length % min(length, self.side) for length in size]

    def _shifts(self, size: list[int]) -> list[int]:
        return [self.shift if length > self.side else 0 for length in size]


class Windows(nn.Module):
    """Views (T, x, y, z, C) tiles as (T, windows, tokens, C) windows, and back.

    Args:
        span: the axes that a window spans: "yz" is sagittal, "xz" coronal, "xy" axial and "xyz" the whole tile.
    """

    def __init__(self, span: str) -> None:
        super().__init__()
        across = next((axis for axis in "xyz" if axis not in span), "1")
        stacked = f"t {across} {' '.join(span)} c"
        self.stack = Rearrange(f"t x y z c -> {stacked}")
        self.unstack = Rearrange(f"{stacked} -> t x y z c")

    def cut(self, tiles: Tensor) -> Tensor:
        """The windows of (T, x, y, z, C) `tiles`."""
        return self.stack(tiles).flatten(2, -2)

    def join(self, windows: Tensor, like: Tensor) -> Tensor:
        """Undo `cut`, for tiles with the shape of `like`."""
        return self.unstack(windows.unflatten(2, self.stack(like).shape[2:-1]))
