"""Reading truths and predictions as tissue maps."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from nibabel.orientations import apply_orientation
from scipy import ndimage

from ..boxes import Box, bounding_box
from ..brats import SCHEMES, Tissue, to_tissues
from ..errors import GliofuseError
from .case import Case
from .formats import read_header, read_voxels
from .grid import Grid, reorientation
from .header import Header
from .names import parse, stem_of
from .outputs import is_untouched_output
from .schemes import require_scheme, require_values, truth_scheme, unknown_scheme

_ROUNDING = 0.01
"""How far from a whole number a label may be after it was stored as a float or with a scale factor."""


@dataclass(frozen=True)
class Labels:
    """A uint8 (X, Y, Z) tissue map that fills `grid`, the scheme that its file was read in, and why that one."""

    tissues: np.ndarray
    grid: Grid
    scheme: str
    reason: str


def read_labels(path: Path, scheme: str | None = None) -> Labels:
    """A truth on its own grid. Without `scheme`, its header tag, a dataset.json or its name must tell the scheme."""
    return read_truth(Case(parse(stem_of(path)).prefix or path.absolute().parent.name, {}, path, scheme))


def read_truth(case: Case, grid: Grid | None = None) -> Labels:
    """The truth of `case` on `grid`, the grid of its scan, or else on the label file's own."""
    file = _LabelFile.read(case.require_label(), grid, str(case.images.get("t1c", "the scan")))
    return file.labels(*truth_scheme(case, file.header, file.values), "--label_scheme")


def read_prediction(path: Path, scheme: str | None, grid: Grid) -> Labels:
    """Any tool's mask on `grid`, its truth's. Our header tag gives the scheme, or else `scheme`; a name never does."""
    setting = "--prediction_scheme"
    require_scheme(scheme, setting)
    file = _LabelFile.read(path, grid, "its truth")
    tag = file.header.tag
    # A script that converts our mask to another scheme keeps the header: then the user knows better than the tag.
    if tag and tag.content in SCHEMES and (scheme in (None, tag.content) or is_untouched_output(path)):
        return file.labels(tag.content, "named in the file's header", setting)
    if scheme is None:
        raise unknown_scheme(path, file.values, setting)
    return file.labels(scheme, f"given with {setting}", setting)


def outer_tissue(tissues: np.ndarray) -> Tissue | None:
    """The commonest tissue on the outer surface of the tumour in an (X, Y, Z) tissue map; None without a tumour.

    That is nearly always oedema, so a cohort where it is mostly necrosis has its labels 1 and 2 swapped.
    """
    tumour = tissues[bounding_box(tissues)]
    if not tumour.size:
        return None
    solid = ndimage.binary_fill_holes(tumour)
    return Tissue(int(np.bincount(tumour[solid & ~ndimage.binary_erosion(solid)]).argmax()))


@dataclass(frozen=True)
class _LabelFile:
    """A label file's whole numbers within the `box` of `grid` that holds all but zeros, before they have a meaning."""

    path: Path
    header: Header
    grid: Grid
    box: Box
    numbers: np.ndarray
    values: set[int]

    @classmethod
    def read(cls, path: Path, grid: Grid | None, grid_name: str) -> "_LabelFile":
        header = read_header(path)
        if header.volumes != 1:
            raise GliofuseError(
                f"{path}: holds {header.volumes} volumes, but labels are one 3D volume with a value for each tissue. "
                "Merge the channels into one label map."
            )
        grid = grid or header.grid
        turn = reorientation(path, header.grid, grid_name, grid)
        voxels = apply_orientation(read_voxels(path, header)[..., 0], turn)
        box = bounding_box(voxels != 0)
        numbers = _whole_numbers(path, voxels[box])
        return cls(path, header, grid, box, numbers, {int(value) for value in np.unique(numbers[numbers != 0])})

    def labels(self, scheme: str, reason: str, setting: str) -> Labels:
        require_values(self.path, self.values, scheme, reason, setting)
        tissues = np.zeros(self.grid.shape, np.uint8, order="F")
        tissues[self.box] = to_tissues(self.numbers, scheme)
        return Labels(tissues, self.grid, scheme, reason)


def _whole_numbers(path: Path, voxels: np.ndarray) -> np.ndarray:
    if voxels.dtype.kind != "f":
        return voxels
    numbers = np.rint(voxels)
    with np.errstate(invalid="ignore"):
        strangers = voxels[~(np.abs(voxels - numbers) <= _ROUNDING)]
    if strangers.size:
        raise GliofuseError(
            f"{path}: holds the value {strangers[0]:g}, but labels are whole numbers. "
            "If it was resampled, do that again with nearest-neighbour interpolation."
        )
    return numbers
