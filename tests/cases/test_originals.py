"""Real files as they were published, from the folder that GLIOFUSE_ORIGINALS names."""

import os
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from gliofuse.brats import REGIONS, Tissue, region_mask
from gliofuse.cases import outer_tissue, read_scan, read_truth
from gliofuse.errors import GliofuseError

from .examples import only_case

ORIGINALS = Path(os.environ.get("GLIOFUSE_ORIGINALS", ""))
pytestmark = pytest.mark.skipif(not ORIGINALS.name, reason="GLIOFUSE_ORIGINALS names no folder of real scans")


def in_ras(voxels, grid):
    return nib.apply_orientation(voxels, nib.io_orientation(grid.affine))


def test_one_patient_is_the_same_in_brats_2015_and_the_decathlon():
    cases = [only_case(ORIGINALS / name) for name in ("brats_2013_pat0001_1", "Task01_BrainTumour")]
    scans = [read_scan(case) for case in cases]
    truths = [read_truth(case, scan.grid) for case, scan in zip(cases, scans, strict=True)]
    assert [truth.scheme for truth in truths] == ["brats2015", "decathlon"]
    assert [outer_tissue(truth.tissues) for truth in truths] == [Tissue.OEDEMA] * 2
    for sequence in scans[0].images:
        a, b = (in_ras(scan.images[sequence], scan.grid).ravel() for scan in scans)
        assert np.corrcoef(a, b)[0, 1] > 0.99
    for region in REGIONS:
        a, b = (region_mask(in_ras(truth.tissues, truth.grid), region) for truth in truths)
        assert 2 * (a & b).sum() / (a.sum() + b.sum()) > 0.9


def test_a_clinical_exam_is_on_three_grids_and_has_no_skull():
    case = only_case(ORIGINALS / "TCGA-DU-7294")
    with pytest.raises(GliofuseError, match="different grids"):
        read_scan(case)
    assert read_scan(case, ["t1c"]).notes == []
