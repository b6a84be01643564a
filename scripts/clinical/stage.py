"""From an exam's own scans to what a BraTS case is: aligned with the T1c, at 1 mm, and bare of the skull."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..boxes import bounding_box
from ..cases import Case, Grid, Scan, Source
from ..cases.background import brain_images, cut_out
from ..cases.grid import GridMismatchError, reorientation
from ..cases.scan import require_contrast, require_distinct
from ..cases.skull import LARGEST_BRAIN_ML, skull_sign
from ..errors import GliofuseError
from .alignment import Aligner
from .bias import without_bias
from .brain import GIVE_A_MASK, cut_off_notes, extract_brain, is_head, read_brain_mask
from .extras import require_package
from .planes import planes_to_check
from .recognition import late_t1_notes
from .registration import centre_of, rough_motion, size_of
from .volumes import UNMOVED, Volume, box_grid, read_source

_COVERAGE_TO_NOTE, _COVERAGE_TO_REFUSE = 0.93, 0.8


@dataclass(frozen=True)
class PreparedExam:
    """An exam that is ready for the network, and what a person needs to check that."""

    scan: Scan
    """Its images are at 1 mm already."""
    steps: dict[str, str]
    """What was taken and done, for each sequence and for "brain"."""
    motions: dict[str, np.ndarray]
    """For each registered sequence, the 4x4 matrix in RAS mm that carries it onto the T1c."""
    planes: dict[str, np.ndarray]
    """(views, rows, columns) through the brain's centre, for each aligned sequence with its skull and for "brain"."""


class _Native(NamedTuple):
    """A sequence as it was stored: its whole `grid`, and the part of that which is not background."""

    source: Source
    grid: Grid
    volume: Volume


def prepare_exam(
    case: Case, sequences: Sequence[str], register: str, strip_skull: bool, correct_bias: bool = False
) -> PreparedExam:
    """Align, strip and resample `sequences`. Whatever cannot be trusted is refused.

    Args:
        register: "always", "never", or "auto" for heads and for sequences on different grids.
        strip_skull: whether to strip even where no skull is recognised.
        correct_bias: whether to remove each sequence's bias field.
    """
    require_package("SimpleITK", f"{case.id}: aligning or stripping its sequences", "do that with other tools first")
    reference = "t1c" if "t1c" in case.images else sequences[0]
    notes = late_t1_notes(case.images)
    scans = {name: _read(case.images[name], notes) for name in dict.fromkeys([reference, *sequences])}
    require_distinct({n: scan.source for n, scan in scans.items()}, {n: s.volume.voxels for n, s in scans.items()})
    fixed = scans[reference]
    heads = [name for name, scan in scans.items() if strip_skull or is_head(scan.volume)]
    mask, owner, origin = _brain_mask(case, scans, heads, reference)
    notes += cut_off_notes(scans[owner].source, mask.on(scans[owner].grid) > 0.5) if owner != reference else []

    looks_prepared = not heads and _on_one_grid(scans, fixed)
    registering = register == "always" or (register == "auto" and not looks_prepared)
    movers = {name: scan for name, scan in scans.items() if registering and name != reference}
    motions = {name: rough_motion(fixed.volume, scan.volume) for name, scan in movers.items()}
    rough_mask = mask.moved(motions.get(owner, UNMOVED))
    _require_in_view(fixed, rough_mask, origin)
    if movers:
        aligner = Aligner(fixed.source, fixed.volume, rough_mask)
        motions = {name: aligner.motion_of(scan.source, scan.volume, motions[name]) for name, scan in movers.items()}
        notes += aligner.notes
    mask = mask.moved(motions.get(owner, UNMOVED))
    aligned = {name: scans[name].volume.moved(motions.get(name, UNMOVED)) for name in sequences}

    brain = mask.on(fixed.grid) > 0.5
    notes += cut_off_notes(fixed.source, brain)
    box = bounding_box(brain)
    grid = box_grid(fixed.grid, box, 1.0)
    inside = Volume(mask.on(grid) > 0.5, grid.affine)
    images = {name: _stripped(scans[name].source, aligned[name], inside, notes) for name in sequences}
    _require_bare(fixed.source, inside, images, origin)
    if correct_bias:
        images = {name: without_bias(scans[name].source, image) for name, image in images.items()}

    centre = centre_of(inside)
    steps = {name: _step(scans[name].source, motions.get(name), centre) for name in sequences}
    steps["brain"] = f"{inside.millilitres:,.0f} ml, {origin}"
    return PreparedExam(Scan(fixed.grid, box, images, notes), steps, motions, planes_to_check(aligned, inside))


def _read(source: Source, notes: list[str]) -> _Native:
    grid, voxels, doubts = read_source(source)
    box, images, mended = brain_images({"scan": cut_out(source, voxels)})
    require_contrast(source, images["scan"])
    notes += doubts + mended
    return _Native(source, grid, Volume(images["scan"], box_grid(grid, box).affine))


def _brain_mask(case: Case, scans: dict[str, _Native], heads: list[str], reference: str) -> tuple[Volume, str, str]:
    """The mask, the sequence with which it moves, and its origin in words. The extractor was trained on plain T1."""
    if case.brain_mask:
        return read_brain_mask(case.brain_mask), reference, f"from {case.brain_mask.name}"
    if name := next((name for name in ("t1", "t1c") if name in heads), None):
        return extract_brain(scans[name].source, scans[name].volume), name, f"found by deepbet in the {name}"
    if reference in heads:
        raise GliofuseError(f"{scans[reference].source}: shows the skull. Stripping needs a T1, so {GIVE_A_MASK}.")
    return scans[reference].volume.support, reference, f"the {reference} was stripped already"


def _on_one_grid(scans: dict[str, _Native], fixed: _Native) -> bool:
    try:
        for scan in scans.values():
            reorientation(scan.source.path, scan.grid, fixed.source.path, fixed.grid)
    except GridMismatchError:
        return False
    return True


def _require_in_view(fixed: _Native, mask: Volume, origin: str) -> None:
    coarse = box_grid(mask.grid, bounding_box(mask.voxels), 4.0)
    share = (fixed.volume.support.on(coarse) > 0.5)[mask.on(coarse) > 0.5].mean()
    if not share >= _COVERAGE_TO_REFUSE:
        raise GliofuseError(
            f"{fixed.source}: covers only {share:.0%} of the brain ({origin}). "
            f"Check that all are of one exam and have all their slices, or {GIVE_A_MASK}."
        )


def _stripped(source: Source, scan: Volume, brain: Volume, notes: list[str]) -> np.ndarray:
    """The only interpolation of a sequence. Dividing by the support keeps the background from darkening the rim."""
    support = scan.support.on(brain.grid)
    shown = brain.voxels & (support > 0.5)
    # A scanner may round the darkest fluid to 0.
    coverage = np.count_nonzero(ndimage.binary_fill_holes(shown[::2, ::2, ::2])) / brain.voxels[::2, ::2, ::2].sum()
    finding = f"{source}: covers only {coverage:.0%} of the brain."
    if coverage < _COVERAGE_TO_REFUSE:
        raise GliofuseError(f"{finding} All of it is needed. Export all slices, or choose another series.")
    if coverage < _COVERAGE_TO_NOTE:
        notes.append(f"{finding} The mask is less reliable in the rest.")
    return np.divide(scan.on(brain.grid), support, out=np.zeros_like(support), where=shown)


def _require_bare(source: Source, brain: Volume, images: dict[str, np.ndarray], origin: str) -> None:
    shows_skull = any(skull_sign(image, brain.grid.spacing) for image in images.values())
    if shows_skull or brain.millilitres > LARGEST_BRAIN_ML:
        raise GliofuseError(
            f"{source}: skull stripping failed: the mask ({brain.millilitres:,.0f} ml, {origin}) takes in skull or "
            f"air, but a bare brain is needed. Strip the scans with another tool, or {GIVE_A_MASK}."
        )


def _step(source: Source, motion: np.ndarray | None, centre: np.ndarray) -> str:
    name = source.title or source.path.name
    return name if motion is None else "{}, moved {:.1f} mm and {:.1f} degrees".format(name, *size_of(motion, centre))
