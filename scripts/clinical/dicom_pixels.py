"""Reading a DICOM series' voxels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..cases import Grid, Source
from ..errors import GliofuseError
from .dicom_files import DicomSlice, read_slices
from .privacy import discreetly
from .series import grid_of, in_order

_UNDEFINED_LENGTH = 0xFFFFFFFF


def read_series(source: Source) -> tuple[Grid, np.ndarray, list[str]]:
    """The grid, the rescaled (columns, rows, slices) values, and warnings."""
    files = {path: slices_in(source, path) for path in source.slices}
    slices = in_order([each for members in files.values() for each in members])
    grid = grid_of(source, slices)
    frames = {path: _frames_of(source, members) for path, members in files.items()}
    return grid, np.stack([frames[each.path][each.frame] for each in slices]).T, _numbering_notes(source, slices)


def slices_in(source: Source, path: Path) -> list[DicomSlice]:
    """Those in one of the series' files, as they are stored."""
    if slices := read_slices(path):
        return slices
    raise _damaged(source, path)


def _frames_of(source: Source, slices: Sequence[DicomSlice]) -> np.ndarray:
    """(frames, rows, columns) of the file that holds `slices`."""
    try:
        return _decoded(slices).reshape(len(slices), *map(int, slices[0].size[::-1]))
    except (AttributeError, EOFError, OSError, RuntimeError, TypeError, ValueError):
        raise _damaged(source, slices[0].path) from None


def _decoded(slices: Sequence[DicomSlice]) -> np.ndarray:
    """ITK knows every common compression. But it rescales all frames alike, and refuses a slice spacing of 0."""
    import SimpleITK as sitk

    with discreetly():
        import pydicom

        file = pydicom.dcmread(slices[0].path, force=True)
        stored: Any = file.get_item("PixelData")
        is_plain = file.file_meta.get("TransferSyntaxUID") in pydicom.uid.UncompressedTransferSyntaxes
        if is_plain and file.PhotometricInterpretation == "MONOCHROME2":
            slopes, intercepts = np.array([each.rescale for each in slices], np.float32).T[..., None, None]
            return (file.pixel_array * slopes + intercepts).astype(np.float32, copy=False)
    # ITK would fill up a truncated file.
    is_truncated = stored is None or len(stored.value) < stored.length < _UNDEFINED_LENGTH
    if is_truncated or len({each.rescale for each in slices}) > 1:
        raise ValueError
    return sitk.GetArrayFromImage(sitk.ReadImage(str(slices[0].path), sitk.sitkFloat32, "GDCMImageIO"))


def _damaged(source: Source, path: Path) -> GliofuseError:
    return GliofuseError(
        f"{source}: file {source.slices.index(path) + 1} of {len(source.slices)} is truncated, or its pixels cannot "
        "be decoded. Export the series again, uncompressed."
    )


def _numbering_notes(source: Source, slices: Sequence[DicomSlice]) -> list[str]:
    """Only a hint, since some scanners count through echoes or through the whole exam."""
    numbers = np.array([each.instance_number for each in slices])
    if slices[0].frames == 1 and 1 < numbers.min() < len(slices) and np.ptp(numbers) < len(slices):
        return [f"{source}: its slices are numbered from {numbers.min():.0f}. Check that the first are not missing."]
    return []
