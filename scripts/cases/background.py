"""Telling the brain from its background, which may be zero, NaN or any other constant."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..boxes import Box, bounding_box
from ..errors import GliofuseError
from .case import Source

_RIM_VOXELS = 2
"""How far the outlines of two sequences of one skull-stripped brain may differ."""
_AIR_SHARE = 0.05
"""A share of exact zeros that tissue does not reach by chance."""


@dataclass(frozen=True)
class Cutout:
    """The part of one sequence that is not `background`: its `box` in the grid, and the float32 `voxels` in that."""

    source: Source
    background: float
    box: Box
    voxels: np.ndarray


def cut_out(source: Source, volume: np.ndarray) -> Cutout:
    """Crop an (X, Y, Z) volume of any type, so that only the brain is converted and kept."""
    background = _background_of(volume)
    if background != 0 and np.count_nonzero(volume == 0) > _AIR_SHARE * volume.size:
        # The air is 0 after all, and the corners hold the padding that a resampling added.
        volume, background = np.where(volume == background, 0, volume), 0
    box = bounding_box(_differs(volume, background))
    with np.errstate(over="ignore"):
        voxels = volume[box].astype(np.float32)
    if not voxels.size:
        raise GliofuseError(f"{source}: every voxel is {background:g}, so it holds no image. Export it again.")
    return Cutout(source, float(np.float32(background)), box, voxels)


def brain_images(cutouts: dict[str, Cutout]) -> tuple[Box, dict[str, np.ndarray], list[str]]:
    """The box around all sequences, each sequence in that box with exactly 0 as its background, and notes."""
    box = _union([cutout.box for cutout in cutouts.values()])
    images = {sequence: _placed(cutout, box) for sequence, cutout in cutouts.items()}
    if all(cutout.background == 0 and np.isfinite(cutout.voxels).all() for cutout in cutouts.values()):
        return box, images, []

    brain = np.logical_or.reduce(
        [np.isfinite(image) & (image != cutouts[sequence].background) for sequence, image in images.items()]
    )
    notes = [note for sequence, image in images.items() for note in _clear_background(cutouts[sequence], image, brain)]
    inner = bounding_box(brain)
    box = tuple(slice(a.start + b.start, a.start + b.stop) for a, b in zip(box, inner, strict=True))
    return box, {sequence: image[inner] for sequence, image in images.items()}, notes


def _background_of(volume: np.ndarray) -> float:
    """The value that most corners share, or else 0. Even a tightly cropped brain does not reach its corners."""
    corners = volume[np.ix_(*([0, -1],) * 3)]
    values, counts = np.unique(corners, return_counts=True)
    return values[counts.argmax()] if counts.max() > corners.size / 2 else 0


def _differs(volume: np.ndarray, background: float) -> np.ndarray:
    return ~np.isnan(volume) if np.isnan(background) else volume != background


def _union(boxes: list[Box]) -> Box:
    return tuple(slice(min(s.start for s in sides), max(s.stop for s in sides)) for sides in zip(*boxes, strict=True))


def _placed(cutout: Cutout, box: Box) -> np.ndarray:
    if cutout.box == box:
        return cutout.voxels
    image = np.full_like(cutout.voxels, cutout.background, shape=[side.stop - side.start for side in box])
    image[tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(cutout.box, box, strict=True))] = (
        cutout.voxels
    )
    return image


def _clear_background(cutout: Cutout, image: np.ndarray, brain: np.ndarray) -> list[str]:
    """Set the background of `image` to 0 in place, and say what it was."""
    notes = []
    invalid = ~np.isfinite(image)
    if invalid.any():
        _require_outside(cutout, invalid, brain)
    if invalid.any() or not np.isfinite(cutout.background):
        notes.append(f"{cutout.source}: NaN or infinite values outside the brain were taken as background.")
    if np.isfinite(cutout.background) and cutout.background != 0:
        notes.append(f"{cutout.source}: the constant {cutout.background:g} around the brain was taken as background.")
        # Below all tissue it is an offset, and removing it keeps tissue from being 0. Otherwise it is only a filling.
        if not (image < cutout.background).any():
            image -= cutout.background
    image[invalid | ~brain] = 0
    return notes


def _require_outside(cutout: Cutout, invalid: np.ndarray, brain: np.ndarray) -> None:
    inside = ndimage.binary_fill_holes(brain)
    if not np.isfinite(cutout.background):
        inside = ndimage.binary_erosion(inside, iterations=_RIM_VOXELS)
    if count := np.count_nonzero(invalid & inside):
        raise GliofuseError(
            f"{cutout.source}: is NaN or infinite in {count:,} of the voxels inside the brain, where intensities are "
            "needed. Repeat the step that made them, often a bias correction or a division."
        )
