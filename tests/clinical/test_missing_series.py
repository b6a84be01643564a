"""DICOM exams that lack a sequence."""

import nibabel as nib
import numpy as np
import pydicom
import pytest

import gliofuse
from gliofuse.cases import find_cases
from gliofuse.clinical import DicomFinder

from .examples import BRAIN, OBLIQUE, TINY, rescanned, rigid, write_exam


def tiny(*sequences):
    return {name: (TINY + index, OBLIQUE) for index, name in enumerate(sequences)}


def findings(folder, may_lack, series=None):
    return find_cases([folder], find_dicom=DicomFinder(series=series, may_lack=may_lack).in_folder)


def test_a_series_may_be_absent_from_an_exam_or_from_the_folders_given(tmp_path):
    write_exam(tmp_path, tiny("t1c", "t2", "flair"))
    [found] = findings(tmp_path, ("t1", "t2")).cases
    given = DicomFinder(may_lack=("t1",)).from_series_folders({name: tmp_path / name for name in found.images})
    assert list(found.images) == list(given.images) == ["t1c", "t2", "flair"]


@pytest.mark.parametrize(
    ("scans", "tags", "may_lack", "series", "message"),
    [
        (tiny("t1", "t2", "flair"), {}, ("t1",), None, "give --allow_missing t1,t1c."),
        (tiny("flair"), {}, ("t1", "t1c", "t2"), None, "2 sequences must remain"),
        (tiny("t1c", "t2", "flair"), {}, ("t1",), {"t1": 77}, "no series fits --series as the t1"),
        (tiny("t1", "t1c", "t2"), {"t1": {"SeriesDescription": "T1 +C"}}, ("t1", "t1c", "flair"), None, "could each"),
        (tiny("t1c", "t2", "flair") | {"t1": (TINY[..., :4], OBLIQUE)}, {}, ("t1",), None, "too few slices"),
    ],
)
def test_a_doubtful_series_is_not_a_missing_one(scans, tags, may_lack, series, message, tmp_path):
    write_exam(tmp_path, scans, **tags)
    [problem] = findings(tmp_path, may_lack, series).problems
    assert message in problem.message


def test_without_a_t1c_the_t1_takes_its_place_and_the_seg_has_no_enhancement(with_dropout, tmp_path):
    moved = {name: rescanned(BRAIN[name], rigid((3, 0, -4), (2, 5, 0))) for name in ("t2", "flair")}
    write_exam(tmp_path / "exam", {"t1": (BRAIN["t1"], OBLIQUE), **moved})
    out = tmp_path / "out"
    [result] = gliofuse.segment(tmp_path / "exam", out, model=with_dropout(0.1), allow_missing="t1c")
    assert result["missing"] == ["t1c"] and list(result["motions"]) == ["t2", "flair"]
    mask, seg = nib.load(out / "exam.nii.gz"), pydicom.dcmread(out / "dicom_seg/exam.dcm")
    assert np.allclose(mask.affine, OBLIQUE, atol=1e-4)
    assert [segment.SegmentLabel for segment in seg.SegmentSequence] == ["Tumour core", "Oedema"]
    assert seg.pixel_array.sum() == np.count_nonzero(mask.dataobj) > 0
    assert (out / "report.html").read_text().count("<img") == 4
