import shutil

import nibabel as nib
import numpy as np
import pytest
import torch
from monai.transforms import Compose

from gliofuse.brats import SEQUENCES
from gliofuse.cache import CachedCases
from gliofuse.datasets import find_items
from gliofuse.transforms import LoadCased, ToNetworkGridd


@pytest.fixture
def case(phantoms, tmp_path):
    return shutil.copytree(phantoms / "p0", tmp_path / "p0")


def cached(case, sequences=SEQUENCES, scheme=None, classes=4):
    transform = Compose([LoadCased(sequences, labelled=True), ToNetworkGridd(sequences)])
    dataset = CachedCases(
        find_items(str(case), sequences, None, scheme), transform, classes, str(case.parent / "cache")
    )
    assert "failure" not in dataset.fill()[0]
    return dataset[0]


def relabel(case, values):
    image = nib.load(case / "p0_seg.nii.gz")
    nib.Nifti1Image(np.array(values, np.uint8)[image.dataobj], image.affine).to_filename(case / "p0_seg.nii.gz")


def test_an_unchanged_case_is_not_read_again(case, monkeypatch):
    first = cached(case)
    monkeypatch.delattr("gliofuse.transforms.loading.read_scan")
    assert torch.equal(cached(case)["image"], first["image"])


def test_a_changed_file_replaces_its_entry(case):
    before = cached(case)["tissues"].clone()
    relabel(case, [0, 2, 2, 0, 4])
    assert torch.equal(cached(case)["tissues"], before.where(before != 1, 2))
    assert len(list((case.parent / "cache").iterdir())) == 1


def test_changed_settings_and_descriptions_are_noticed(case):
    relabel(case, [0, 1, 2, 0, 3])
    as_2023 = cached(case, scheme="brats2023")["tissues"].long()
    assert torch.equal(
        cached(case, scheme="brats2015", classes=5)["tissues"], torch.tensor([0, 1, 2, 4])[as_2023].byte()
    )
    assert torch.equal(cached(case, scheme="brats2015")["tissues"], torch.tensor([0, 1, 2, 1])[as_2023].byte())
    assert cached(case, ["t2", "flair"], "brats2023")["image"].shape[-1] == 2
    for edema, necrosis in [(1, 2), (2, 1)]:
        labels = f'{{"background": 0, "edema": {edema}, "necrosis": {necrosis}, "enhancing tumour": 3}}'
        (case / "dataset.json").write_text(f'{{"labels": {labels}}}')
        assert torch.equal(cached(case)["tissues"] == 2, as_2023 == edema)


def test_a_damaged_entry_is_made_again(case):
    image = cached(case)["image"].clone()
    (entry,) = (case.parent / "cache").iterdir()
    entry.write_bytes(b"rubbish")
    assert torch.equal(cached(case)["image"], image)
