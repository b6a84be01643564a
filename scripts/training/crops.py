"""Cutting training crops out of cached cases. A slice is a crop that is thin along one axis."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

SPOTS_PER_TISSUE = 256


def tumour_spots(tissues: Tensor) -> Tensor:
    """(tissues present, 256, 3) voxel indices on the CPU, spread evenly through each tissue of an (X, Y, Z) map."""
    indices = tissues.flatten().nonzero()[:, 0]
    values, tumour = tissues.flatten()[indices].cpu().numpy(), indices.cpu().numpy()
    voxels = [tumour[values == tissue] for tissue in np.flatnonzero(np.bincount(values))]
    spots = [each[np.linspace(0, len(each) - 1, SPOTS_PER_TISSUE).astype(int)] for each in voxels]
    flat = np.array(spots, np.int64).reshape(-1, SPOTS_PER_TISSUE)
    return torch.from_numpy(np.stack(np.unravel_index(flat, tissues.shape), axis=-1))


def choose_corner(
    case: Mapping[str, Any], size: Sequence[int], tumour_share: float, random: np.random.Generator
) -> list[int]:
    """The first voxel of a crop: near a tumour tissue with probability `tumour_share`, or else anywhere.

    Along an axis where the crop is larger than the brain's box, the box is centred in it.
    """
    # Plain numbers, since on a GPU the calls to NumPy for a batch would take as long as the network.
    chance, pick, *places = random.random(5).tolist()
    spots = case["spots"].numpy().reshape(-1, 3)
    spot = spots[int(pick * len(spots))].tolist() if len(spots) and chance < tumour_share else None
    corner = []
    for axis, (length, whole, place) in enumerate(zip(size, case["tissues"].shape, places, strict=True)):
        spare = whole - length
        if spare < 0:
            corner.append(-(-spare // 2))
        elif spot:
            corner.append(min(max(spot[axis] - length // 2 + round((2 * place - 1) * length / 3), 0), spare))
        else:
            corner.append(int(place * (spare + 1)))
    return corner


def cut(volume: Tensor, corner: Sequence[int], size: Sequence[int]) -> Tensor:
    """The part of (X, Y, Z, ...) `volume` that starts at `corner`, zero where it reaches outside. It may be a view."""
    source = [slice(max(start, 0), max(start + length, 0)) for start, length in zip(corner, size, strict=True)]
    part = volume[tuple(source)]
    if part.shape[:3] == tuple(size):
        return part
    crop = volume.new_zeros(*size, *volume.shape[3:])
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
    extent = [1 if axis == sliced_axis else length for axis, length in enumerate(size)]
    corner = choose_corner(case, extent, tumour_share, random)
    tissues = cut(case["tissues"], corner, extent)
    last = 2 if sliced_axis is None else sliced_axis
    corner[last] -= context
    extent[last] += 2 * context
    image = cut(case["image"], corner, extent)
    flips = [axis for axis in range(3) if random.random() < flip_probability]
    return image.movedim(last, 2).flip(flips), tissues.movedim(last, 2).flip(flips)
