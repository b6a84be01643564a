"""The two definitions of a mask's surface. Whatever lies beyond the array is background."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import scipy

Spacing = Sequence[float] | np.ndarray
"""A voxel's size in mm along each of the three array axes."""

EMPTY_CELL, FULL_CELL = 0, 255


def surface_voxels(mask: np.ndarray) -> np.ndarray:
    """The voxels of a boolean (X, Y, Z) mask that one 6-neighbour erosion removes."""
    # Shifted views are many times faster than scipy's binary_erosion.
    surface, inner = mask.copy(), slice(1, -1)
    enclosed = mask[:-2, inner, inner] & mask[2:, inner, inner]
    enclosed &= mask[inner, :-2, inner] & mask[inner, 2:, inner]
    enclosed &= mask[inner, inner, :-2] & mask[inner, inner, 2:]
    surface[inner, inner, inner] &= ~enclosed
    return surface


def surface_cells(mask: np.ndarray, spacing: Spacing) -> tuple[np.ndarray, np.ndarray]:
    """The marching-cubes surface of a boolean (X, Y, Z) mask.

    A cell is the cube between the centres of 2x2x2 voxels. Returns the boolean (X+1, Y+1, Z+1) map of the cells that
    the surface crosses, and its area in mm² within each of those, in C order.
    """
    codes = np.pad(mask, 1).view(np.uint8)
    codes = codes[:, :, :-1] * 2 + codes[:, :, 1:]
    codes = codes[:, :-1] * 4 + codes[:, 1:]
    codes = codes[:-1] * 16 + codes[1:]
    crossed = (codes != EMPTY_CELL) & (codes != FULL_CELL)
    return crossed, cell_areas(spacing)[codes[crossed]]


def cell_areas(spacing: Spacing) -> np.ndarray:
    """The surface's area in mm² within each of the 256 kinds of cell, whose bits are its 2x2x2 voxels in C order."""
    voxel_face_areas = np.prod(spacing) / np.asarray(spacing, float)
    return np.linalg.norm(_triangles_by_code() * voxel_face_areas, axis=-1).sum(axis=-1)


@cache
def _triangles_by_code() -> np.ndarray:
    """The (256, 4, 3) area vectors of the four or fewer triangles in each kind of unit cell."""
    table = np.zeros((FULL_CELL + 1, 4, 3))
    for code in range(1, FULL_CELL):
        corners = np.unpackbits(np.uint8(code)).reshape(2, 2, 2)
        pieces, count = scipy.ndimage.label(corners if corners.sum() <= 4 else 1 - corners)
        triangles = np.concatenate([_largest_fan(_polygon_around(pieces == piece + 1)) for piece in range(count)])
        table[code, : len(triangles)] = triangles
    return table


def _polygon_around(corners: np.ndarray) -> np.ndarray:
    """The midpoints of the edges that leave some connected corners of a unit cell, walked from face to face."""
    midpoints = [start + np.eye(3)[axis] / 2 for axis in range(3) for start in np.argwhere(np.diff(corners, axis=axis))]
    polygon = [midpoints.pop()]
    while midpoints:
        shares_a_face = [((point == polygon[-1]) & (point != 0.5)).any() for point in midpoints]
        polygon.append(midpoints.pop(shares_a_face.index(True)))
    return np.array(polygon)


def _largest_fan(polygon: np.ndarray) -> np.ndarray:
    """The area vectors of a polygon's triangles. A bent polygon's fans differ; the BraTS scorer has the largest."""
    spokes = np.array([np.roll(polygon, -apex, axis=0) - polygon[apex] for apex in range(len(polygon))])
    fans = np.cross(spokes[:, 1:-1], spokes[:, 2:]) / 2
    return fans[np.linalg.norm(fans, axis=-1).sum(axis=-1).argmax()]
