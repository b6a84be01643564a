"""MetaImage and NRRD files. ITK takes seconds and hundreds of MB to load, so it is imported only here, on demand."""

import math
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from .grid import Grid
from .header import Header

_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS
_META_IMAGE_MARKS = (rb"ElementDataFile *= *LOCAL\r?\n", rb"CompressedData *= *T")
_NRRD_MARKS = (rb"\n\r?\n", rb"\nencoding: *gz")


def read_header(path: Path) -> Header:
    reader = _opened(path)
    sizes = [reader.GetDimensions(axis) for axis in range(reader.GetNumberOfDimensions())]
    if len(sizes) not in (3, 4):
        raise ValueError(f"it has {len(sizes)} dimensions, not 3 or 4")
    affine = np.eye(4)
    for axis in range(3):
        affine[:3, axis] = np.multiply(reader.GetDirection(axis)[:3], reader.GetSpacing(axis))
        affine[axis, 3] = reader.GetOrigin(axis)
    return Header(Grid(tuple(sizes[:3]), _LPS_TO_RAS @ affine), math.prod(sizes[3:]) * reader.GetNumberOfComponents())


def read_voxels(path: Path, header: Header) -> np.ndarray:
    """(X, Y, Z, volumes) as float32, since ITK has no Python images for several stored types."""
    import itk

    _require_intact_stream(path, header)
    reader = _opened(path)
    kind = itk.VectorImage if reader.GetNumberOfComponents() > 1 else itk.Image
    source = itk.ImageFileReader[kind[itk.F, reader.GetNumberOfDimensions()]].New(FileName=str(path), ImageIO=reader)
    source.Update()
    voxels = itk.array_from_image(source.GetOutput())
    if reader.GetNumberOfComponents() > 1:
        voxels = np.moveaxis(voxels, -1, 0)
    return voxels.reshape(header.volumes, *header.grid.shape[::-1]).T


def _opened(path: Path) -> Any:
    import itk

    reader = (itk.MetaImageIO if _is_meta_image(path) else itk.NrrdImageIO).New()
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    return reader


def _is_meta_image(path: Path) -> bool:
    return path.suffix.lower() == ".mha"


def _require_intact_stream(path: Path, header: Header) -> None:
    """ITK returns wrong voxels, and no error, when compressed data are damaged in the middle."""
    end_of_header, compressed = _META_IMAGE_MARKS if _is_meta_image(path) else _NRRD_MARKS
    fields, *stream = re.split(end_of_header, path.read_bytes(), maxsplit=1, flags=re.I)
    if stream and re.search(compressed, fields, re.I):
        decompressor = zlib.decompressobj(_ZLIB_OR_GZIP)
        decompressor.decompress(stream[0], max_length=math.prod(header.grid.shape) * header.volumes * 8 + 1)
        if not decompressor.eof:
            raise EOFError("its compressed voxels do not end where they should")
