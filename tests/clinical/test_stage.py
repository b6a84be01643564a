from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from gliofuse import GliofuseError
from gliofuse.brats import SEQUENCES
from gliofuse.clinical import extras, prepare_exam
from gliofuse.clinical.volumes import box_grid
from gliofuse.phantom import make_phantom
from gliofuse.transforms import LoadExamd

from .examples import BRAIN, CENTRE, OBLIQUE, TISSUES, only_case, rescanned, rigid, save_exam

TEMPLATES = Path("/usr/share/mricron/templates")
AT_REST = {name: (voxels, OBLIQUE) for name, voxels in BRAIN.items()}
MOTION = rigid((5, -4, 4), (6, -5, 4))
PAIR = ("t1c", "t2")
PADDED = OBLIQUE @ rigid((0, 0, 0), (-8, -8, -8))
MM_OUTSIDE = ndimage.distance_transform_edt(np.pad(BRAIN["t1"], 8) == 0, 1.4)
BONE_AND_SCALP = np.select([MM_OUTSIDE == 0, MM_OUTSIDE <= 6, MM_OUTSIDE <= 11], [0, 60, 750])
HEADS = {name: (np.pad(voxels, 8) + BONE_AND_SCALP, PADDED) for name, voxels in BRAIN.items()}


def prepared(folder, scans, sequences=PAIR, register="auto", mask=None):
    case = only_case(save_exam(folder / "exam", AT_REST | scans))
    if mask is not None:
        case = replace(case, brain_mask=save_exam(folder, {"brain": mask}) / "brain.nii")
    return prepare_exam(case, sequences, register, strip_skull=False)


def error_mm(found, motion):
    points = nib.affines.apply_affine(OBLIQUE, np.argwhere(BRAIN["t1"]))
    return np.linalg.norm(nib.affines.apply_affine(found @ motion, points) - points, axis=1).max()


def test_a_moved_sequence_comes_back_at_1_mm_and_the_same_every_time(tmp_path):
    exam, again = (prepared(tmp_path, {"t2": rescanned(BRAIN["t2"], MOTION)}) for _ in range(2))
    assert error_mm(exam.motions["t2"], MOTION) < 0.5
    assert np.array_equal(exam.scan.images["t2"], again.scan.images["t2"])

    grid = box_grid(exam.scan.grid, exam.scan.box, 1.0)
    assert np.allclose(grid.spacing, 1, atol=0.01)
    to_index = np.linalg.inv(OBLIQUE) @ grid.affine
    inside = ndimage.binary_erosion(exam.scan.images["t1c"] != 0, iterations=3)
    for name, least in {"t1c": 0.9999, "t2": 0.95}.items():
        expected = ndimage.affine_transform(BRAIN[name], to_index, output_shape=grid.shape, output=float, order=1)
        assert np.corrcoef(expected[inside], exam.scan.images[name][inside])[0, 1] > least


def test_a_bias_field_is_removed_on_request(tmp_path):
    shaded = BRAIN["t1c"] * np.linspace(0.5, 1.5, TISSUES.shape[1])[:, None]
    item = {"case": only_case(save_exam(tmp_path, AT_REST | {"t1c": (shaded, OBLIQUE)}))}
    image = LoadExamd(["t1c"], correct_bias=True)(item)["scan"].images["t1c"]
    back, front = (np.median(half[half != 0]) for half in np.array_split(image, 2, axis=1))
    assert front / back == pytest.approx(1, abs=0.15)


def test_headers_that_are_far_apart_do_no_harm(tmp_path):
    far = rigid((4, 0, -3), (150, -90, 200))
    assert error_mm(prepared(tmp_path, {"t2": (BRAIN["t2"], far @ OBLIQUE)}).motions["t2"], far) < 0.5


def test_equal_grids_are_registered_on_request_even_within_one_outline(tmp_path):
    shifted = np.roll(np.where(BRAIN["t2"], BRAIN["t2"], 500), 2, axis=2) * (BRAIN["t2"] != 0)
    assert not prepared(tmp_path, {"t2": (shifted, OBLIQUE)}).motions
    found = prepared(tmp_path, {"t2": (shifted, OBLIQUE)}, register="always").motions["t2"]
    assert error_mm(found, rigid((0, 0, 0), 2 * OBLIQUE[:3, 2])) < 0.5


def test_on_differing_grids_too_the_anatomy_counts_and_not_the_outline_or_the_shading(tmp_path):
    shading = np.linspace(0.6, 1.4, TISSUES.shape[1])[:, None]
    shifted = np.roll(np.where(BRAIN["t2"], BRAIN["t2"], 500), 1, axis=0) * (BRAIN["t2"] != 0) * shading
    found = prepared(tmp_path, {"t2": rescanned(shifted, MOTION)}).motions["t2"]
    assert error_mm(found, MOTION @ rigid((0, 0, 0), OBLIQUE[:3, 0])) < 1


@pytest.mark.parametrize("kind", ["another brain", "noise", "mirrored"])
def test_a_registration_that_cannot_succeed_is_an_error(tmp_path, kind):
    voxels = {
        "another brain": make_phantom((55, 46, 63), seed=2)[0]["t2"].swapaxes(1, 2),
        "noise": np.random.default_rng(0).uniform(400, 600, TISSUES.shape) * (BRAIN["t2"] != 0),
        "mirrored": BRAIN["t2"][::-1],
    }[kind]
    with pytest.raises(GliofuseError, match=r"t2\.nii: registration to .*t1c\.nii failed.*--register never"):
        prepared(tmp_path, {"t2": rescanned(voxels, MOTION)})


@pytest.mark.parametrize(("name", "fault"), [("t2", "covers only"), ("t1c", "ends inside the brain")])
def test_half_a_brain_is_refused(tmp_path, name, fault):
    with pytest.raises(GliofuseError, match=rf"{name}\.nii: {fault}"):
        prepared(tmp_path, {name: (BRAIN[name][..., :26], OBLIQUE)}, register="never")


def test_the_users_mask_strips_a_head_from_any_grid(tmp_path):
    mask = rescanned(BRAIN["t1"] != 0, np.eye(4), (1, 1, 1), order=0)
    exam = prepared(tmp_path, HEADS, register="never", mask=mask)
    assert np.count_nonzero(exam.scan.images["t2"]) == pytest.approx(np.count_nonzero(mask[0]), rel=0.02)


@pytest.mark.parametrize(
    ("mask", "fault"),
    [
        ((MM_OUTSIDE <= 11, PADDED), "takes in skull"),
        ((MM_OUTSIDE == 0, rigid((0, 0, 0), CENTRE + 300) @ PADDED), "covers only 0% of the brain"),
        ((TISSUES, OBLIQUE), "4 different values"),
    ],
)
def test_a_wrong_mask_is_refused(tmp_path, mask, fault):
    with pytest.raises(GliofuseError, match=fault):
        prepared(tmp_path, HEADS, register="never", mask=mask)


def test_a_head_without_the_extractor_is_refused_with_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None if name == "deepbet" else name)
    with pytest.raises(GliofuseError, match=r"pip install deepbet.*--brain_mask"):
        LoadExamd(SEQUENCES)({"case": only_case(save_exam(tmp_path, HEADS))})


@pytest.mark.parametrize(("likelihood", "fault"), [(0, "no brain was found"), (1, "it left .* ml")])
def test_a_failed_stripping_is_an_error(tmp_path, monkeypatch, likelihood, fault):
    def run_model(self, voxels):
        self.bbox = (slice(None),) * 3
        return np.pad(np.full((9, 9, 9), likelihood), [(0, size - 9) for size in voxels.shape])

    monkeypatch.setattr("deepbet.BrainExtraction.run_model", run_model)
    with pytest.raises(GliofuseError, match=f"skull stripping failed: {fault}.*--brain_mask"):
        prepared(tmp_path, HEADS)


@pytest.mark.skipif(not (TEMPLATES / "ch2.nii.gz").exists(), reason="Debian's mricron-data is not installed")
def test_a_real_head_is_recognised_and_stripped(tmp_path):
    head, brain = (nib.load(TEMPLATES / f"{name}.nii.gz").slicer[::-2, ::2, ::3] for name in ("ch2", "ch2bet"))
    head = head.as_reoriented([[2, 1], [0, -1], [1, 1]])
    scans = {name: (head.get_fdata() ** power, head.affine) for power, name in enumerate(SEQUENCES, start=1)}
    scan = LoadExamd(["t1"], register="never")({"case": only_case(save_exam(tmp_path, scans))})["scan"]
    grid, found = box_grid(scan.grid, scan.box, 1.0), scan.images["t1"] != 0
    to_index = np.linalg.inv(brain.affine) @ grid.affine
    expected = ndimage.affine_transform(brain.get_fdata() > 0, to_index, output_shape=grid.shape, order=0)
    assert 2 * (found & expected).sum() / (found.sum() + np.count_nonzero(brain.dataobj) * 12) > 0.92
