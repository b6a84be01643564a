"""Finding the brain in a head, and checking any brain mask."""

from pathlib import Path

import numpy as np
import torch
from nibabel import orientations

from ..cases import Source
from ..cases.skull import LARGEST_BRAIN_ML, skull_sign
from ..errors import GliofuseError
from .extras import require_package
from .volumes import Volume, read_source

GIVE_A_MASK = "give a mask of the brain in the T1c, or else in the first sequence, with --brain_mask"
SMALLEST_BRAIN_ML = 600
_CUT_SHARE_TO_NOTE, _CUT_SHARE_TO_REFUSE = 0.3, 0.6


def is_head(scan: Volume) -> bool:
    """Whether a scan, cropped to its non-zero voxels, shows more than a brain."""
    return scan.millilitres > LARGEST_BRAIN_ML or skull_sign(scan.voxels, scan.grid.spacing) is not None


def extract_brain(source: Source, head: Volume) -> Volume:
    """The mask of the brain in a T1-weighted head, on the same grid."""
    require_package("deepbet", f"{source}: shows more than the brain. Stripping the skull", GIVE_A_MASK)
    from deepbet import BrainExtraction

    to_ras = orientations.io_orientation(head.affine)
    extractor = BrainExtraction(no_gpu=True)
    try:
        with torch.jit.optimized_execution(False):
            likelihood = extractor.run_model(orientations.apply_orientation(head.voxels, to_ras).copy())
        mask = extractor.postprocess(likelihood > 0.5)
    except (AssertionError, ValueError) as error:
        raise GliofuseError(
            f"{source}: skull stripping failed: no brain was found. Check that it is a T1 of a head, or {GIVE_A_MASK}."
        ) from error
    back = orientations.ornt_transform(orientations.axcodes2ornt("RAS"), to_ras)
    brain = Volume(orientations.apply_orientation(mask, back), head.affine)
    if not SMALLEST_BRAIN_ML <= brain.millilitres <= LARGEST_BRAIN_ML:
        raise GliofuseError(
            f"{source}: skull stripping failed: it left {brain.millilitres:,.0f} ml, but a brain has "
            f"{SMALLEST_BRAIN_ML} to {LARGEST_BRAIN_ML:,} ml. Check that it is a T1 of a whole head, or {GIVE_A_MASK}."
        )
    return brain


def read_brain_mask(path: Path) -> Volume:
    """The user's mask, on any grid: 0 outside the brain, and one other value inside."""
    grid, voxels, _ = read_source(Source(path))
    values = np.unique(voxels)
    if len(values) != 2 or values[0] != 0 or not np.isfinite(values[1]):
        raise GliofuseError(
            f"{path}: has {len(values):,} different values from {values[0]:g} to {values[-1]:g}, but a brain mask is 0 "
            "outside the brain and 1 inside. Threshold it."
        )
    return Volume(voxels != 0, grid.affine)


def cut_off_notes(source: Source, brain: np.ndarray) -> list[str]:
    """Refuse or note an (X, Y, Z) brain mask on the whole grid of `source` that is still wide where the scan ends.

    Nothing else shows that a series lacks its first or last slices.
    """
    areas = [np.count_nonzero(brain, axis=others) for others in ((1, 2), (0, 2), (0, 1))]
    share = max(max(area[0], area[-1]) / max(area.max(), 1) for area in areas)
    finding = f"{source}: ends inside the brain, where that still has {share:.0%} of its largest cross-section."
    if share > _CUT_SHARE_TO_REFUSE:
        raise GliofuseError(f"{finding} The whole brain is needed. Export all slices, or choose another series.")
    return [f"{finding} Tumour beyond that is not measured."] if share > _CUT_SHARE_TO_NOTE else []
