"""Reading an image file of any format, with every way that this can fail put in the user's terms."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from ..errors import GliofuseError
from . import itk_formats, nifti
from .grid import require_sane_grid
from .header import Header
from .names import IMAGE_SUFFIXES, is_image, is_nifti

MAX_VOLUMES = 8

_LFS_POINTER = b"version https://git-lfs"
_DAMAGE: Any = (
    *(OSError, EOFError, ValueError, RuntimeError),
    *(zlib.error, isal_zlib.error, ImageFileError, HeaderDataError),
)


def require_file(path: Path) -> None:
    """Refuse a path that cannot hold an image, without opening it."""
    if path.is_dir():
        raise GliofuseError(f"{path}: is a folder, not an image file. Put the file that it holds in its place.")
    if not path.is_file():
        found = f"is a link to {path.readlink()}, which is missing" if path.is_symlink() else "there is no such file"
        raise GliofuseError(f"{path}: {found}. Check the path.")
    if not is_image(path):
        raise GliofuseError(f"{path}: is not in a format that is read ({', '.join(IMAGE_SUFFIXES)}). Convert it.")


def read_header(path: Path) -> Header:
    """The header of an image file whose grid is within the limits."""
    with _explaining(path):
        require_file(path)
        with path.open("rb") as file:
            if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
                raise GliofuseError(f"{path}: is a Git LFS pointer, not the image. Fetch that with `git lfs pull`.")
        header = (nifti if is_nifti(path) else itk_formats).read_header(path)
    require_sane_grid(path, header.grid)
    return header


def read_voxels(path: Path, header: Header) -> np.ndarray:
    """All of a file's values as (X, Y, Z, volumes), in its own axis order and usually in its own type."""
    if not 1 <= header.volumes <= MAX_VOLUMES:
        raise GliofuseError(
            f"{path}: holds {header.volumes} volumes, and the limit is {MAX_VOLUMES}. Save each sequence as a file."
        )
    with _explaining(path):
        return (nifti if is_nifti(path) else itk_formats).read_voxels(path, header)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise GliofuseError(f"{path}: may not be read by this user. Check its permissions.") from error
    except _DAMAGE as error:
        # ITK's messages run to many lines, and end with the state of errno.
        cause = next((line for line in str(error).splitlines()[::-1] if line and not line.startswith("Reason")), "")
        raise GliofuseError(
            f"{path}: is damaged, truncated or not what its suffix says ({cause}). Download or convert it again."
        ) from error
