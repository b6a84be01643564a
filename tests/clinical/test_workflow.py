"""Whole runs on a DICOM exam, with the shipped weights."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pydicom
import pytest

import gliofuse
from gliofuse import CasesFailedError, GliofuseError
from gliofuse.benchmarks.alignment import recoveries
from gliofuse.cli import main
from gliofuse.clinical import extras
from gliofuse.ledger import Ledger
from gliofuse.metrics import dice_scores
from gliofuse.phantom import write_phantom

from .examples import BRAIN, IDENTITY, OBLIQUE, TISSUES, rescanned, rigid, write_exam

COHORT, ORIGINALS = os.environ.get("GLIOFUSE_COHORT"), os.environ.get("GLIOFUSE_ORIGINALS")
MOTIONS = {"t1": rigid((3, 0, -4), (2, 5, 0)), "t2": rigid((-5, 3, 2), (-6, 0, 3)), "flair": np.eye(4)}


def voxels_of(path):
    return np.asarray(nib.load(path).dataobj)


@pytest.fixture(scope="module")
def segmented(tmp_path_factory):
    """A folder with `exam` and its results in `out`. Two series could be the T2, and the birth date is malformed."""
    folder = tmp_path_factory.mktemp("clinical")
    scans = {name: rescanned(BRAIN[name], motion) for name, motion in MOTIONS.items()}
    flair = {"SeriesDescription": "T2 of Test^Phantom ID-4711-X 19010203"}
    with pytest.warns(UserWarning, match="Invalid value"):
        files = write_exam(
            folder / "exam", scans | {"t1c": (BRAIN["t1c"], OBLIQUE)}, flair=flair, PatientBirthDate="19010203x"
        )
    for path in files["t1c"]:
        path.rename(path.with_name(f"Phantom.{path.name}.IMA"))
    assert (
        main(["segment", str(folder / "exam"), "-o", str(folder / "out"), "--series", "flair=5", "--save_aligned"]) == 0
    )
    return folder


@pytest.fixture
def copy(segmented, tmp_path):
    return shutil.copytree(segmented, tmp_path / "copy")


def again(folder, **settings):
    return gliofuse.segment(folder / "exam", folder / "out", series={"flair": 5}, **settings)[0]


def test_the_mask_lies_on_the_t1c_with_the_seg_and_the_aligned_sequences(segmented):
    out = segmented / "out"
    assert np.allclose(nib.load(out / "exam.nii.gz").affine, OBLIQUE, atol=1e-4)
    assert dice_scores(voxels_of(out / "exam.nii.gz"), TISSUES)["dice_wt"] > 0.8
    assert pydicom.dcmread(out / "dicom_seg/exam.dcm").pixel_array.sum() == np.count_nonzero(
        voxels_of(out / "exam.nii.gz")
    )
    aligned = [nib.load(out / f"aligned/exam_{name}.nii.gz") for name in BRAIN]
    assert len({(image.shape, image.affine.tobytes()) for image in aligned}) == 1
    report = (out / "report.html").read_text()
    assert report.count("<img") == 5 and "t2: series 4 &#34;AX T2 FSE&#34;, moved" in report


def test_monai_gives_the_same_mask_and_only_the_seg_names_the_patient(segmented, bundle_run, tmp_path):
    run = bundle_run(
        "inference", ["inference.json"], dataset_dir=segmented / "exam", output_dir=tmp_path, series="{flair:5}"
    )
    assert run.returncode == 0, run.stderr
    assert (tmp_path / "exam.nii.gz").read_bytes() == (segmented / "out/exam.nii.gz").read_bytes()
    assert "flair: series 5" in run.stderr
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".dcm"]
    texts = [run.stdout, run.stderr, *(f"{path.name} {path.read_text('latin-1')}" for path in files)]
    assert not [secret for secret in IDENTITY for text in texts if secret in text]
    assert pydicom.dcmread(tmp_path / "dicom_seg/exam.dcm").PatientName == "Test^Phantom"


def test_results_are_kept_until_a_slice_or_the_method_changes(copy):
    assert again(copy)["kept"]
    with pytest.raises(GliofuseError, match="register = 'auto', not 'never'"):
        again(copy, register="never")
    file = pydicom.dcmread(copy / "exam/t2/IM4_20")
    file.PixelData = (file.pixel_array + (file.pixel_array > 0)).tobytes()
    file.save_as(copy / "exam/t2/IM4_20")
    assert "kept" not in again(copy, overwrite=True)
    assert not list((copy / "out/aligned").iterdir())


def test_a_seg_that_is_not_ours_is_never_replaced(copy):
    (copy / "out/dicom_seg/exam.dcm").write_bytes(b"corrected")
    with pytest.raises(CasesFailedError, match=r"exam\.dcm: exists and is not as gliofuse wrote it"):
        again(copy, overwrite=True)
    assert (copy / "out/dicom_seg/exam.dcm").read_bytes() == b"corrected"


def test_scans_in_a_folder_named_aligned_are_left_alone(tmp_path):
    case = write_phantom(tmp_path / "case", (32, 40, 24), affine=OBLIQUE).rename(tmp_path / "aligned")
    gliofuse.segment(case, tmp_path)
    with pytest.raises(CasesFailedError, match=r"case_t1\.nii\.gz: exists and is not as gliofuse wrote it"):
        gliofuse.segment(case, tmp_path, save_aligned=True, overwrite=True)


def test_a_run_that_stopped_after_the_seg_goes_on(tmp_path, monkeypatch):
    write_exam(tmp_path / "exam", {name: (voxels, OBLIQUE) for name, voxels in BRAIN.items()})
    with monkeypatch.context() as patch, pytest.raises(RuntimeError):
        patch.setattr(Ledger, "complete", lambda *_: 1 / 0)
        gliofuse.segment(tmp_path / "exam", tmp_path / "exam/out")
    assert (tmp_path / "exam/out/dicom_seg/exam.dcm").exists()
    assert [result["case"] for result in gliofuse.segment(tmp_path / "exam", tmp_path / "exam/out")] == ["exam"]


def test_a_seg_that_cannot_be_written_fails_the_case_unless_it_is_waived(tmp_path, monkeypatch):
    write_exam(tmp_path / "exam", {name: (voxels, OBLIQUE) for name, voxels in BRAIN.items()}, FrameOfReferenceUID=None)
    with pytest.raises(CasesFailedError, match=r"no FrameOfReferenceUID.*--save_dicom_seg False"):
        again(tmp_path)
    assert not (tmp_path / "out/exam.nii.gz").exists()
    monkeypatch.setattr(extras, "find_spec", lambda name: None if name == "highdicom" else name)
    with pytest.raises(CasesFailedError, match="pip install highdicom"):
        again(tmp_path)
    assert again(tmp_path, save_dicom_seg=False)["volumes"]["wt_ml"]


def test_settings_for_one_exam_are_refused_for_a_batch_of_brats_cases(phantoms, tmp_path):
    with pytest.raises(GliofuseError, match="no DICOM exam was found"):
        gliofuse.segment(phantoms, tmp_path, series={"t1": 3})
    with pytest.raises(GliofuseError, match="one brain's mask, but 5 cases"):
        gliofuse.segment(phantoms, tmp_path, brain_mask=phantoms / "p0/p0_seg.nii.gz")


def test_a_brats_case_loads_nothing_of_the_clinical_stage(tmp_path):
    case = write_phantom(tmp_path / "case", (32, 40, 24), affine=OBLIQUE)
    (tmp_path / "names.csv").write_text("case\n" * 100)
    code = "import sys; from gliofuse.cli import main; assert not main(sys.argv[1:]); print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", code, "segment", case.parent, "-o", tmp_path / "out"], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert not {"itk", "pandas", *extras.PACKAGES} & set(run.stdout.split())


@pytest.mark.skipif(not ORIGINALS, reason="GLIOFUSE_ORIGINALS names no folder of real scans")
def test_a_real_exam_on_three_grids_is_segmented(tmp_path):
    exam = Path(ORIGINALS, "TCGA-DU-7294")
    [result] = gliofuse.segment(exam, tmp_path)
    mask, t1c = nib.load(tmp_path / f"{result['case']}.nii.gz"), nib.load(next(exam.glob("*t1c.nii.gz")))
    assert mask.shape == t1c.shape and np.array_equal(mask.affine, t1c.affine)
    assert 15 < result["volumes"]["wt_ml"] < 40


@pytest.mark.skipif(not COHORT, reason="GLIOFUSE_COHORT names no folder of real labelled cases")
def test_real_cases_that_moved_come_back_within_1_mm_of_a_second_opinion_and_keep_their_dice():
    found = list(recoveries(Path(COHORT)))
    assert len(found) == 5
    # The release is no truth to 1 mm: see docs/clinical.md.
    for each in found:
        assert each.from_second_opinion_mm < 1, each
        assert each.from_rest_mm < 0.5 and each.exact_mm < 0.25, each
        assert each.from_release_mm < each.releases_own_mm + 0.25, each
    assert abs(np.mean([each.moved_dice - each.unmoved_dice for each in found])) < 0.03
