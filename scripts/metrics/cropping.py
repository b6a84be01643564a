"""Cutting two volumes down to the part that matters for their scores."""

import numpy as np

from ..boxes import Box, bounding_box


def crop_together(prediction: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two volumes of one shape, cut to the smallest box around the non-zero voxels of both, in C order."""
    if prediction.shape != truth.shape:
        raise ValueError(f"The prediction's shape {prediction.shape} differs from the truth's {truth.shape}.")
    # One box each, since combining whole volumes is slow when one is in C order and the other in Fortran order.
    box = enclosing_box([bounding_box(volume.astype(bool, copy=False)) for volume in (prediction, truth)])
    return np.ascontiguousarray(prediction[box]), np.ascontiguousarray(truth[box])


def enclosing_box(boxes: list[Box]) -> Box:
    """The smallest box around one or more boxes, of which the empty ones do not count."""
    filled = [box for box in boxes if box[0].stop > box[0].start] or boxes
    return tuple(
        slice(min(side.start for side in sides), max(side.stop for side in sides))
        for sides in zip(*filled, strict=True)
    )
