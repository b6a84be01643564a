"""Whether two scans show the same anatomy in the same place. An optimiser always stops somewhere, right or wrong."""

import numpy as np
from nibabel import affines
from scipy import ndimage, stats

from .volumes import Volume

SHIFT_MM = 5
_BINS = 16
_SAMPLES = 40_000


def agreement(fixed: Volume, moving: Volume, region: Volume) -> tuple[float, float]:
    """The mutual information of two scans' `detail` in nats, and its sharpness.

    That is its ratio to the most that a shift of `SHIFT_MM` along an axis leaves. Aligned scans lose much by any
    shift, and for others it is near 1. The mask `region`, on the grid of `fixed`, should lie well inside the brain,
    because any two brains agree in their outline.
    """
    inside = np.argwhere(region.voxels)
    inside = inside[:: len(inside) // _SAMPLES + 1]
    places, values = affines.apply_affine(fixed.affine, inside), fixed.voxels[tuple(inside.T)]

    def information(shift: np.ndarray) -> float:
        indices = affines.apply_affine(np.linalg.inv(moving.affine), places + shift)
        others = ndimage.map_coordinates(moving.voxels, indices.T, order=1)
        return _mutual_information(values[others != 0], others[others != 0])

    shifted = max(information(sign * SHIFT_MM * axis) for axis in np.eye(3) for sign in (-1, 1))
    here = information(np.zeros(3))
    return here, here / shifted if shifted > 0 else 0.0


def _mutual_information(a: np.ndarray, b: np.ndarray) -> float:
    """In nats, over bins of equal counts."""
    if a.size < _BINS**2:
        return 0.0
    joint, *_ = np.histogram2d(stats.rankdata(a), stats.rankdata(b), _BINS)
    return float(stats.entropy(joint.sum(0)) + stats.entropy(joint.sum(1)) - stats.entropy(joint.ravel()))
