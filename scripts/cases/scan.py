"""Reading a case's sequences onto one grid, cropped to the brain and checked."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from nibabel.orientations import apply_orientation

from ..boxes import Box
from ..brats import SEQUENCES
from ..errors import GliofuseError
from .background import brain_images, cut_out
from .case import Case, Source
from .formats import read_header, read_voxels
from .grid import Grid, reorientation
from .header import Header
from .skull import require_bare_brain, size_notes

_UNTURNED = [[0, 1], [1, 1], [2, 1]]
_USUAL_COVERAGE = 0.8


@dataclass(frozen=True)
class Scan:
    """A case's intensities.

    `box` is the brain's bounding box in `grid`. Each of `images` is float32, cropped to `box`, in the grid's axis
    order, and exactly 0 outside the brain. The clinical stage fills the box with voxels of 1 mm instead of the
    grid's own. `notes` tell the user what was assumed or mended.
    """

    grid: Grid
    box: Box
    images: dict[str, np.ndarray]
    notes: list[str]


def read_scan(case: Case, sequences: Sequence[str] = SEQUENCES) -> Scan:
    """Read `sequences` onto the grid of the T1c, or else of the first. A scan unfit for a network is refused."""
    if missing := [sequence for sequence in sequences if sequence not in case.images]:
        raise GliofuseError(f"{case.id} has no {' and no '.join(missing)}. The model needs {', '.join(sequences)}.")
    sources = {sequence: case.images[sequence] for sequence in sequences}
    reference = case.images.get("t1c", sources[sequences[0]]).path
    paths = list(dict.fromkeys(source.path for source in sources.values()))
    headers = {path: read_header(path) for path in {reference: None} | dict.fromkeys(paths)}
    grid = headers[reference].grid
    for source in sources.values():
        require_volume(source, headers[source.path])
    turns = {path: reorientation(path, headers[path].grid, reference, grid) for path in paths}

    cutouts, notes = {}, []
    for path in paths:
        voxels = apply_orientation(read_voxels(path, headers[path]), turns[path])
        for sequence, source in sources.items():
            if source.path == path:
                cutouts[sequence] = cut_out(source, voxels[..., source.channel or 0])
        if headers[path].doubt:
            notes.append(f"{path}: {headers[path].doubt}.")
        if turns[path].tolist() != _UNTURNED:
            notes.append(f"{path}: its axes were reordered or flipped to match {reference.name}.")

    box, images, mended = brain_images({sequence: cutouts[sequence] for sequence in sequences})
    for sequence, image in images.items():
        require_contrast(sources[sequence], image)
        require_bare_brain(sources[sequence], image, grid.spacing)
    require_distinct(sources, images)
    notes += mended + _coverage_notes(sources, images) + size_notes(case.id, images[sequences[0]], grid.spacing)
    return Scan(grid, box, images, notes)


def require_volume(source: Source, header: Header) -> None:
    """Refuse a file that lacks the one volume that `source` means."""
    if source.channel is None and header.volumes != 1:
        raise GliofuseError(
            f"{source}: holds {header.volumes} volumes, but one sequence is one 3D volume. Save the right one as a "
            "file of its own. A file with all sequences needs --channels, and a name that mentions none of them."
        )
    if source.channel is not None and source.channel >= header.volumes:
        raise GliofuseError(f"{source}: the file has only {header.volumes} volumes. Check --channels.")


def require_contrast(source: Source, image: np.ndarray) -> None:
    """Refuse an (X, Y, Z) image with one value throughout the brain."""
    # One slice nearly always settles it.
    for part in (image[..., image.shape[2] // 2], image):
        tissue = part[part != 0]
        if tissue.size and tissue.min() < tissue.max():
            return
    raise GliofuseError(
        f"{source}: is {tissue[0] if tissue.size else 0:g} throughout the brain, so it is a mask or empty, and not an "
        "MR image. Give the sequence itself."
    )


def _coverage_notes(sources: dict[str, Source], images: dict[str, np.ndarray]) -> list[str]:
    """A warning for each sequence that misses much of the brain that the others show."""
    filled = {sequence: image[::3, ::3, ::3] != 0 for sequence, image in images.items()}
    brain = np.count_nonzero(np.logical_or.reduce(list(filled.values())))
    return [
        f"{sources[sequence]}: covers only {count / brain:.0%} of the brain. Check its field of view and registration."
        for sequence, count in zip(filled, map(np.count_nonzero, filled.values()), strict=True)
        if count < _USUAL_COVERAGE * brain
    ]


def require_distinct(sources: dict[str, Source], images: dict[str, np.ndarray]) -> None:
    """Refuse (X, Y, Z) images of which two are equal."""
    for (a, a_image), (b, b_image) in itertools.combinations(images.items(), 2):
        middle = min(a_image.shape[2], b_image.shape[2]) // 2
        if np.array_equal(a_image[..., middle], b_image[..., middle]) and np.array_equal(a_image, b_image):
            raise GliofuseError(
                f"The {a} and the {b} are the same image: {sources[a]} and {sources[b]}. "
                "Replace the copy by the real sequence."
            )
