"""The two variants of the 95th-percentile Hausdorff distance, in mm, between non-empty boolean (X, Y, Z) masks."""

import numpy as np
import scipy

from .surfaces import Spacing, surface_cells, surface_voxels

VOXELS_PER_QUERY = 30
"""A distance transform gets through about this many voxels in the time of one far query of a k-d tree."""


def pooled_hd95(prediction: np.ndarray, truth: np.ndarray, spacing: Spacing) -> float:
    """The interpolated 95th percentile of the distances between surface voxels, both directions in one list."""
    predicted, true = surface_voxels(prediction), surface_voxels(truth)
    distances = [_distances(predicted, true, spacing), _distances(true, predicted, spacing)]
    return float(np.percentile(np.concatenate(distances), 95))


def area_hd95(prediction: np.ndarray, truth: np.ndarray, spacing: Spacing) -> float:
    """The distance within which 95 % of each surface's area lies from the other surface."""
    (predicted, predicted_areas), (true, true_areas) = surface_cells(prediction, spacing), surface_cells(truth, spacing)
    return max(
        _weighted_95th_percentile(_distances(predicted, true, spacing), predicted_areas),
        _weighted_95th_percentile(_distances(true, predicted, spacing), true_areas),
    )


def _weighted_95th_percentile(distances: np.ndarray, areas: np.ndarray) -> float:
    order = np.argsort(distances)
    covered = np.cumsum(areas[order])
    # Without the tolerance, rounding would decide whether exactly 95 % has been reached.
    return float(distances[order[np.searchsorted(covered, (0.95 - 1e-10) * covered[-1])]])


def _distances(source: np.ndarray, target: np.ndarray, spacing: Spacing) -> np.ndarray:
    """From each element of the mask `source`, in C order, to the nearest element of the mask `target`."""
    sources = np.flatnonzero(source)
    apart = ~target.ravel()[sources]
    if np.count_nonzero(apart) * VOXELS_PER_QUERY > source.size:
        return scipy.ndimage.distance_transform_edt(~target, spacing)[source]

    def positions(indices: np.ndarray) -> np.ndarray:
        return np.column_stack(np.unravel_index(indices, source.shape)) * np.asarray(spacing, float)

    tree = scipy.spatial.KDTree(positions(np.flatnonzero(target)), leafsize=32, balanced_tree=False)
    distances = np.zeros(len(sources))
    distances[apart] = tree.query(positions(sources[apart]))[0]
    return distances
