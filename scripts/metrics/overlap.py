"""Scores that count the voxels of two boolean masks of one shape. Two empty masks score 1; one empty mask scores 0."""

import numpy as np


def dice(prediction: np.ndarray, truth: np.ndarray) -> float:
    """Twice the shared voxels, over the voxels of both masks."""
    total = _count(prediction) + _count(truth)
    return 2 * _count(prediction & truth) / total if total else 1.0


def sensitivity(prediction: np.ndarray, truth: np.ndarray) -> float:
    """The share of the truth that was predicted."""
    return _share_covered(truth, by=prediction)


def precision(prediction: np.ndarray, truth: np.ndarray) -> float:
    """The share of the prediction that is true."""
    return _share_covered(prediction, by=truth)


def _share_covered(mask: np.ndarray, by: np.ndarray) -> float:
    return _count(mask & by) / _count(mask) if mask.any() else float(not by.any())


def _count(mask: np.ndarray) -> int:
    return int(np.count_nonzero(mask))
