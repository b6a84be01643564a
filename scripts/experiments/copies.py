"""Degraded copies of labelled cases, as ordinary NIfTI files."""

import zlib
from pathlib import Path

import nibabel as nib
import numpy as np
from isal import igzip
from nibabel import affines

from ..boxes import bounding_box
from ..brats import DEFAULT_SCHEME
from ..cases import Case, Grid, read_scan, read_truth, write_mask
from ..files import write_whole
from .degradations import Degradation, LabelledScan

MARGIN = 5
"""Empty voxels around the brain, for it to shift into."""


def write_copy(case: Case, degrade: Degradation, scans: Path, truths: Path) -> None:
    """Write `scans/<case>/` and `truths/<case>.nii.gz`, unless they are there. The case's id is the seed."""
    truth = truths / f"{case.id}.nii.gz"
    if truth.exists():
        return
    copy = degrade(_cropped(case), np.random.default_rng(zlib.crc32(case.id.encode())))
    for name, image in copy.images.items():
        content = nib.Nifti1Image(image, copy.affine).to_bytes()
        write_whole(scans / case.id / f"{case.id}_{name}.nii.gz", igzip.compress(content, 1, mtime=0))
    write_mask(truth, copy.tissues, Grid(copy.tissues.shape, copy.truth_affine), DEFAULT_SCHEME)


def _cropped(case: Case) -> LabelledScan:
    scan = read_scan(case)
    tissues = read_truth(case, scan.grid).tissues
    whole = {name: np.zeros(scan.grid.shape, np.float32) for name in scan.images}
    kept = tissues != 0
    kept[scan.box] = True
    for name, image in scan.images.items():
        whole[name][scan.box] = image
    box = bounding_box(kept)
    affine = scan.grid.affine @ affines.from_matvec(np.eye(3), [side.start - MARGIN for side in box])
    images = {name: np.pad(image[box], MARGIN) for name, image in whole.items()}
    return LabelledScan(images, affine, np.pad(tissues[box], MARGIN), affine)
