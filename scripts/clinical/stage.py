"""From an exam's own scans to what a BraTS case is: aligned with the T1c, at 1 mm, and bare of the skull."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from nibabel import affines
from scipy import ndimage

from ..boxes import bounding_box
from ..brats import VIEW_AXES
from ..cases import Case, Grid, Scan, Source
from ..cases.background import brain_images, cut_out
from ..cases.grid import GridMismatchError, reorientation
from ..cases.scan import require_contrast, require_distinct
from ..cases.skull import LARGEST_BRAIN_ML, skull_sign
from ..errors import GliofuseError
from .agreement import SHIFT_MM, sharpness
from .brain import GIVE_A_MASK, cut_off_notes, extract_brain, is_head, read_brain_mask, require_extractor
from .extras import require_package
from .registration import FINE_MM, centre_of, refined_motion, rough_motion, simplified, size_of
from .volumes import UNMOVED, Volume, box_grid, read_source

LEAST_SHARPNESS = 1.3
"""Between the sharpness of right and of wrong registrations: see docs/clinical.md."""
_COVERAGE_TO_NOTE, _COVERAGE_TO_REFUSE = 0.93, 0.8
_REGION_MARGIN_MM = 3
_PLANE_PIXELS, _PLANE_MARGIN_MM = 200, 14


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


def prepare_exam(case: Case, sequences: Sequence[str], register: str, strip_skull: bool) -> PreparedExam:
    """Align, strip and resample `sequences`. Whatever cannot be trusted is refused.

    Args:
        register: "always", "never", or "auto" for heads and for sequences on different grids.
        strip_skull: whether to strip even where no skull is recognised.
    """
    require_package("SimpleITK", f"{case.id}: aligning or stripping its sequences", "do that with other tools first")
    reference = "t1c" if "t1c" in case.images else sequences[0]
    notes: list[str] = []
    scans = {name: _read(case.images[name], notes) for name in dict.fromkeys([reference, *sequences])}
    require_distinct({n: scan.source for n, scan in scans.items()}, {n: s.volume.voxels for n, s in scans.items()})
    fixed = scans[reference]
    heads = [name for name, scan in scans.items() if strip_skull or is_head(scan.volume)]
    to_strip = None if case.brain_mask else _sequence_to_strip(scans, heads, reference)
    registering = register == "always" or (register == "auto" and (bool(heads) or not _on_one_grid(scans, fixed)))
    movers = [name for name in scans if name != reference and registering]

    motions = dict.fromkeys(scans, UNMOVED) | {name: rough_motion(fixed.volume, scans[name].volume) for name in movers}
    owner = to_strip or reference
    if case.brain_mask:
        mask, origin = read_brain_mask(case.brain_mask), f"from {case.brain_mask}"
    elif to_strip:
        mask, origin = extract_brain(scans[owner].source, scans[owner].volume), f"found by deepbet in the {owner}"
    else:
        mask, origin = fixed.volume.support, f"the {reference} was stripped already"
    _require_in_view(case, fixed, mask.moved(motions[owner]))
    if movers:
        motions |= _verified_motions(fixed, {n: scans[n] for n in movers}, motions, mask.moved(motions[owner]))
    mask = mask.moved(motions[owner])
    aligned = {name: scan.volume.moved(motions[name]) for name, scan in scans.items()}

    brain = mask.on(fixed.grid) > 0.5
    notes += cut_off_notes(fixed.source, brain)
    if owner != reference:
        notes += cut_off_notes(scans[owner].source, mask.moved(np.linalg.inv(motions[owner])).on(scans[owner].grid) > 0.5)
    box = bounding_box(brain)
    grid = box_grid(fixed.grid, box, 1.0)
    inside = Volume(mask.on(grid) > 0.5, grid.affine)
    images = {name: _stripped(scans[name].source, aligned[name], inside, notes) for name in sequences}
    _require_bare(fixed.source, inside, images, origin)

    centre = centre_of(inside)
    steps = {name: _step(scans[name].source, motions[name] if name in movers else None, centre) for name in sequences}
    steps["brain"] = f"{inside.millilitres:,.0f} ml, {origin}"
    planes = _planes({name: aligned[name] for name in sequences}, inside)
    return PreparedExam(Scan(fixed.grid, box, images, notes), steps, {name: motions[name] for name in movers}, planes)


def _read(source: Source, notes: list[str]) -> _Native:
    grid, voxels, doubts = read_source(source)
    box, images, mended = brain_images({"scan": cut_out(source, voxels)})
    require_contrast(source, images["scan"])
    notes += doubts + mended
    return _Native(source, grid, Volume(images["scan"], box_grid(grid, box).affine))


def _sequence_to_strip(scans: dict[str, _Native], heads: list[str], reference: str) -> str | None:
    """The extractor was trained on T1 without contrast. A reference that is bare already shows where the brain is."""
    chosen = next((name for name in ("t1", "t1c") if name in heads), None)
    if chosen:
        require_extractor(scans[chosen].source)
    elif reference in heads:
        raise GliofuseError(f"{scans[reference].source}: shows the skull, and stripping needs a T1. Please {GIVE_A_MASK}.")
    return chosen


def _on_one_grid(scans: dict[str, _Native], fixed: _Native) -> bool:
    try:
        for scan in scans.values():
            reorientation(scan.source.path, scan.grid, fixed.source.path, fixed.grid)
    except GridMismatchError:
        return False
    return True


def _require_in_view(case: Case, fixed: _Native, mask: Volume) -> None:
    coarse = box_grid(mask.grid, bounding_box(mask.voxels), 4.0)
    share = (fixed.volume.support.on(coarse) > 0.5)[mask.on(coarse) > 0.5].mean()
    if not share >= _COVERAGE_TO_REFUSE:
        raise GliofuseError(
            f"{fixed.source}: covers only {share:.0%} of the brain that {case.brain_mask or 'the other scans'} outline. "
            f"Check that all are of one exam and have all their slices, or {GIVE_A_MASK}."
        )


def _verified_motions(
    fixed: _Native, movers: dict[str, _Native], starts: dict[str, np.ndarray], mask: Volume
) -> dict[str, np.ndarray]:
    """Only the brain counts, since the neck, the jaw and the eyes do not move with it."""
    target = simplified(fixed.volume, FINE_MM)
    brain = Volume(mask.on(target.grid) > 0.5, target.affine)
    region = Volume(ndimage.binary_dilation(brain.voxels, iterations=round(_REGION_MARGIN_MM / FINE_MM)), brain.affine)
    motions = {}
    for name, scan in movers.items():
        moving = simplified(scan.volume, FINE_MM)
        motions[name] = refined_motion(target, moving, starts[name], region)
        found = sharpness(target, moving.moved(motions[name]), brain)
        if found < LEAST_SHARPNESS:
            raise GliofuseError(
                f"{scan.source}: registration to {fixed.source} failed. At best they share {found:.2f} times the "
                f"information that they do {SHIFT_MM} mm off, and aligned scans share {LEAST_SHARPNESS} times or more. "
                "Check that both show the same brain, with the right orientation and voxel size. If a viewer shows "
                "them aligned as they are, add --register never."
            )
    return motions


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


def _planes(scans: dict[str, Volume], brain: Volume) -> dict[str, np.ndarray]:
    """As `draw_planes` shows them. All that is far from the brain is blanked, so that no face is shown."""
    centre = affines.apply_affine(brain.affine, (np.array(brain.voxels.shape) - 1) / 2)
    pixel_mm = (max(brain.voxels.shape) + 2 * _PLANE_MARGIN_MM) / _PLANE_PIXELS
    grids = []
    for axis in VIEW_AXES.values():
        shape = np.where(np.arange(3) == axis, 1, _PLANE_PIXELS)
        corner = centre + (shape - 1) / 2 * pixel_mm
        grids.append(Grid(tuple(shape.tolist()), affines.from_matvec(-pixel_mm * np.eye(3), corner)))
    planes = {name: np.stack([each.on(g).squeeze().T for g in grids]) for name, each in {**scans, "brain": brain}.items()}
    outline = planes.pop("brain") > 0.5
    near = np.stack([ndimage.distance_transform_edt(~each) * pixel_mm < _PLANE_MARGIN_MM for each in outline])
    return {**{name: each * near for name, each in planes.items()}, "brain": outline}
