"""NIfTI files: nibabel for the header, and ISA-L's gzip, which is several times as fast as zlib's, for the voxels."""

import math
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip

from .grid import Grid
from .header import Header, Tag, parse_tag

_PLACEMENT = (
    *("pixdim", "xyzt_units", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)
_SPACE_UNIT_BITS = 0b111
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
_CHUNK_BYTES = 2**20


def read_header(path: Path) -> Header:
    image: Any = nib.load(path)
    header, shape = image.header, (*map(int, image.shape), 1, 1)
    if header.get_data_dtype().kind not in "iuf":
        raise ValueError(f"its voxels are {header.get_value_label('datatype')}, not real numbers")
    scale = _MM_PER_UNIT.get(int(header["xyzt_units"]) & _SPACE_UNIT_BITS, 1.0)
    affine = np.diag([scale, scale, scale, 1]) @ image.affine
    grid = Grid(shape[:3], affine, {field: header[field].copy() for field in _PLACEMENT})
    return Header(grid, math.prod(shape[3:]), parse_tag(header["descrip"].item().decode("latin-1")), _doubt(header))


def read_voxels(path: Path, header: Header) -> np.ndarray:
    """(X, Y, Z, volumes) in Fortran order: of the stored type, or float32 where the header scales the values."""
    stored = nib.load(path).dataobj  # type: ignore[attr-defined]
    voxels = np.empty(math.prod(header.grid.shape) * header.volumes, stored.dtype)
    content = voxels.view(np.uint8).data
    with igzip.open(path) if _is_gzip(path) else path.open("rb") as file:
        file.seek(stored.offset)
        if file.readinto(content) < len(content):
            raise EOFError("it ends before its last voxel")
        while file.read(_CHUNK_BYTES):  # gzip compares its checksum only at the end.
            pass
    if (stored.slope, stored.inter) != (1, 0):
        voxels = voxels.astype(np.float32)
        voxels *= stored.slope
        voxels += stored.inter
    return voxels.reshape((*header.grid.shape, header.volumes), order="F")


def encode(path: Path, voxels: np.ndarray, grid: Grid, tag: Tag) -> bytes:
    """The content of the file `path` for (X, Y, Z) or (X, Y, Z, C) voxels on `grid`. It holds no time or name."""
    header = nib.Nifti1Header()
    header.set_data_shape(voxels.shape)
    header.set_data_dtype(voxels.dtype)
    if grid.nifti_fields is None:
        header.set_qform(grid.affine, "scanner")
        header.set_sform(grid.affine, "scanner")
        header.set_xyzt_units("mm")
    else:
        for field, value in grid.nifti_fields.items():
            header[field] = value
        header["pixdim"][4:] = 1
        header["xyzt_units"] = int(header["xyzt_units"]) & _SPACE_UNIT_BITS
    header["descrip"] = str(tag)
    header["vox_offset"] = header.single_vox_offset
    content = b"".join([header.binaryblock.ljust(header.single_vox_offset, b"\0"), voxels.ravel("F").data])
    return igzip.compress(content, 1, mtime=0) if _is_gzip(path) else content


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _doubt(header: nib.Nifti1Header) -> str | None:
    if not header["qform_code"] and not header["sform_code"]:
        return "its header gives no orientation, so the axes were taken to run left, anterior and superior"
    if (
        header["qform_code"]
        and header["sform_code"]
        and not np.allclose(header.get_qform(), header.get_sform(), atol=1)
    ):
        return "its qform and its sform disagree, and the sform was used"
    return None
