"""One real patient as two releases ship them. Set GLIOFUSE_ORIGINALS to the folder that holds both."""

import os
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

import gliofuse
from gliofuse.metrics import dice_scores

ORIGINALS = os.environ.get("GLIOFUSE_ORIGINALS")


@pytest.mark.skipif(not ORIGINALS, reason="GLIOFUSE_ORIGINALS names no folder of real scans")
def test_brats_2015_and_the_decathlon_give_the_same_mask_and_scores(tmp_path):
    decathlon = Path(ORIGINALS, "Task01_BrainTumour")
    stacked = tmp_path / "stacked"
    for folder in ("imagesTr", "labelsTr"):
        (stacked / folder).mkdir(parents=True)
    for name in ("dataset.json", "labelsTr/BRATS_001.nii.gz"):
        shutil.copyfile(decathlon / name, stacked / name)
    nib.concat_images(sorted(decathlon.glob("imagesTr/*"))).to_filename(stacked / "imagesTr/BRATS_001.nii")

    masks, scores = [], []
    for index, data in enumerate([Path(ORIGINALS, "brats_2013_pat0001_1"), decathlon, stacked]):
        out = tmp_path / str(index)
        gliofuse.segment(data, out)
        masks.append(np.asarray(nib.as_closest_canonical(nib.load(next(out.glob("*.nii.gz")))).dataobj))
        scores.append(gliofuse.evaluate(out, data, out)[0]["scores"])
    for mask, other in zip(masks[1:], scores[1:], strict=True):
        agreement = dice_scores(mask, masks[0])
        print(agreement, other, scores[0])
        assert min(agreement.values()) >= 0.99
        for name in agreement:
            assert other[name] == pytest.approx(scores[0][name], abs=0.01)
