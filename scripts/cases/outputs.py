"""Writing masks and maps on the input's grid, and knowing them again."""

from pathlib import Path

import numpy as np
from isal import isal_zlib

from ..brats import from_tissues
from ..errors import GliofuseError
from ..files import write_whole
from . import nifti
from .formats import read_header, read_voxels
from .grid import Grid
from .header import MAP, Tag
from .schemes import require_scheme


def write_mask(path: Path, tissues: np.ndarray, grid: Grid, scheme: str) -> None:
    """Write an (X, Y, Z) tissue map on `grid` as uint8 NIfTI, with the values of `scheme`, which the header names."""
    require_scheme(scheme, "The output scheme")
    _write(path, from_tissues(tissues, scheme), grid, scheme)


def write_map(path: Path, values: np.ndarray, grid: Grid) -> None:
    """Write (X, Y, Z) or (X, Y, Z, C) values on `grid` as float32 NIfTI."""
    _write(path, values.astype(np.float32, copy=False), grid, MAP)


def is_untouched_output(path: Path) -> bool:
    """Whether gliofuse wrote this file and nobody has changed a voxel since. An edited copy may keep the tag."""
    try:
        header = read_header(path)
        return header.tag is not None and header.tag.checksum == _checksum(read_voxels(path, header))
    except GliofuseError:
        return False


def _write(path: Path, voxels: np.ndarray, grid: Grid, content: str) -> None:
    if voxels.shape[:3] != tuple(grid.shape):
        raise ValueError(f"Voxels of shape {voxels.shape} do not lie on a grid of shape {grid.shape}.")
    voxels = np.asfortranarray(voxels)
    write_whole(path, nifti.encode(path, voxels, grid, Tag(content, _checksum(voxels))))


def _checksum(voxels: np.ndarray) -> int:
    return isal_zlib.crc32(voxels.ravel("F").data)
