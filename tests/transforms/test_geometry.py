"""An identity network must return a volume where it was, through every view and the whole pipeline."""

import itertools

import nibabel as nib
import numpy as np
import pytest
import torch
from nibabel import orientations
from scipy.spatial.transform import Rotation

import gliofuse
from gliofuse.networks import MultiViewNetwork
from gliofuse.phantom import make_phantom

OBLIQUE = nib.affines.from_matvec(Rotation.from_euler("xyz", [11, -17, 8], degrees=True).as_matrix(), [-30, 12.5, 7])
ORIENTATIONS = [
    np.column_stack([axes, flips])
    for axes in itertools.permutations(range(3))
    for flips in itertools.product([1, -1], repeat=3)
]


class BrightestSequence(torch.nn.Module):
    """A backbone whose logits are its input's middle slice: class k wherever sequence k is the bright one."""

    def forward(self, slices):
        background_where_all_are_dark = torch.tensor([10, 0, 0, 0]).view(4, 1, 1)
        return [40 * slices[:, 4:8] + background_where_all_are_dark]


@pytest.fixture
def identity(monkeypatch, trained):
    def build(architecture, views):
        network = MultiViewNetwork(views=views)
        network.branches[0].backbone = BrightestSequence()
        network.register_buffer("anchor", torch.zeros(1))
        return network

    def use(views):
        monkeypatch.setattr("gliofuse.networks.build_network", lambda architecture: build(architecture, views))
        monkeypatch.setattr("gliofuse.runs.Weights.load_into", lambda self, network: network)
        return trained

    return use


def save(folder, volumes, affine, orientation=ORIENTATIONS[0]):
    folder.mkdir(parents=True)
    for name, volume in volumes.items():
        image = nib.Nifti1Image(volume, affine).as_reoriented(orientation)
        image.to_filename(folder / f"{name}.nii")
    return image.affine


def in_ras(path):
    image = nib.as_closest_canonical(nib.load(path))
    return np.asarray(image.dataobj), image.affine


@pytest.mark.parametrize("views", [["axial"], ["coronal"], ["sagittal"], ["axial", "coronal", "sagittal"]])
def test_an_identity_network_returns_an_oblique_volume_voxel_for_voxel(identity, views, tmp_path):
    random = np.random.default_rng(len(views[0]) + len(views))
    brain = np.pad(make_phantom((37, 45, 26))[0]["t1"] > 0, [(2, 5), (0, 3), (7, 1)])
    labels = (random.integers(4, size=brain.shape) * brain).astype(np.uint8)
    volumes = {
        name: ((300 + 900 * (labels == tissue) + random.integers(50, size=brain.shape)) * brain).astype(np.int16)
        for tissue, name in enumerate(["t1", "t1c", "t2", "flair"])
    }
    chosen = {f"case{index}": ORIENTATIONS[index] for index in random.choice(48, 6, replace=False)}
    affines = {case: save(tmp_path / "in" / case, volumes, OBLIQUE, turn) for case, turn in chosen.items()}
    gliofuse.segment(tmp_path / "in", tmp_path / "out", model=identity(views))
    for case, turn in chosen.items():
        mask = nib.load(tmp_path / "out" / f"{case}.nii.gz")
        np.testing.assert_array_equal(np.asarray(mask.dataobj), orientations.apply_orientation(labels, turn))
        np.testing.assert_allclose(mask.affine, affines[case], atol=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_any_axis_order_spacing_and_dtype_gives_the_same_tumour_in_world_space(seed, trained, tmp_path):
    random = np.random.default_rng(seed)
    fine_images, fine_tissues = make_phantom((96, 112, 80), seed=7)
    steps = random.choice([1, 2, 3, 4], 3)
    dtype, gain = [(np.int16, 1), (np.uint16, 9), (np.float32, 0.01), (np.float64, 100)][seed % 4]
    every = tuple(slice(None, None, step) for step in steps)
    volumes = {name: (image[every] * float(gain)).astype(dtype) for name, image in fine_images.items()}
    save(tmp_path / "case", volumes, OBLIQUE @ np.diag([*steps / 2, 1]), ORIENTATIONS[random.integers(48)])

    (result,) = gliofuse.segment(tmp_path / "case", tmp_path / "out", model=trained)
    mask = nib.load(tmp_path / "out" / "case.nii.gz")
    found = nib.affines.apply_affine(mask.affine, np.argwhere(np.asarray(mask.dataobj)))
    true = nib.affines.apply_affine(OBLIQUE, np.argwhere(fine_tissues) / 2)
    assert np.linalg.norm(found.mean(axis=0) - true.mean(axis=0)) < 0.5
    assert result["volumes"]["wt_ml"] == pytest.approx(len(true) / 8000, rel=0.2)
    predicted, expected = in_ras(tmp_path / "out" / "case.nii.gz")[0] > 0, fine_tissues[every] > 0
    assert 2 * (predicted & expected).sum() / (predicted.sum() + expected.sum()) > 0.88
