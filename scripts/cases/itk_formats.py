"""MetaImage and NRRD files. ITK takes seconds and hundreds of MB to load, so it is imported only here, on demand."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from .grid import Grid
from .header import Header

_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])


def read_header(path: Path) -> Header:
    reader = _reader_for(path)
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    sizes = [reader.GetDimensions(axis) for axis in range(reader.GetNumberOfDimensions())]
    if len(sizes) < 3:
        raise ValueError(f"it has {len(sizes)} dimensions, not 3")
    affine = np.eye(4)
    for axis in range(3):
        affine[:3, axis] = np.multiply(reader.GetDirection(axis)[:3], reader.GetSpacing(axis))
        affine[axis, 3] = reader.GetOrigin(axis)
    return Header(Grid(tuple(sizes[:3]), _LPS_TO_RAS @ affine), math.prod(sizes[3:]) * reader.GetNumberOfComponents())


def read_voxels(path: Path, header: Header) -> np.ndarray:
    """(X, Y, Z, volumes), of the stored type."""
    import itk

    image = itk.imread(str(path), imageio=_reader_for(path))
    voxels = itk.array_from_image(image)
    if image.GetNumberOfComponentsPerPixel() > 1:
        voxels = np.moveaxis(voxels, -1, 0)
    return voxels.reshape(header.volumes, *header.grid.shape[::-1]).T


def _reader_for(path: Path) -> Any:
    import itk

    return (itk.MetaImageIO if path.suffix.lower() == ".mha" else itk.NrrdImageIO).New()
