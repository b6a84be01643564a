import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from gliofuse.cases import read_scan
from gliofuse.errors import GliofuseError
from gliofuse.phantom import make_phantom

from .examples import only_case, save_case

SPACING_MM = 3
BRAINS = {name: np.pad(voxels, 6) for name, voxels in make_phantom((48, 58, 44))[0].items()}
MM_OUTSIDE = ndimage.distance_transform_edt(BRAINS["t1"] == 0) * SPACING_MM
NOISE = np.abs(np.random.default_rng(0).normal(0, 15, MM_OUTSIDE.shape))
BONE_AND_SCALP = np.select([MM_OUTSIDE == 0, MM_OUTSIDE <= 8, MM_OUTSIDE <= 15], [0, 60, 750])


def scan_of(folder, images, spacing=SPACING_MM):
    images = {name: voxels.astype(np.float32) for name, voxels in images.items()}
    affine = nib.affines.from_matvec(np.eye(3) * spacing)
    return read_scan(only_case(save_case(folder, "{}.nii", images, affine, label=None)))


@pytest.mark.parametrize(
    ("around", "fault"),
    [(BONE_AND_SCALP, "skull"), (BONE_AND_SCALP + NOISE, "noise"), (NOISE, "noise"), (BONE_AND_SCALP - 500, "skull")],
)
def test_a_head_or_noisy_air_is_refused_with_the_remedy(tmp_path, around, fault):
    with pytest.raises(GliofuseError, match=f"{fault}.*Strip the skull"):
        scan_of(tmp_path, {name: voxels + around for name, voxels in BRAINS.items()})


def test_one_unstripped_sequence_is_enough(tmp_path):
    with pytest.raises(GliofuseError, match=r"flair\.nii: shows the scalp"):
        scan_of(tmp_path, BRAINS | {"flair": BRAINS["flair"] + BONE_AND_SCALP})


def test_a_brain_too_large_is_announced(tmp_path):
    assert scan_of(tmp_path, BRAINS).notes == []
    assert "Check skull stripping" in scan_of(tmp_path, BRAINS, spacing=4).notes[0]


@pytest.mark.parametrize("seed", range(12))
def test_bare_brains_pass_at_any_size_and_crop(tmp_path, seed):
    random = np.random.default_rng(seed)
    images, _ = make_phantom(tuple(random.integers(10, 50, 3)), seed)
    crop = tuple(slice(cut, size - cut) for size in images["t1"].shape for cut in [random.integers(size // 4)])
    scan_of(tmp_path, {name: voxels[crop] for name, voxels in images.items()}, spacing=random.uniform(1, 4))
