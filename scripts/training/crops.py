"""Cutting training crops out of cached cases. A slice is a crop that is thin along one axis."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

SPOTS_PER_TISSUE = 256


def tumour_spots(tissues: np.ndarray) -> Tensor:
    """(tissues present, 256, 3) voxel indices, spread evenly through each tumour tissue of an (X, Y, Z) map."""
    voxels = [np.argwhere(tissues == tissue) for tissue in range(1, int(tissues.max()) + 1)]
    spots = [each[np.linspace(0, len(each) - 1, SPOTS_PER_TISSUE).astype(int)] for each in voxels if len(each)]
    return torch.from_numpy(np.array(spots, np.int64).reshape(-1, SPOTS_PER_TISSUE, 3))


def choose_corner(
    case: Mapping[str, Any], size: Sequence[int], tumour_share: float, random: np.random.Generator
) -> np.ndarray:
    """The first voxel of a crop: near a tumour tissue with probability `tumour_share`, or else anywhere.

    Along an axis where the crop is larger than the brain's box, the box is centred in it.
    """
    extent = np.array(size)
    spare = np.array(case["tissues"].shape) - extent
    corner = random.integers(0, np.maximum(spare, 0), endpoint=True)
    if len(case["spots"]) and random.random() < tumour_share:
        spot = random.choice(random.choice(case["spots"].numpy()))
        corner = (spot - extent // 2 + random.integers(-(extent // 3), extent // 3, endpoint=True)).clip(0, spare)
    return np.where(spare < 0, -(-spare // 2), corner)


def cut(volume: Tensor, corner: Sequence[int], size: Sequence[int]) -> Tensor:
    """The part of (X, Y, Z, ...) `volume` that starts at `corner`, zero where it reaches outside."""
    crop = volume.new_zeros(*size, *volume.shape[3:])
    source = [slice(max(start, 0), max(start + length, 0)) for start, length in zip(corner, size, strict=True)]
    part = volume[tuple(source)]
    starts = [max(-start, 0) for start in corner]
    crop[tuple(slice(start, start + length) for start, length in zip(starts, part.shape, strict=False))] = part
    return crop


def sample_crop(
    case: Mapping[str, Any],
    size: Sequence[int],
    tumour_share: float,
    flip_probability: float,
    random: np.random.Generator,
    sliced_axis: int | None = None,
    context: int = 0,
) -> tuple[Tensor, Tensor]:
    """A randomly flipped crop: its (H, W, D, sequences) image and (H, W, D) tissues.

    With `sliced_axis`, that axis comes last and holds one slice of tissues, and of the image `context` more each side.
    """
    is_sliced = np.arange(3) == sliced_axis
    extent, margin = np.where(is_sliced, 1, size), is_sliced * context
    corner = choose_corner(case, extent.tolist(), tumour_share, random)
    image = cut(case["image"], (corner - margin).tolist(), (extent + 2 * margin).tolist())
    tissues = cut(case["tissues"], corner.tolist(), extent.tolist())
    last = 2 if sliced_axis is None else sliced_axis
    flips = np.flatnonzero(random.random(3) < flip_probability).tolist()
    return image.movedim(last, 2).flip(flips), tissues.movedim(last, 2).flip(flips)
