"""Small non-cubic cases on an oblique grid, written with nibabel alone."""

import json
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy.spatial.transform import Rotation

from gliofuse.cases import Scan, find_cases, read_scan
from gliofuse.phantom import make_phantom

SHAPE = (22, 26, 18)
IMAGES, TISSUES = make_phantom(SHAPE, seed=1)
OBLIQUE = nib.affines.from_matvec(
    Rotation.from_euler("xyz", [11, -7, 16], degrees=True).as_matrix() @ np.diag([-0.9, 1.1, 2.5]), [31, -47.5, 12]
)
SUFFIXES = {"t1": "t1", "t1c": "t1ce", "t2": "t2", "flair": "flair"}
DECATHLON_ORDER = ("flair", "t1", "t1c", "t2")
DECATHLON = {
    "modality": {"0": "FLAIR", "1": "T1w", "2": "t1gd", "3": "T2w"},
    "labels": {"0": "background", "1": "edema", "2": "non-enhancing tumor", "3": "enhancing tumour"},
}
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 2150526\n"


def label_values(necrosis=1, oedema=2, enhancing=4):
    return np.array([0, necrosis, oedema, enhancing], np.uint8)[TISSUES]


def save(path, voxels, affine=OBLIQUE):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(voxels, affine, dtype=voxels.dtype), path)
    return path


def save_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def save_case(folder, pattern=None, images=IMAGES, affine=OBLIQUE, label="seg", suffixes=SUFFIXES):
    """Files named by `pattern`, where {} stands for the sequence's suffix or for `label`."""
    pattern = pattern or f"{folder.name}_{{}}.nii.gz"
    for sequence, voxels in images.items():
        save(folder / pattern.format(suffixes[sequence]), voxels, affine)
    if label:
        save(folder / pattern.format(label), label_values(), affine)
    return folder


def save_stack(path, order=DECATHLON_ORDER):
    return save(path, np.stack([IMAGES[sequence] for sequence in order], axis=-1))


def save_decathlon(root: Path):
    save_stack(root / "imagesTr/BRATS_001.nii.gz")
    save(root / "labelsTr/BRATS_001.nii.gz", label_values(necrosis=2, oedema=1, enhancing=3))
    save_json(root / "dataset.json", DECATHLON)
    return root


def only_case(*inputs, **settings):
    findings = find_cases(inputs, **settings)
    assert findings.problems == []
    (case,) = findings.cases
    return case


def only_problem(*inputs, **settings):
    (problem,) = find_cases(inputs, **settings).problems
    return problem


def uncropped(scan: Scan, sequence):
    volume = np.zeros(scan.grid.shape, np.float32)
    volume[scan.box] = scan.images[sequence]
    return volume


def assert_is_example(case):
    scan = read_scan(case)
    np.testing.assert_allclose(scan.grid.affine, OBLIQUE, atol=1e-4)
    for sequence, voxels in IMAGES.items():
        np.testing.assert_array_equal(uncropped(scan, sequence), voxels)
