import shutil

import nibabel as nib
import numpy as np
import pytest

import gliofuse
from gliofuse.cli import main


def voxels(path):
    return np.asarray(nib.load(path).dataobj)


@pytest.fixture
def data(phantoms, tmp_path):
    return shutil.copytree(phantoms, tmp_path / "data")


def test_cases_are_linked_with_labels_in_the_viewers_values(data, tmp_path):
    (data / "p1/p1_seg.nii.gz").unlink()
    results = gliofuse.studies(data, tmp_path / "studies")
    assert [result["label"] for result in results] == ["written", None, "written", "written", "written"]
    assert (tmp_path / "studies/p0.nii.gz").readlink() == data / "p0/p0_t1c.nii.gz"
    original = voxels(data / "p0/p0_seg.nii.gz")
    assert 4 in original
    assert np.array_equal(voxels(tmp_path / "studies/labels/final/p0.nii.gz"), np.where(original == 4, 3, original))


@pytest.mark.parametrize("name", ["p0.nii.gz", "p0.nrrd"])
def test_a_label_is_never_overwritten(data, tmp_path, name):
    gliofuse.studies(data, tmp_path / "studies")
    labels = tmp_path / "studies/labels/final"
    (labels / "p0.nii.gz").unlink()
    (labels / name).write_text("an afternoon's corrections")
    assert {result["label"] for result in gliofuse.studies(data, tmp_path / "studies")} == {"kept"}
    assert [path.read_text() for path in labels.glob("p0.*")] == ["an afternoon's corrections"]


def test_faulty_cases_are_listed_and_the_rest_linked(data, tmp_path, capsys):
    studies = tmp_path / "studies"
    studies.mkdir()
    (studies / "p0.nii.gz").write_text("someone's scan")
    (data / "p1/p1_t2.nii.gz").unlink()
    assert main(["studies", str(data), "-o", str(studies)]) == 3
    assert "2 of 5 cases failed" in capsys.readouterr().err
    assert (studies / "p0.nii.gz").read_text() == "someone's scan"
    assert sorted(path.name for path in studies.glob("labels/final/*")) == ["p2.nii.gz", "p3.nii.gz", "p4.nii.gz"]


def test_swapped_labels_stop_it_before_any_is_written(data, tmp_path):
    for path in data.glob("*/*_seg.nii.gz"):
        nib.save(nib.Nifti1Image(np.uint8([0, 2, 1, 0, 4])[voxels(path)], np.eye(4)), path)
    with pytest.raises(gliofuse.GliofuseError, match="look swapped"):
        gliofuse.studies(data, tmp_path / "studies")
    assert not (tmp_path / "studies").exists()


def test_a_folder_among_the_cases_is_refused(data):
    with pytest.raises(gliofuse.GliofuseError, match="would pass for cases"):
        gliofuse.studies(data, data / "studies")
