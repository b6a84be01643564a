"""Where a file's voxels lie in the world, and whether two files agree on that."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from nibabel import affines, orientations

from ..errors import GliofuseError

MAX_VOXELS = 2**28
"""In one volume as stored: 640 x 640 x 640 fits."""
MAX_RESAMPLED_VOXELS = 512**3
MAX_SIDE_MM = 1000
MIN_SPACING_MM = 0.05
TOLERANCE_MM = 0.05
"""How far apart two files may put a voxel: above the rounding of headers, far below a misregistration."""


class GridMismatchError(GliofuseError):
    """Two files that should share a grid do not."""


@dataclass(frozen=True, eq=False)
class Grid:
    """`shape` is (X, Y, Z) in the file's own axis order, and the 4x4 `affine` takes a voxel index to RAS mm."""

    shape: tuple[int, ...]
    affine: np.ndarray
    nifti_fields: dict[str, np.ndarray] | None = None
    """A NIfTI file's qform and sform as stored, so that every reader places an output as it places the input."""

    @property
    def spacing(self) -> tuple[float, ...]:
        """The voxel's size in mm along (X, Y, Z)."""
        return tuple(affines.voxel_sizes(self.affine).tolist())

    def __str__(self) -> str:
        origin = ", ".join(f"{at + 0:.6g}" for at in self.affine[:3, 3])
        axes = "".join(code or "?" for code in orientations.aff2axcodes(self.affine))
        return f"{_times(self.shape)} voxels of {_times(self.spacing)} mm, {axes}, origin ({origin})"


def require_sane_grid(path: Path, grid: Grid) -> None:
    """Refuse a grid that no head scan has. This needs only the header, so nothing is allocated for such a file."""
    if min(grid.shape) < 2:
        raise GliofuseError(f"{path}: has {_times(grid.shape)} voxels, but a 3D volume is needed. Stack the slices.")
    if math.prod(grid.shape) > MAX_VOXELS:
        raise GliofuseError(
            f"{path}: its header claims {_times(grid.shape)} voxels, and the limit is {MAX_VOXELS:,} in all. "
            "If the header is right, crop the scan or resample it to 1 mm."
        )
    if not np.isfinite(grid.affine).all() or abs(np.linalg.det(grid.affine)) <= 0.1 * math.prod(grid.spacing):
        raise GliofuseError(
            f"{path}: its affine {grid.affine[:3].tolist()} does not span three dimensions. Convert the scan again."
        )
    sides = np.multiply(grid.shape, grid.spacing)
    if sides.max() > MAX_SIDE_MM or sides.prod() > MAX_RESAMPLED_VOXELS or min(grid.spacing) < MIN_SPACING_MM:
        raise GliofuseError(
            f"{path}: {grid} covers {_times(tuple(sides))} mm. The limits are {MAX_SIDE_MM} mm a side, "
            f"{MAX_RESAMPLED_VOXELS:,} voxels at 1 mm, and voxels of at least {MIN_SPACING_MM} mm. "
            "Correct the voxel size or its unit in the header, or crop the scan to the head."
        )


def require_same_grid(a_path: Path, a_grid: Grid, b_path: Path, b_grid: Grid) -> None:
    """Refuse two files unless each voxel index means the same place in both."""
    if a_grid.shape != b_grid.shape or _distance(a_grid, b_grid) > TOLERANCE_MM:
        raise _mismatch(a_path, a_grid, b_path, b_grid)


def reorientation(path: Path, grid: Grid, target_name: Path | str, target: Grid) -> np.ndarray:
    """The swaps and flips of axes, for nibabel's `apply_orientation`, that put the voxels of `grid` on `target`.

    Grids that differ in more than that are refused.
    """
    turn = orientations.io_orientation(np.linalg.inv(target.affine) @ grid.affine)
    shape = tuple(grid.shape[axis] for axis in np.argsort(turn[:, 0]))
    turned = Grid(shape, grid.affine @ orientations.inv_ornt_aff(turn, grid.shape))
    if turned.shape != target.shape or _distance(turned, target) > TOLERANCE_MM:
        raise _mismatch(path, grid, target_name, target)
    return turn


def _distance(a: Grid, b: Grid) -> float:
    """The largest distance in mm between the places that the two grids give to one index."""
    corners = np.array(list(itertools.product(*((0, size - 1) for size in a.shape))))
    offsets = affines.apply_affine(a.affine, corners) - affines.apply_affine(b.affine, corners)
    return float(np.linalg.norm(offsets, axis=1).max())


def _mismatch(a_path: Path, a: Grid, b_path: Path | str, b: Grid) -> GridMismatchError:
    apart = f" The same voxel lies up to {_distance(a, b):.3g} mm apart." if a.shape == b.shape else ""
    return GridMismatchError(
        f"Two files are on different grids: {a_path} has {a}, but {b_path} has {b}.{apart} "
        "Register and resample one to the other; for labels, with nearest-neighbour interpolation."
    )


def _times(numbers: tuple[float, ...]) -> str:
    return "x".join(f"{number:.6g}" for number in numbers)
