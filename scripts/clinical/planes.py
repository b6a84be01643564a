"""Planes through an aligned exam, with the bone and scalp next to the brain, for the report to draw."""

import numpy as np
from nibabel import affines
from scipy import ndimage

from ..brats import VIEW_AXES
from ..cases import Grid
from .volumes import Volume

_PIXELS = 200
_MARGIN_MM = 14


def planes_to_check(scans: dict[str, Volume], brain: Volume) -> dict[str, np.ndarray]:
    """(views, rows, columns) through the middle of the 1 mm mask `brain`, for each scan and for "brain".

    The RAS axes run towards the top left. All that is far from the brain is 0, so that no face is shown.
    """
    centre = affines.apply_affine(brain.affine, (np.array(brain.voxels.shape) - 1) / 2)
    pixel_mm = (max(brain.voxels.shape) + 2 * _MARGIN_MM) / _PIXELS
    shapes = [np.where(np.arange(3) == axis, 1, _PIXELS) for axis in VIEW_AXES.values()]
    grids = [
        Grid(tuple(shape.tolist()), affines.from_matvec(-pixel_mm * np.eye(3), centre + (shape - 1) / 2 * pixel_mm))
        for shape in shapes
    ]

    def planes(volume: Volume) -> np.ndarray:
        return np.stack([volume.on(grid).squeeze().T for grid in grids])

    outline = planes(brain) > 0.5
    near = np.stack([ndimage.distance_transform_edt(~each) * pixel_mm < _MARGIN_MM for each in outline])
    return {**{name: planes(scan) * near for name, scan in scans.items()}, "brain": outline}
