"""Volumes in world space: reading one from any source, and resampling it with ITK."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from nibabel import affines

from ..boxes import Box
from ..cases import Grid, Source
from ..cases.formats import read_header, read_voxels
from ..cases.scan import require_volume
from .dicom_pixels import read_series

UNMOVED = np.eye(4)


@dataclass(frozen=True, eq=False)
class Volume:
    """(X, Y, Z) `voxels`, and the 4x4 `affine` that takes their index to RAS mm."""

    voxels: np.ndarray
    affine: np.ndarray

    @property
    def grid(self) -> Grid:
        """Where the voxels lie."""
        return Grid(self.voxels.shape, self.affine)

    @property
    def support(self) -> "Volume":
        """True where the voxels are not 0."""
        return Volume(self.voxels != 0, self.affine)

    @property
    def millilitres(self) -> float:
        """The volume of the voxels that are not 0."""
        return np.count_nonzero(self.voxels) * abs(float(np.linalg.det(self.affine))) / 1000

    def moved(self, motion: np.ndarray) -> "Volume":
        """The same voxels, carried to other places by a 4x4 matrix in RAS mm."""
        return Volume(self.voxels, motion @ self.affine)

    def on(self, grid: Grid) -> np.ndarray:
        """The float32 values at the voxels of `grid`: interpolated linearly, and 0 outside this volume."""
        import SimpleITK as sitk

        resampled = sitk.Resample(
            self.as_itk(), grid.shape, sitk.Transform(), sitk.sitkLinear, *_itk_place(grid.affine)
        )
        return sitk.GetArrayFromImage(resampled).T

    def as_itk(self) -> Any:
        """A float32 SimpleITK image. Its world is RAS, which matters to nothing but files."""
        import SimpleITK as sitk

        image = sitk.GetImageFromArray(np.ascontiguousarray(self.voxels.T, np.float32))
        origin, spacing, direction = _itk_place(self.affine)
        image.SetOrigin(origin)
        image.SetSpacing(spacing)
        image.SetDirection(direction)
        return image


def box_grid(grid: Grid, box: Box, spacing_mm: float | None = None) -> Grid:
    """A grid with the axes of `grid` that fills exactly its `box`: with the same voxels, or as near `spacing_mm`."""
    starts, sizes = np.array([(side.start, side.stop - side.start) for side in box]).T
    shape = sizes if spacing_mm is None else np.maximum(np.round(sizes * grid.spacing / spacing_mm), 1).astype(int)
    scale = sizes / shape
    return Grid(tuple(shape.tolist()), grid.affine @ affines.from_matvec(np.diag(scale), starts + (scale - 1) / 2))


def read_source(source: Source) -> tuple[Grid, np.ndarray, list[str]]:
    """The grid of a file or a DICOM series, its (X, Y, Z) values, and warnings."""
    if source.slices:
        return read_series(source)
    header = read_header(source.path)
    require_volume(source, header)
    voxels = read_voxels(source.path, header)[..., source.channel or 0]
    return header.grid, voxels, [f"{source.path}: {header.doubt}."] if header.doubt else []


def _itk_place(affine: np.ndarray) -> tuple[list[float], list[float], list[float]]:
    """Origin, spacing and direction."""
    spacing = affines.voxel_sizes(affine)
    return affine[:3, 3].tolist(), spacing.tolist(), (affine[:3, :3] / spacing).ravel().tolist()
