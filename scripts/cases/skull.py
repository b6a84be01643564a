"""Noticing a scan that is not skull-stripped. Networks trained on bare brains find tumours in scalp, eyes and air."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..errors import GliofuseError
from .case import Source

# Brightness is relative: 0 is no signal and 1 is typical tissue.
_BRIGHT, _DARK, _AIR = 0.6, 0.35, 0.25
_SCALP_AND_SKULL_MM = 35
_SKULL_SHARE = 0.5
"""Between the highest `skull_share` of real brains and the lowest of a real head: see docs/data.md."""
LARGEST_BRAIN_ML = 2200
_SAMPLES_A_SIDE = 32
_FEWEST_VOXELS = 16**3
_REMEDY = "Strip the skull first, for example with HD-BET or SynthStrip, so that all outside the brain is exactly 0."


class NotStrippedError(GliofuseError):
    """A scan shows more than the brain."""


def require_bare_brain(source: Source, image: np.ndarray, spacing: Sequence[float]) -> None:
    """Refuse an (X, Y, Z) image, cropped to its non-zero voxels, that shows a skull or noise in the air."""
    if sign := skull_sign(image, spacing):
        raise NotStrippedError(f"{source}: {sign}. {_REMEDY}")


def skull_sign(image: np.ndarray, spacing: Sequence[float]) -> str | None:
    """What shows that such an image is not stripped, if anything does."""
    if image.size < _FEWEST_VOXELS or not _centre(_sample(image)).size:
        return None
    if _has_noisy_air(image):
        return "has noise in the air, but the background must be one constant"
    if skull_share(image, spacing) > _SKULL_SHARE:
        return "shows the scalp and the skull, but a bare brain is needed"
    return None


def size_notes(case_id: str, image: np.ndarray, spacing: Sequence[float]) -> list[str]:
    """A warning if the non-zero voxels of an (X, Y, Z) image are too many for a brain."""
    sample = _sample(image)
    volume_ml = np.count_nonzero(sample) / sample.size * image.size * np.prod(spacing) / 1000
    if volume_ml <= LARGEST_BRAIN_ML:
        return []
    return [f"{case_id}: the brain measures {volume_ml:,.0f} ml. Check skull stripping and voxel size."]


def skull_share(image: np.ndarray, spacing: Sequence[float]) -> float:
    """Of parallel rays into an (X, Y, Z) image, the share that are in a dark layer at one depth below the surface.

    Sulci are dark too, but for few rays at a time. A head shows the layer from most sides, though not through the
    face and neck, so the third highest of the six sides counts.
    """
    sample = _sample(image)
    # A large tumour makes the centre too bright to stand for typical tissue.
    floor, tissue = _no_signal(sample), min(np.median(_centre(sample)), np.percentile(sample[sample != 0], 75))
    shares = []
    for axis, rays in _rays(image):
        bright = (rays != 0) & (rays > floor + _BRIGHT * (tissue - floor))
        dark = (rays == 0) | (rays < floor + _DARK * (tissue - floor))
        shares.append(_layer_share(bright, dark, max(3, round(_SCALP_AND_SKULL_MM / spacing[axis]))))
    return sorted(shares)[-3]


def _rays(image: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """For each of the six sides, its axis and (rays, depth) voxels that enter through the middle of that side."""
    for axis in range(3):
        lattice = [slice(size // 4, size - size // 4, max(1, size // _SAMPLES_A_SIDE)) for size in image.shape]
        lattice[axis] = slice(None)
        rays = np.moveaxis(image[tuple(lattice)], axis, -1).reshape(-1, image.shape[axis])
        yield from ((axis, rays), (axis, rays[:, ::-1]))


def _layer_share(bright: np.ndarray, dark: np.ndarray, depth: int) -> float:
    """The largest share of rays that are dark between two bright layers, at any one depth below their surface."""
    below = np.minimum(bright.argmax(axis=1, keepdims=True) + np.arange(depth), bright.shape[1] - 1)
    bright, dark = np.take_along_axis(bright, below, axis=1), np.take_along_axis(dark, below, axis=1)
    bright_further_in = np.logical_or.accumulate(bright[:, ::-1], axis=1)[:, ::-1]
    return float((dark & bright_further_in).mean(axis=0).max())


def _has_noisy_air(image: np.ndarray) -> bool:
    """Whether the corners, which are empty around a bare brain, are instead dark."""
    sample = _sample(image)
    corners = sample[np.ix_(*(np.r_[: size // 10 + 1, -(size // 10) - 1 : 0] for size in sample.shape))]
    air, floor, tissue = corners[corners != 0], _no_signal(sample), np.median(_centre(sample))
    return air.size > corners.size / 4 and bool(np.percentile(air, 90) < floor + _AIR * (tissue - floor))


def _no_signal(sample: np.ndarray) -> float:
    """Zero, unless the scan is z-scored and its darkest voxels are negative."""
    return min(float(np.percentile(sample[sample != 0], 1)), 0.0)


def _centre(sample: np.ndarray) -> np.ndarray:
    """The non-zero values in the middle, which are tissue even when most voxels are air."""
    centre = sample[tuple(slice(size // 4, size - size // 4) for size in sample.shape)]
    return centre[centre != 0]


def _sample(image: np.ndarray) -> np.ndarray:
    return image[tuple(slice(None, None, max(1, size // _SAMPLES_A_SIDE)) for size in image.shape)]
