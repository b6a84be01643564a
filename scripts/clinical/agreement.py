"""Whether two scans show the same anatomy in the same place. An optimiser always stops somewhere, right or wrong."""

import numpy as np
from nibabel import affines
from scipy import ndimage, stats

from .volumes import Volume

SHIFT_MM = 5
_BLUR_MM = 2.5
_RIM_VOXELS = 3
_BINS = 16
_SAMPLES = 40_000


def agreement(fixed: Volume, moving: Volume, region: Volume) -> tuple[float, float]:
    """The mutual information of the scans' detail in nats, and its sharpness.

    That is its ratio to the most that a shift of `SHIFT_MM` along an axis leaves. Aligned scans lose much by any
    shift, and for others it is near 1. The mask `region`, on the grid of `fixed`, should lie well inside the brain,
    because any two brains agree in their outline.
    """
    inside = np.argwhere(region.voxels)
    inside = inside[:: len(inside) // _SAMPLES + 1]
    places, values = affines.apply_affine(fixed.affine, inside), _detail(fixed)[tuple(inside.T)]
    detail = _detail(moving)

    def information(shift: np.ndarray) -> float:
        indices = affines.apply_affine(np.linalg.inv(moving.affine), places + shift)
        others = ndimage.map_coordinates(detail, indices.T, order=1)
        return _mutual_information(values[others != 0], others[others != 0])

    shifted = max(information(sign * SHIFT_MM * axis) for axis in np.eye(3) for sign in (-1, 1))
    here = information(np.zeros(3))
    return here, here / shifted if shifted > 0 else 0.0


def _detail(scan: Volume) -> np.ndarray:
    """The scan less its blurred self, and 0 on its rim. A large tumour or a bias field would agree even if shifted."""
    within = ndimage.binary_erosion(scan.voxels != 0, iterations=_RIM_VOXELS).astype(np.float32)
    sigma = _BLUR_MM / np.array(scan.grid.spacing)
    blurred, weight = (ndimage.gaussian_filter(each, sigma, truncate=2) for each in (scan.voxels * within, within))
    return (scan.voxels - blurred / np.maximum(weight, 1e-3)) * within


def _mutual_information(a: np.ndarray, b: np.ndarray) -> float:
    """In nats, over bins of equal counts."""
    if a.size < _BINS**2:
        return 0.0
    joint, *_ = np.histogram2d(stats.rankdata(a), stats.rankdata(b), _BINS)
    return float(stats.entropy(joint.sum(0)) + stats.entropy(joint.sum(1)) - stats.entropy(joint.ravel()))
